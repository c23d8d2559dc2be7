"""Exact arithmetic from blending, which has only float32 ADD and MAX to offer.

Each function draws an update a bounded number of times, and covers no more cells than a bounded
multiple of the updates and the table, so its time is linear in those.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import FLOAT64, INT64, DType
from ..._base.reductions import Reduction
from . import long_segments
from .device import UINT32, Device, DeviceArray, Rows
from .indexing import first_bad
from .numbers import convert, type_of

# float32 holds every integer up to 2^24.
EXACT_BITS = 24
# Drawing a row costs about as much as covering this many cells, on llvmpipe.
CELLS_PER_ROW = 32


class Terms(NamedTuple):
    """What is combined in each cell."""

    values: DeviceArray
    weights: DeviceArray | None = None  # [updates, heads], which multiply the values.
    own: DeviceArray | None = None  # Each cell's first operand.


class Table(NamedTuple):
    """`cells` rows, the rows that updates go to, and the rows that matter (None for all)."""

    gl: Device
    cells: int
    rows: Rows
    over: Rows | None = None
    may_be_long: bool = False  # A cell may get too many values for a total in float32.

    @property
    def size(self) -> int:
        return self.cells * self.rows.width

    def with_width(self, width: int) -> Table:
        over = self.over and self.over._replace(width=width)
        return self._replace(rows=self.rows._replace(width=width), over=over)

    def narrowed(self) -> Table:
        """Where few rows are updated, keep every pass to those."""
        few = len(self.rows.positions) * CELLS_PER_ROW < self.cells
        return self._replace(over=self.rows) if few else self

    def map(self, shader: str, dtype: DType, /, **inputs: Any) -> DeviceArray:
        return self.gl.map(shader, self.size, dtype, self.over, **inputs)

    def blend(
        self,
        shader: str,
        equation: str,
        channels: int,
        terms: Terms,
        /,
        **inputs: Any,
    ) -> DeviceArray:
        """Blend the terms into floats that start at zero."""
        gl, values = self.gl, terms.values
        target = gl.floats(self.size, channels)
        if terms.own is None:
            gl.draw("clear", target, self.over)
        else:
            in_place = self.over and self.over._replace(sources=self.over.ids)
            gl.draw(shader, target, in_place, values=terms.own, **inputs)
        if terms.weights is not None:
            heads = terms.weights.size // self.rows.ids.size
            inputs |= {"weights": terms.weights, "values_type": type_of(values.dtype)}
            inputs |= {"heads": heads, "head_width": self.rows.width // heads}
        gl.draw(shader, target, self.rows, equation, values=values, **inputs)
        return target


def reduce(table: Table, reduction: Reduction, terms: Terms) -> DeviceArray:
    """The result in each cell that an update reaches. The values have been cast."""
    gl, name, accumulator = table.gl, reduction.name, reduction.accumulator
    divides = name in ("mean", "sqrtn")
    # `coverage` admits a float64 mean of integers only where no partial sum would round.
    dtype = INT64 if divides and accumulator == FLOAT64 else accumulator
    own = terms.own and convert(gl, terms.own, dtype, table.over)
    terms = Terms(convert(gl, terms.values, dtype), terms.weights, own)

    divisors = None
    if divides:  # These come first, since counting may find that the host must do the work.
        divisors = _divisors(table, terms, dtypes.real(accumulator), root=name == "sqrtn")

    if dtype.kind == "b" or name in ("min", "max"):
        totals = extreme(table, terms, is_min=name in ("min", "prod"))
    elif dtype.kind in "iu":
        totals = integer_sum(table, terms, dtype)
    else:
        totals = float_sum(table, terms)

    if divisors:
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
        sums = convert(gl, _checked_counts(table, terms), dtype, table.over)
    else:
        if table.may_be_long:
            _checked_counts(table.with_width(1), terms)
        table = table.with_width(weights.size // table.rows.ids.size)
        sums = float_sum(table, Terms(weights, weights if root else None))
    return table.map("root", dtype, x=sums, type=type_of(dtype)) if root else sums


def _checked_counts(table: Table, terms: Terms) -> DeviceArray:
    """The number of values in each cell. Raises `long_segments.Found` if one has too many."""
    gl, one = table.gl, np.ones((), np.uint8)
    own = terms.own and gl.full(1, one)
    counts = integer_sum(table, Terms(gl.full(1, one), own=own), UINT32, largest_byte=1)
    if table.may_be_long:
        long_segments.check(gl, table.rows.ids, counts)
    return counts


def float_sum(table: Table, terms: Terms) -> DeviceArray:
    """Of float32 or complex64, in input order."""
    dtype = terms.values.dtype
    sums = table.blend("add_floats", "FUNC_ADD", dtype.itemsize // 4, terms)
    return table.map("float_bits", dtype, sums=sums)


def integer_sum(table: Table, terms: Terms, dtype: DType, largest_byte: int = 255) -> DeviceArray:
    """Sum the bytes of the values apart, and carry before any sum of bytes could round."""
    gl, count = table.gl, len(table.rows.positions)
    totals = table.map("copy", dtype, x=terms.own or gl.full(1, dtypes.zero(dtype)), offset=0)
    terms, step = terms._replace(own=None), 2**EXACT_BITS // largest_byte
    # A cell of a large table seldom gets a whole batch of updates, so first try them all at once.
    large = table.over is None and min(count, table.cells) > step
    if large and (at_once := _add_batch(table, terms, totals, may_round=True)):
        return at_once
    for start in range(0, count, step):
        # To carry in every cell after every batch would take updates x cells.
        batch = table._replace(rows=table.rows.part(slice(start, start + step))).narrowed()
        added = _add_batch(batch, terms, totals)
        assert added
        totals = added if batch.over is table.over else gl.copy(totals, added, batch.over)
    return totals


def _add_batch(
    table: Table, terms: Terms, totals: DeviceArray, may_round: bool = False
) -> DeviceArray | None:
    """New totals, or None if a sum of bytes did round."""
    itemsize = terms.values.dtype.itemsize
    sizes = {"limb_count": min(itemsize, 4), "bits": 8 * totals.dtype.itemsize}
    for word in range(-(-itemsize // 4)):
        limbs = table.blend("add_limbs", "FUNC_ADD", sizes["limb_count"], terms, word=word)
        if may_round and first_bad(table.gl, table.map("rounded", UINT32, limbs=limbs)) is not None:
            return None
        totals = table.map("carry", totals.dtype, totals=totals, limbs=limbs, word=word, **sizes)
    return totals


def extreme(table: Table, terms: Terms, is_min: bool) -> DeviceArray:
    """Find the best key 24 bits at a time. MIN and MAX on the floats themselves would lose NaNs."""
    dtype = terms.values.dtype
    keys = {"type": type_of(dtype), "is_min": int(is_min)}
    best = table.gl.full(1, dtypes.zero(dtype))
    for shift in reversed(range(0, 8 * dtype.itemsize, EXACT_BITS)):
        digits = table.blend("max_digit", "MAX", 1, terms, best=best, shift=shift, **keys)
        best = table.map("append_digit", dtype, best=best, digits=digits, shift=shift, **keys)
    return best
