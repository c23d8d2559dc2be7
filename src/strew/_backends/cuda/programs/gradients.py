"""Steps of gradients. `reference/gradients.py` says what each gives."""

from __future__ import annotations

import triton.language as tl

from .launch import program, variants
from .walk import RUN, fetch, locate

_FLOATS = ("fp32", "fp64")


@program(variants("out left right", (*_FLOATS, "i64")))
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
    runs, blocks = sums, sums  # The totals of the finished runs, and of the finished runs of those.
    while done + PARTS <= width:
        columns = done + tl.arange(0, PARTS)[None, :]
        a = tl.load(left[:, None] + columns, kept[:, None], 0)
        sums += a * tl.load(right[:, None] + columns, kept[:, None], 0)
        done += PARTS
        if done % (RUN * PARTS) == 0:
            runs, sums = runs + sums, tl.zeros_like(sums)
        if done % (RUN * RUN * PARTS) == 0:
            blocks, runs = blocks + runs, tl.zeros_like(sums)
    sums = blocks + (runs + sums)
    # Half to half. Each of these sums has two terms, whose order cannot matter.
    if PARTS == 8:
        sums = tl.sum(tl.reshape(sums, (BLOCK, 2, 4)), 1)
    total = tl.sum(tl.sum(tl.reshape(sums, (BLOCK, 2, 2)), 1), 1)
    while done < width:
        product = tl.load(left + done, kept, 0) * tl.load(right + done, kept, 0)
        total = tl.where(width == 1, product, total + product)
        done += 1
    tl.store(out + lane, total, lane < lanes)


@program(variants("out own data terms", _FLOATS) + variants("own data", _FLOATS, terms=[None]))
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
    most: tl.int64,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    """For each of `own`, the sum of `terms` or of ones where the group's `data` matches."""
    _, cell, column, start, length = locate(
        bounds, groups, cells, entries, width, lanes, most, BLOCK
    )
    wanted, longest = tl.load(own + cell, length > 0, 0), tl.max(length)
    total, done = tl.full((BLOCK,), 0, out.dtype.element_ty), longest * 0
    while done < longest:
        left = length - done
        values, rows = fetch(data + column, order + start + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            matches = (values[n] == wanted) | ((values[n] != values[n]) & (wanted != wanted))
            if terms is None:
                total += (matches & (left > n)).to(total.dtype)
            else:
                total += tl.load(terms + column + rows[n] * width, matches & (left > n), 0)
        done += AHEAD
    tl.store(out + cell, total, length > 0)
