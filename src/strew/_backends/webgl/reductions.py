"""Exact arithmetic from blending, which has only float32 ADD and MAX to offer.

Each function draws an update a bounded number of times, and covers no more cells than a bounded
multiple of the updates and the table, so its time is linear in those.
"""

from __future__ import annotations

from ..._base import dtypes
from ..._base.casting import always_fits
from ..._base.dtypes import FLOAT64, INT64, DType
from ..._base.reductions import Reduction
from .device import DeviceArray
from .float_sums import float_sum
from .integer_sums import count, integer_sum
from .numbers import convert, type_of
from .table import EXACT_BITS, Table, Terms


def reduce(table: Table, reduction: Reduction, terms: Terms) -> DeviceArray:
    """The result in each cell that an update reaches."""
    gl, name, accumulator = table.gl, reduction.name, reduction.accumulator
    divides = name in ("mean", "sqrtn")
    # `coverage` admits a float64 mean of integers only where no partial sum would round.
    dtype = INT64 if divides and accumulator == FLOAT64 else accumulator
    adds_integers = dtype.kind in "iu" and (divides or name == "sum")

    values = terms.values
    if name == "prod":  # `coverage` admits only bools, whose product is their minimum.
        dtype = dtypes.BOOL
    elif not (adds_integers and always_fits(values.dtype, reduction.cast)):
        values = convert(gl, values, reduction.cast)
    if adds_integers and terms.weights is None:  # The fewer their bytes, the fewer the draws.
        terms = Terms(values, own=terms.own)
    else:
        own = terms.own and convert(gl, terms.own, dtype, table.over)
        terms = Terms(convert(gl, values, dtype), terms.weights, own)

    if adds_integers:
        totals = integer_sum(table, terms, dtype)
    elif dtype.kind == "b" or name in ("min", "max"):
        totals = extreme(table, terms, is_min=name in ("min", "prod"))
    else:
        totals = float_sum(table, terms)

    if divides:
        divisors = _divisors(table, terms, dtypes.real(accumulator), root=name == "sqrtn")
        totals = convert(gl, totals, accumulator, table.over)
        inputs = {"totals": totals, "divisors": divisors, "width": table.size // divisors.size}
        totals = table.map("divide", accumulator, type=type_of(accumulator), **inputs)
    return convert(gl, totals, reduction.result, table.over)


def _divisors(table: Table, terms: Terms, dtype: DType, root: bool) -> DeviceArray:
    """One for each cell, or for each of its heads."""
    gl, weights = table.gl, terms.weights
    table = table._replace(rows=table.rows._replace(sources=None))
    if weights is None:
        table = table.with_width(1)
        sums = convert(gl, count(table, with_own=terms.own is not None), dtype, table.over)
    else:
        table = table.with_width(weights.size // table.rows.ids.size)
        sums = float_sum(table, Terms(weights, weights if root else None))
    return table.map("root", dtype, x=sums, type=type_of(dtype)) if root else sums


def extreme(table: Table, terms: Terms, is_min: bool) -> DeviceArray:
    """Find the best key 24 bits at a time. MIN and MAX on the floats themselves would lose NaNs."""
    dtype = terms.values.dtype
    keys = {"type": type_of(dtype), "is_min": int(is_min)}
    best = table.gl.full(1, dtypes.zero(dtype))
    for shift in reversed(range(0, 8 * dtype.itemsize, EXACT_BITS)):
        digits = table.blend("max_digit", "MAX", 1, terms, best=best, shift=shift, **keys)
        best = table.map("append_digit", dtype, best=best, digits=digits, shift=shift, **keys)
    return best
