"""The cells that a scatter reduces into, and blending into them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._base.dtypes import FLOAT32, DType
from .device import Device, DeviceArray, Rows, words
from .numbers import type_of

# float32 holds every integer up to 2^24.
EXACT_BITS = 24
# Drawing a row costs about as much as covering this many cells, on llvmpipe.
CELLS_PER_ROW = 32


class Terms(NamedTuple):
    """What is combined in each cell."""

    values: DeviceArray
    weights: DeviceArray | None = None  # [updates, heads], which multiply the values.
    own: DeviceArray | None = None  # Each cell's first operand.
    start: float = 0.0  # What a sum without one starts from.


class Table(NamedTuple):
    """`cells` rows, the rows that updates go to, and the rows that matter (None for all)."""

    gl: Device
    cells: int
    rows: Rows
    most_updates: int  # No cell gets more than this.
    over: Rows | None = None

    @classmethod
    def of(cls, gl: Device, cells: int, rows: Rows) -> Table:
        return cls(gl, cells, rows, len(rows.positions))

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
        """Blend the terms into a new array of floats."""
        gl, values = self.gl, terms.values
        target = gl.floats(self.size, channels)
        inputs["values_type"] = type_of(values.dtype)
        if terms.own is None:
            gl.draw("clear", target, self.over, bits=words(np.array(terms.start, FLOAT32))[0])
        else:
            in_place = self.over and self.over._replace(sources=self.over.ids)
            gl.draw(shader, target, in_place, values=terms.own, **inputs)
        if terms.weights is not None:
            heads = terms.weights.size // self.rows.ids.size
            inputs |= {"weights": terms.weights, "heads": heads}
            inputs |= {"head_width": self.rows.width // heads}
        gl.draw(shader, target, self.rows, equation, values=values, **inputs)
        return target
