"""The groups that an index or pointers make of `src`."""

from typing import Any, NamedTuple

from torch import Tensor

from .. import gather, segment_reduce
from ._on_device import asserting_totals, is_eager_on_device


class Segmentation(NamedTuple):
    """The arguments of a segment op, and how its result maps back to the axes of `src`.

    An index that is the same all over the other axes gives 1-D ids along `dim`. Any other gives ids
    that cover several axes and number the result's cells on all of them, since a segment op merges
    the axes that its ids cover.
    """

    ids: Tensor
    number: int | None  # Of segments.
    axis: int  # The first that the ids cover.
    dim: int
    cells: tuple[int, ...] | None = None  # The result's shape on those axes, if there are several.
    mode: Any = "raise"

    def reduce(self, src: Tensor, reduce: Any, **options: Any) -> Any:
        """By torch_scatter's rules: totals keep the data's dtype, and an empty group gives zero."""
        if reduce not in ("sum", "prod"):
            options = {"default_value": 0, **options}
        elif not (src.is_floating_point() or src.is_complex()):
            options = {"dtype": src.dtype, **options}
        options |= {"reduce": reduce, "axis": self.axis, "mode": self.mode}
        if "dtype" in options and is_eager_on_device(src):
            with asserting_totals():
                result: Any = segment_reduce(src, self.ids, self.number, **options)
        else:
            result = segment_reduce(src, self.ids, self.number, **options)
        if self.cells is None:
            return result
        if isinstance(result, tuple):
            return tuple(part.unflatten(self.axis, self.cells) for part in result)
        return result.unflatten(self.axis, self.cells)

    def sizes(self, src: Tensor) -> Tensor:
        """The number of values in each group, or 1 for none, which broadcasts to the result."""
        end = self.axis + (1 if self.cells is None else len(self.cells))
        thin = tuple(slice(None if self.axis <= a < end else 1) for a in range(src.dim()))
        counts: Tensor = self.reduce(src.detach()[thin], "count", default_value=1)
        return counts

    def spread(self, table: Tensor) -> Tensor:
        """Each value's entry in a table of the result's shape, or 0 if it is in no group."""
        if self.cells is not None:
            table = table.flatten(self.axis, self.axis + len(self.cells) - 1)
        return gather(table, self.ids, axis=self.axis, mode=self.mode)
