"""How an index lines up with the values."""

from torch import Tensor


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """`src` as a view of `other`'s shape: along `dim` if it is 1-D, else on the first axes."""
    before = (dim + other.dim() if dim < 0 else dim) if src.dim() == 1 else 0
    shape = [1] * before + list(src.shape) + [1] * (other.dim() - before - src.dim())
    return src.view(shape).expand_as(other)
