"""Steps of gradients. `reference/gradients.py` says what each gives."""

from __future__ import annotations

import triton.language as tl

from .arithmetic import INFINITY
from .launch import program, variants
from .walk import fetch, locate

_FLOATS = ("fp32", "fp64")


@program(variants("out left right", _FLOATS))
def row_dots(
    out: tl.tensor,
    left: tl.tensor,
    left_rows: tl.tensor,
    right: tl.tensor,
    right_rows: tl.tensor,
    heads: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    """A lane is one head of one entry. An entry with a row of -1 gives 0."""
    PARTS: tl.constexpr = 8 if out.dtype.element_ty == tl.float32 else 4
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    one = tl.load(left_rows + lane // heads, lane < lanes, -1)
    other = tl.load(right_rows + lane // heads, lane < lanes, -1)
    kept = (one >= 0) & (other >= 0)
    left += (one * heads + lane % heads) * width
    right += (other * heads + lane % heads) * width
    sums, done = tl.full((BLOCK, PARTS), 0, out.dtype.element_ty), width * 0
    while done + PARTS <= width:
        columns = done + tl.arange(0, PARTS)[None, :]
        a = tl.load(left[:, None] + columns, kept[:, None], 0)
        sums += a * tl.load(right[:, None] + columns, kept[:, None], 0)
        done += PARTS
    # Half to half. Each of these sums has two terms, whose order cannot matter.
    if PARTS == 8:
        sums = tl.sum(tl.reshape(sums, (BLOCK, 2, 4)), 1)
    total = tl.sum(tl.sum(tl.reshape(sums, (BLOCK, 2, 2)), 1), 1)
    while done < width:
        product = tl.load(left + done, kept, 0) * tl.load(right + done, kept, 0)
        total = tl.where(width == 1, product, total + product)
        done += 1
    tl.store(out + lane, total, lane < lanes)


@program(variants("out data", ["fp32"], ties=["i32"]) + variants("out data", ["fp64"]))
def count_winners(
    out: tl.tensor,
    ties: tl.tensor,
    data: tl.tensor,
    largest: tl.int64,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    _, cell, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    best = tl.full((BLOCK,), INFINITY, out.dtype.element_ty)
    best, longest = tl.where(largest != 0, -best, best), tl.max(length)
    count, done = tl.full((BLOCK,), 0, ties.dtype.element_ty), longest * 0
    while done < longest:
        left = length - done
        values = fetch(data + column, order + start + done, left, width, AHEAD)[0]
        for n in tl.static_range(AHEAD):
            x = values[n]
            wins = tl.where(largest != 0, x > best, x < best) | ((x != x) & (best == best))
            matches = (x == best) | ((x != x) & (best != best))
            count = tl.where(wins & (left > n), 1, count + (matches & (left > n)).to(count.dtype))
            best = tl.where(wins & (left > n), x, best)
        done += AHEAD
    tl.store(out + cell, best, length > 0)
    tl.store(ties + cell, count, length > 0)


@program(variants("out own data terms", _FLOATS))
def sum_matches(
    out: tl.tensor,
    own: tl.tensor,
    data: tl.tensor,
    terms: tl.tensor,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    """For each element of `own`, the sum of `terms` where its group's `data` matches it."""
    _, cell, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    wanted, longest = tl.load(own + cell, length > 0, 0), tl.max(length)
    total, done = tl.full((BLOCK,), 0, out.dtype.element_ty), longest * 0
    while done < longest:
        left = length - done
        values, rows = fetch(data + column, order + start + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            matches = (values[n] == wanted) | ((values[n] != values[n]) & (wanted != wanted))
            total += tl.load(terms + column + rows[n] * width, matches & (left > n), 0)
        done += AHEAD
    tl.store(out + cell, total, length > 0)
