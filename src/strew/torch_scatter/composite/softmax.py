"""The softmax among the entries that have the same index."""

from torch import Tensor

from strew.torch_scatter import _scriptable


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax of each group, in the shape of `src`. The arguments are `scatter`'s.

    A group that is all -inf gives zeros.
    """
    return _scriptable.softmax(src, index, dim, dim_size, False, 0.0)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of `scatter_softmax`, with `eps` as in `scatter_logsumexp`."""
    return _scriptable.softmax(src, index, dim, dim_size, True, eps)
