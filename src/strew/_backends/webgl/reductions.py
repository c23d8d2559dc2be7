"""Exact arithmetic from blending, which has only float32 ADD and MAX to offer.

Every function draws each update once for each pass, and makes a fixed number of passes over the
table, so the time is linear in updates plus cells.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import FLOAT64, INT64, DType
from ..._base.plans import Reduction
from .device import UINT32, Device, DeviceArray, Rows
from .numbers import convert, type_of

# float32 holds every integer up to 2^24.
EXACT_BITS = 24
# Drawing a row costs about as much as covering this many cells, on llvmpipe.
CELLS_PER_ROW = 32


class Table(NamedTuple):
    """`cells` rows, the rows that updates go to, and the rows that matter (None for all)."""

    gl: Device
    cells: int
    rows: Rows
    over: Rows | None = None

    @property
    def size(self) -> int:
        return self.cells * self.rows.width

    def with_width(self, width: int) -> Table:
        rows, over = (r and r._replace(width=width) for r in (self.rows, self.over))
        assert rows
        return Table(self.gl, self.cells, rows, over)

    def narrowed(self) -> Table:
        """Where few rows are updated, keep every pass to those."""
        few = len(self.rows.positions) * CELLS_PER_ROW < self.cells
        return self._replace(over=self.rows) if few else self

    def map(self, shader: str, dtype: DType, /, **inputs: Any) -> DeviceArray:
        return self.gl.map(shader, self.size, dtype, self.over, **inputs)

    def zeros(self, dtype: DType) -> DeviceArray:
        return self.gl.full(self.size, np.zeros((), dtype), self.over)

    def blend(self, shader: str, equation: str, channels: int, /, **inputs: Any) -> DeviceArray:
        """Blend the updates into floats that start at zero."""
        target = self.gl.floats(self.size, channels)
        self.gl.draw("clear", target, self.over)
        self.gl.draw(shader, target, self.rows, equation, **inputs)
        return target


def reduce(table: Table, reduction: Reduction, values: DeviceArray) -> DeviceArray:
    """The result in each cell that an update reaches. `values` have been cast."""
    gl, accumulator = table.gl, reduction.accumulator
    # `coverage` admits a float64 mean of integers only where no partial sum would round.
    exact_mean = reduction.name == "mean" and accumulator == FLOAT64
    values = convert(gl, values, INT64 if exact_mean else accumulator)

    if accumulator.kind == "b":
        totals = extreme(table, values, reduction.name in ("min", "prod"))
    elif reduction.name in ("min", "max"):
        totals = extreme(table, values, reduction.name == "min")
    elif values.dtype.kind in "iu":
        totals = integer_sum(table, values, values.dtype)
    else:
        totals = float_sum(table, values)

    if reduction.name == "mean":
        totals = convert(gl, totals, accumulator, table.over)
        per_cell = table.with_width(1)
        divisors = convert(gl, count(per_cell), accumulator, per_cell.over)
        inputs = {"totals": totals, "divisors": divisors, "width": table.rows.width}
        totals = table.map("divide", accumulator, type=type_of(accumulator), **inputs)
    return convert(gl, totals, reduction.result, table.over)


def float_sum(table: Table, values: DeviceArray) -> DeviceArray:
    """Of float32 or complex64, in input order."""
    sums = table.blend("add_floats", "FUNC_ADD", values.dtype.itemsize // 4, values=values)
    return table.map("float_bits", values.dtype, sums=sums)


def integer_sum(
    table: Table, values: DeviceArray, dtype: DType, largest_byte: int = 255
) -> DeviceArray:
    """Sum the bytes of the values apart, and carry before any sum of bytes could round."""
    totals = table.zeros(dtype)
    limb_count = min(values.dtype.itemsize, 4)
    step = 2**EXACT_BITS // largest_byte
    for start in range(0, len(table.rows.positions), step):
        # To carry in every cell after every batch would take updates x cells.
        batch = table._replace(rows=table.rows.part(slice(start, start + step))).narrowed()
        for word in range(-(-values.dtype.itemsize // 4)):
            limbs = batch.blend("add_limbs", "FUNC_ADD", limb_count, values=values, word=word)
            inputs = {"limb_count": limb_count, "word": word, "bits": 8 * dtype.itemsize}
            carried = batch.map("carry", dtype, totals=totals, limbs=limbs, **inputs)
            if batch.over is table.over:
                totals = carried
            else:
                table.gl.draw("copy", totals, batch.over, x=carried, offset=0)
            del limbs, carried
    return totals


def count(table: Table) -> DeviceArray:
    one = table.gl.full(1, np.ones((), np.uint8))
    return integer_sum(table, one, UINT32, largest_byte=1)


def extreme(table: Table, values: DeviceArray, is_min: bool) -> DeviceArray:
    """Find the best key 24 bits at a time. MIN and MAX on the floats themselves would lose NaNs."""
    dtype = values.dtype
    keys = {"type": type_of(dtype), "is_min": int(is_min)}
    best = table.gl.full(1, dtypes.zero(dtype))
    for shift in reversed(range(0, 8 * dtype.itemsize, EXACT_BITS)):
        digits = table.blend("max_digit", "MAX", 1, values=values, best=best, shift=shift, **keys)
        best = table.map("append_digit", dtype, best=best, digits=digits, shift=shift, **keys)
    return best
