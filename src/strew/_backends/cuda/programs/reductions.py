"""Sums, products and extremes of groups, and their running forms.

A lane works through one column of one group. `reducing.py` splits long groups into runs first.
"""

from __future__ import annotations

import triton.language as tl

from .arithmetic import combine, identity, rounded
from .launch import program, variants
from .walk import fetch, locate, read

_OPS = ("sum", "prod", "min", "max")
_WIDE = ("fp32", "fp64", "i64")
_HALF = ("fp16", "i16")


@program(
    variants("out default data", _WIDE, weights=[None], OP=_OPS)
    + variants("out default", ["fp32"], data=_HALF, weights=[None], OP=_OPS)
    + variants("out default", ["fp64"], data=["fp32"], weights=[None], OP=["sum"])
    + variants("out default weights", ["fp32"], data=(*_HALF, "fp32"), OP=["sum"])
    + variants("out default weights data", ["fp64"], OP=["sum"])
)
def reduce(
    out: tl.tensor,
    data: tl.tensor,
    weights: tl.tensor,
    heads: tl.int64,
    default: tl.tensor,
    fills: tl.int64,
    onto: tl.int64,
    keeps_sign: tl.int64,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    most: tl.int64,
    OP: tl.constexpr,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    """Reduce each group into its cell. An empty one gets the default if `fills`, or is left alone.

    With `onto`, the cell's value is the first operand. With `keeps_sign`, a sum starts from -0.0.
    The weights are [len(order), heads], and are arranged as `order` is.
    """
    live, cell, column, start, length = locate(
        bounds, groups, cells, entries, width, lanes, most, BLOCK
    )
    total = tl.load(out + cell, (length > 0) & (onto != 0), 0)
    fresh = identity(total, OP)
    if OP == "sum":
        fresh *= tl.where(keeps_sign != 0, -1, 1).to(fresh.dtype)
    total, longest = tl.where(onto != 0, total, fresh), tl.max(length)
    if weights is not None:
        weights += start * heads + column // (width // heads)
    done = longest * 0
    while done < longest:
        left = length - done
        values, _ = fetch(data + column, order + start + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            term = values[n].to(total.dtype)
            if weights is not None:
                term *= tl.load(weights + (done + n) * heads, left > n, 0)
            total = tl.where(left > n, combine(total, term, OP), total)
        done += AHEAD
    total = tl.where(length > 0, rounded(total, out.dtype.element_ty), tl.load(default))
    tl.store(out + cell, total, live & ((length > 0) | (fills != 0)))


@program(variants("out data earlier", _WIDE, OP=_OPS))
def scan(
    out: tl.tensor,
    data: tl.tensor,
    earlier: tl.tensor,
    has_earlier: tl.int64,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    most: tl.int64,
    OP: tl.constexpr,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    """Give each entry its group's running result, combined with its cell of `earlier`."""
    _, cell, column, start, length = locate(
        bounds, groups, cells, entries, width, lanes, most, BLOCK
    )
    before = read(earlier + cell, (length > 0) & (has_earlier != 0))
    total, longest = identity(before, OP), tl.max(length)
    done = longest * 0
    while done < longest:
        left = length - done
        values, rows = fetch(data + column, order + start + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            total = combine(total, values[n], OP)
            shown = tl.where(has_earlier != 0, combine(before, total, OP), total)
            tl.store(out + column + rows[n] * width, rounded(shown, out.dtype.element_ty), left > n)
        done += AHEAD


@program(variants("out data decay", ["fp64"]))
def fade(
    out: tl.tensor,
    data: tl.tensor,
    decay: tl.tensor,
    exclusive: tl.int64,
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
    """A running sum that decays before each entry. Rounding makes a whole group one lane's work."""
    _live, _cell, column, start, length = locate(
        bounds, groups, cells, entries, width, lanes, most, BLOCK
    )
    factor, total, longest = tl.load(decay), tl.zeros((BLOCK,), tl.float64), tl.max(length)
    done = longest * 0
    while done < longest:
        left = length - done
        values, rows = fetch(data + column, order + start + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            faded = tl.where(factor == 0, 0, total * factor)
            total = faded + values[n]
            tl.store(
                out + column + rows[n] * width, tl.where(exclusive != 0, faded, total), left > n
            )
        done += AHEAD
