"""Sums, products, extremes and means by segment, and their running forms."""

from __future__ import annotations

import triton
import triton.language as tl

from .arithmetic import combine, divide, identity, root, rounded
from .launch import FLOATS, NUMBERS, program, variants
from .walk import fetch, locate, read

_OPS = ("sum", "prod", "min", "max")
_TYPED = "out data default"


@triton.jit
def fold(
    total: tl.tensor,
    column: tl.tensor,
    rows: tl.tensor,
    length: tl.tensor,
    width: tl.tensor,
    skip_nan: tl.tensor,
    OP: tl.constexpr,
    AHEAD: tl.constexpr,
) -> tl.tuple:
    """Combine each lane's values into `total`, in its type. Gives that, and how many counted."""
    count, longest = length, tl.max(length)
    done = longest * 0
    while done < longest:
        left = length - done
        values, _ = fetch(column, rows + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            skipped = (values[n] != values[n]) & (skip_nan != 0)
            following = combine(total, values[n].to(total.dtype), OP)
            total = tl.where((left <= n) | skipped, total, following)
            count -= skipped.to(tl.int64)
        done += AHEAD
    return total, count


@triton.jit
def _fold_weighted(
    total: tl.tensor,
    column: tl.tensor,
    rows: tl.tensor,
    weights: tl.tensor,
    length: tl.tensor,
    width: tl.tensor,
    heads: tl.tensor,
    squares: tl.tensor,
    AHEAD: tl.constexpr,
) -> tl.tuple:
    """The sum of each value times its weight, and that of the weights or of their squares."""
    mass, longest = total, tl.max(length)
    done = longest * 0
    while done < longest:
        left = length - done
        factors = ()
        for n in tl.static_range(AHEAD):
            factors += (tl.load(weights + (done + n) * heads, left > n, 0).to(total.dtype),)
        values, _ = fetch(column, rows + done, left, width, AHEAD)
        # Past a segment's end both are zero, and a sum that starts from 0.0 is never -0.0.
        for n in tl.static_range(AHEAD):
            total += values[n].to(total.dtype) * factors[n]
            mass += tl.where(squares != 0, factors[n] * factors[n], factors[n])
        done += AHEAD
    return total, mass


@triton.jit
def _average(total: tl.tensor, mass: tl.tensor, sqrtn: tl.tensor) -> tl.tensor:
    divisor = tl.where(sqrtn != 0, root(mass), mass)
    return tl.where(divisor == 0, 0.0, divide(total, divisor)).to(tl.float64)


@program(variants(_TYPED, NUMBERS, OP=_OPS) + variants(_TYPED, FLOATS, OP=["mean"]))
def reduce(
    out: tl.tensor,
    data: tl.tensor,
    default: tl.tensor,
    fills: tl.int64,
    include_self: tl.int64,
    skip_nan: tl.int64,
    sqrtn: tl.int64,
    long: tl.int64,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    OP: tl.constexpr,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    """Reduce each group into its cell. An empty one gets the default if `fills`, or is left alone.

    A mean of more than `long` values is taken in float64.
    """
    live, cell, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    column, rows = data + column, order + start
    initial = read(out + cell, (length > 0) & (include_self != 0))
    if OP != "mean":
        initial = tl.where(include_self != 0, initial, identity(initial, OP))
        result, count = fold(initial, column, rows, length, width, skip_nan, OP, AHEAD)
    else:
        # Only after skipping NaNs is it known whether a segment is long.
        may_be_long = (length + include_self > long) & (initial.dtype == tl.float32)
        part = tl.where(may_be_long & (skip_nan == 0), 0, length)
        total, count = fold(initial, column, rows, part, width, skip_nan, "sum", AHEAD)
        result = _average(total, (count + include_self).to(total.dtype), sqrtn)
        if initial.dtype == tl.float32:
            part, wide = tl.where(may_be_long, length, 0), initial.to(tl.float64)
            wide, kept = fold(wide, column, rows, part, width, skip_nan, "sum", AHEAD)
            exact = _average(wide, (kept + include_self).to(tl.float64), sqrtn)
            result = tl.where(kept + include_self > long, exact, result)
            count = tl.maximum(count, kept)
    result = tl.where(count > 0, rounded(result, out.dtype.element_ty), tl.load(default))
    tl.store(out + cell, result, live & ((count > 0) | (fills != 0)))


@program(
    variants(_TYPED, FLOATS[:3], weights=["fp32"], MEAN=(False, True))
    + variants(_TYPED, ["fp64"], weights=["fp64"], MEAN=(False, True))
)
def reduce_weighted(
    out: tl.tensor,
    data: tl.tensor,
    default: tl.tensor,
    fills: tl.int64,
    weights: tl.tensor,
    heads: tl.int64,
    sqrtn: tl.int64,
    long: tl.int64,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    MEAN: tl.constexpr,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    """Embedding bags. The weights are [len(order), heads], and are arranged as `order` is."""
    live, cell, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    weights += start * heads + column // (width // heads)
    column, rows = data + column, order + start
    zero = tl.full((BLOCK,), 0, weights.dtype.element_ty)
    is_long = (length > long) & (MEAN and zero.dtype == tl.float32)
    part = tl.where(is_long, 0, length)
    result, mass = _fold_weighted(zero, column, rows, weights, part, width, heads, sqrtn, AHEAD)
    if MEAN:
        result = _average(result, mass, sqrtn)
        if zero.dtype == tl.float32:
            part, wide = length - part, zero.to(tl.float64)
            wide, mass = _fold_weighted(
                wide, column, rows, weights, part, width, heads, sqrtn, AHEAD
            )
            result = tl.where(is_long, _average(wide, mass, sqrtn), result)
    result = tl.where(length > 0, rounded(result, out.dtype.element_ty), tl.load(default))
    tl.store(out + cell, result, live & ((length > 0) | (fills != 0)))


@program(variants("out data", NUMBERS, OP=_OPS))
def scan(
    out: tl.tensor,
    data: tl.tensor,
    exclusive: tl.int64,
    skip_nan: tl.int64,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    OP: tl.constexpr,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    """Give each entry its group's running result. One with nothing so far is left alone."""
    _, _, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    begun, longest = length < 0, tl.max(length)
    total, done = identity(read(data + column, begun), OP), longest * 0
    while done < longest:
        left = length - done
        values, rows = fetch(data + column, order + start + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            counts = (values[n] == values[n]) | (skip_nan == 0)
            following = tl.where(counts, combine(total, values[n], OP), total)
            shown = rounded(tl.where(exclusive != 0, total, following), out.dtype.element_ty)
            has_result = begun | (counts & (exclusive == 0))
            tl.store(out + column + rows[n] * width, shown, (left > n) & has_result)
            total, begun = following, begun | counts
        done += AHEAD
