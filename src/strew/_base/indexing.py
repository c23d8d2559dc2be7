"""How an array of indices addresses cells, and the words for an index that misses."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from typing import Any

from . import dtypes
from .dtypes import MAX_RANK, DType, Shape
from .errors import Fault, at_element
from .shapes import count_elements, count_entries

MODES = ("raise", "drop", "wrap", "clip")


def check_integers(op: str, name: str, dtype: DType) -> None:
    if dtype.kind not in "iu":
        advice = " To turn strings into ids, use strew.unique or strew.lookup."
        raise TypeError(
            f"{op}: {name} must be integers, but the dtype is {dtypes.name(dtype)}."
            + advice * dtypes.is_string(dtype)
        )


@dataclass(slots=True, eq=False, kw_only=True)
class Indexing:
    """A rule that turns an index array into `count` cell ids, each below `cells`.

    The array is read as [batches, group, lanes, len(dims)], and each batch is used `repeat`
    times. The cells are laid out as [batches, repeat, *dims, lanes]. The coordinates at
    (batch, g, lane) address the cell (batch, r, *coordinates, lane), and the ids come in the
    order (batch, r, g, lane). A plain scatter has one batch, one repeat and one lane.
    """

    name: str = "indices"  # The argument that holds the indices.
    shape: Shape
    dtype: DType
    mode: str = "raise"
    dims: Shape  # The bound of each coordinate.
    group: int
    batches: int = 1
    repeat: int = 1
    lanes: int = 1
    # Errors give the bound as an axis of this shape, or else under this name.
    bound: Shape | str
    axis: int = 0
    advice: str = ""
    count: int = field(init=False)
    cells: int = field(init=False)

    def __post_init__(self) -> None:
        blocks = self.batches * self.repeat * self.lanes
        self.count, self.cells = blocks * self.group, blocks * prod(self.dims)

    @staticmethod
    def of(indices: Any, **fields: Any) -> Indexing:
        return Indexing(shape=indices.shape, dtype=indices.dtype, **fields)

    @staticmethod
    def of_entries(op: str, indices: Any, shape: Shape) -> Indexing:
        """The coordinates of a sparse array. It may be too large for cell ids, so `cells` is 0."""
        check_integers(op, "indices", indices.dtype)
        count_elements(op, shape)
        if len(shape) > MAX_RANK or any(size >= 2**63 for size in shape):
            raise ValueError(f"{op}: shape {shape} may have up to 64 axes, each below 2^63.")
        count = count_entries(op, indices.shape, shape)
        rule = Indexing.of(indices, dims=(), group=count, bound=shape)
        rule.dims, rule.cells = shape, 0
        return rule

    def out_of_range(self, op: str, fault: Fault) -> Exception:
        coordinate = fault.position % len(self.dims)
        size = self.dims[coordinate]
        value = fault.value % 2**64 if self.dtype.kind == "u" else fault.value
        if isinstance(self.bound, str):
            limit = f"{self.bound} is {size}"
        else:
            limit = f"axis {self.axis + coordinate} of shape {self.bound} has size {size}"
        if value < 0 and self.mode == "raise":
            limit += " and indices may not be negative"
        fact = f"is {value}, but {limit}. {self.advice}"
        return at_element(IndexError, op, self.name, self.shape, fault.position, value, fact)

    def repeated(self, op: str, fault: Fault) -> ValueError:
        return ValueError(
            f"{op}: {self.name}[{fault.position}] repeats {self.name}[{fault.value}], "
            'but reduce="raise" allows each index once. To combine them, pass another reduce.'
        )
