"""Reductions of groups, by torch_scatter's conventions."""

from torch import Tensor

from . import _gradients
from ._segmentation import Segmentation
from ._steps import winners


def rounding(op: str) -> str:
    """How that function rounds a mean of integers. torch_scatter's families differ in this."""
    return "floor" if op.startswith("scatter") else "trunc"


def combine(op: str, groups: Segmentation, src: Tensor, reduce: str) -> Tensor:
    """Each group's result."""
    result: Tensor
    if reduce == "min" or reduce == "max":
        result = find_extreme(groups, src, reduce)[0]
    elif reduce == "prod":
        result = _gradients.product(groups, src)
    elif reduce == "mean" and not (src.is_floating_point() or src.is_complex()):
        result = groups.reduce(src, "sum", dtype="int64")
        result = result.div_(groups.sizes(src), rounding_mode=rounding(op)).to(src.dtype)
    else:
        result = groups.reduce(src, reduce)
    return result


def find_extreme(groups: Segmentation, src: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
    """Each group's "min" or "max" and its position along `dim`, or 0 and that axis's length."""
    ids, number, axis, dim, cells, mode = groups
    size = None if cells is None else cells[dim - axis]
    result: tuple[Tensor, Tensor] = winners(
        src, ids, number, axis, dim, size, reduce == "max", mode
    )
    return result
