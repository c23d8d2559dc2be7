"""Positions, variances, logsumexp and softmax. Each leaves alone a cell that gets no value."""

from __future__ import annotations

import triton
import triton.language as tl

from .arithmetic import INFINITY, divide, exp_nonpositive, identity, log_of_sum, rounded
from .launch import FLOATS, NUMBERS, program, variants
from .reductions import fold
from .walk import fetch, locate, read

GOALS = ("first", "last", "argmin", "argmax")


@program(variants("data", NUMBERS))
def position(
    out: tl.tensor,
    data: tl.tensor,
    goal: tl.int64,
    skip_nan: tl.int64,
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
    """The row of the value that `GOALS[goal]` asks for. Of extremes, the first tie or NaN."""
    _, cell, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    found, longest = tl.full((BLOCK,), -1, tl.int64), tl.max(length)
    best, done = read(data + column, length < 0), longest * 0
    while done < longest:
        left = length - done
        values, rows = fetch(data + column, order + start + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            x = values[n]
            better = tl.where(goal == 2, x < best, x > best) | ((x != x) & (best == best))
            wins = (found < 0) | (goal == 1) | ((goal >= 2) & better)
            wins &= (left > n) & ((x == x) | (skip_nan == 0))
            best, found = tl.where(wins, x, best), tl.where(wins, rows[n], found)
        done += AHEAD
    tl.store(out + cell, found, found >= 0)


@triton.jit
def _moments(
    origin: tl.tensor,
    has_origin: tl.tensor,
    data: tl.tensor,
    weights: tl.tensor,
    column: tl.tensor,
    rows: tl.tensor,
    length: tl.tensor,
    width: tl.tensor,
    skip_nan: tl.tensor,
    AHEAD: tl.constexpr,
) -> tl.tuple:
    """The origin, which is the first value unless given; the total weight; and the weighted sums
    of the distances from the origin, and of their squares.
    """
    mass = tl.full(origin.shape, 0, tl.float64)
    sums, squares, longest = mass, mass, tl.max(length)
    done = longest * 0
    while done < longest:
        left = length - done
        values, places = fetch(data + column, rows + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            x = values[n].to(tl.float64)
            counts = (left > n) & ((x == x) | (skip_nan == 0))
            weight = tl.full(x.shape, 1, tl.float64)
            if weights is not None:
                weight = tl.load(weights + column + places[n] * width, counts, 0)
                counts &= (weight == weight) | (skip_nan == 0)
                weight = tl.where(tl.abs(x) < INFINITY, weight, x - x)  # Otherwise NaN.
                counts &= weight != 0
            origin, has_origin = tl.where(has_origin, origin, x), has_origin | counts
            term = (x - origin) * weight
            mass = tl.where(counts, mass + weight, mass)
            sums = tl.where(counts, sums + term, sums)
            squares = tl.where(counts, squares + term * (x - origin), squares)
        done += AHEAD
    return origin, mass, sums, squares


@program(variants("out data", FLOATS, weights=(None, "fp64"), ddof=["fp64"]))
def variance(
    out: tl.tensor,
    data: tl.tensor,
    weights: tl.tensor,
    ddof: tl.tensor,
    std: tl.int64,
    skip_nan: tl.int64,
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
    """Measured from the first value, and again from the mean where over five bits cancel."""
    _, cell, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    origin, rows = tl.full((BLOCK,), 0, tl.float64), order + start
    origin, mass, sums, squares = _moments(
        origin, length < 0, data, weights, column, rows, length, width, skip_nan, AHEAD
    )
    sound = (squares * 0.03125 <= squares - sums * (sums / mass)) & (squares < INFINITY)
    again = (sound == 0) & (sums == sums) & (mass != 0)
    origin, length = origin + sums / mass, tl.where(again, length, 0)
    _, _, new_sums, new_squares = _moments(
        origin, again, data, weights, column, rows, length, width, skip_nan, AHEAD
    )
    sums, squares = tl.where(again, new_sums, sums), tl.where(again, new_squares, squares)
    total = squares - sums * (sums / mass)
    total = tl.where((total < 0) & (total >= squares * (-1 / 2**40)), 0.0, total)
    total = tl.where((squares == INFINITY) & (sums == sums), INFINITY, total)
    lost = tl.broadcast_to(tl.load(ddof), (BLOCK,))
    result = total / tl.where((lost != 0) & (mass - lost < 0), 0.0, mass - lost)
    result = tl.where(std != 0, tl.sqrt(result), result)
    tl.store(out + cell, rounded(result, out.dtype.element_ty), mass != 0)


@triton.jit
def _exponentials(
    column: tl.tensor,
    rows: tl.tensor,
    length: tl.tensor,
    width: tl.tensor,
    skip_nan: tl.tensor,
    AHEAD: tl.constexpr,
) -> tl.tuple:
    """The largest value, how many count, the shift that keeps exp from overflowing, and the sum
    of exp(value - shift), both in the values' type and in float64.
    """
    total = read(column, length < 0)
    top, count = fold(identity(total, "max"), column, rows, length, width, skip_nan, "max", AHEAD)
    shift, wide = tl.where(top == -INFINITY, 0.0, top), total.to(tl.float64)
    longest = tl.max(length)
    done = longest * 0
    while done < longest:
        left = length - done
        values, _ = fetch(column, rows + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            counts = (left > n) & ((values[n] == values[n]) | (skip_nan == 0))
            term = exp_nonpositive(tl.where(counts, values[n] - shift, -INFINITY))
            total, wide = total + term, wide + term.to(tl.float64)
        done += AHEAD
    return top, count, shift, total, wide


@program(variants("out data", FLOATS))
def logsumexp(
    out: tl.tensor,
    data: tl.tensor,
    skip_nan: tl.int64,
    long: tl.int64,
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
    top, count, _, total, wide = _exponentials(
        data + column, order + start, length, width, skip_nan, AHEAD
    )
    result = (top + log_of_sum(total)).to(tl.float64)
    result = tl.where(count > long, top.to(tl.float64) + log_of_sum(wide), result)
    result = tl.where(tl.abs(top) < INFINITY, result, top.to(tl.float64))
    tl.store(out + cell, rounded(result, out.dtype.element_ty), count > 0)


@program(variants("out data", FLOATS, LOG=(False, True)))
def softmax(
    out: tl.tensor,
    data: tl.tensor,
    long: tl.int64,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    LOG: tl.constexpr,
    BLOCK: tl.constexpr,
    AHEAD: tl.constexpr,
) -> None:
    _, _, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    longest, skip_nan = tl.max(length), tl.full((), 0, tl.int32)
    done = longest * 0
    _, _, shift, total, wide = _exponentials(
        data + column, order + start, length, width, skip_nan, AHEAD
    )
    total = tl.where(length > long, wide.to(total.dtype), total)
    total = tl.where(total == 0, 1.0, total)  # All -inf: the weights are 0, and stay so.
    if LOG:
        total = log_of_sum(total)
    while done < longest:
        left = length - done
        values, rows = fetch(data + column, order + start + done, left, width, AHEAD)
        for n in tl.static_range(AHEAD):
            shifted = values[n] - shift
            result = shifted - total if LOG else divide(exp_nonpositive(shifted), total)
            result = rounded(result, out.dtype.element_ty)
            tl.store(out + column + rows[n] * width, result, left > n)
        done += AHEAD
