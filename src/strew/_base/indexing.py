"""How an array of indices addresses cells, and the words for an index that misses."""

from __future__ import annotations

from dataclasses import dataclass

from .dtypes import DType, Shape
from .errors import Fault, element

MODES = ("raise", "drop", "wrap", "clip")


@dataclass(slots=True, eq=False)
class Indexing:
    """A rule that turns an index array into `count` cell ids, each below `cells`.

    The array is read as [batches, group, lanes, len(dims)], and each batch is used `repeat`
    times. The cells are laid out as [batches, repeat, *dims, lanes]. The coordinates at
    (batch, g, lane) address the cell (batch, r, *coordinates, lane), and the ids come in the
    order (batch, r, g, lane). A plain scatter has one batch, one repeat and one lane.
    """

    name: str  # The argument that holds the indices.
    shape: Shape
    dtype: DType
    mode: str
    dims: Shape  # The bound of each coordinate.
    count: int
    cells: int
    group: int
    # Errors give the bound as an axis of this shape, or else under this name.
    bound: Shape | str
    axis: int = 0
    advice: str = ""
    repeat: int = 1
    lanes: int = 1

    def out_of_range(self, op: str, fault: Fault) -> IndexError:
        coordinate = fault.position % len(self.dims)
        size = self.dims[coordinate]
        value = fault.value % 2**64 if self.dtype.kind == "u" else fault.value
        if isinstance(self.bound, str):
            limit = f"{self.bound} is {size}"
        else:
            limit = f"axis {self.axis + coordinate} of shape {self.bound} has size {size}"
        if value < 0 and self.mode == "raise":
            limit += " and indices may not be negative"
        where = element(self.name, self.shape, fault.position)
        return IndexError(f"{op}: {where} is {value}, but {limit}. {self.advice}".rstrip())

    def repeated(self, op: str, fault: Fault) -> ValueError:
        return ValueError(
            f"{op}: {self.name}[{fault.position}] repeats {self.name}[{fault.value}], "
            'but reduce="raise" allows each index once. To combine them, pass another reduce.'
        )
