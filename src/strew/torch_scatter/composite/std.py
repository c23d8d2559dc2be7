"""The standard deviation at each index."""

from torch import Tensor

from strew.torch_scatter import _scriptable


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each group, which is 0 for fewer than two values.

    The squared deviations are divided by 1e-6 more than the count, less one if `unbiased`. `out`
    accumulates those squares, and the result, a new tensor, is made from its totals. The other
    arguments are `scatter`'s.
    """
    return _scriptable.std(src, index, dim, out, dim_size, unbiased)
