"""The logarithm of a sum of exponentials at each index."""

from torch import Tensor

from strew.torch_scatter import _scriptable


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """`m + log(sum(exp(x - m)) + eps)` of each group `x`, where `m` is its maximum.

    A group that is empty or all -inf gives 0, or leaves `out` as it is. Elsewhere the value in
    `out` is one more term of the sum. The other arguments are `scatter`'s.
    """
    return _scriptable.logsumexp(src, index, dim, out, dim_size, eps)
