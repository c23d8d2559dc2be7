"""Reductions by an index in any order."""

from torch import Tensor

from strew.torch_scatter import _scriptable


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the entries of `src` along `dim` that have the same index.

    Args:
        src: The values.
        index: Each value's place along `dim` in the result. A 1-D index lies along `dim`. Any
            other lines up with the first axes of `src`, and is broadcast to its shape.
        dim: The axis to reduce.
        out: A tensor to accumulate into, which is then returned. Its size along `dim` takes the
            place of `dim_size`. A mean divides what it held, plus the sum, by the count.
        dim_size: The result's size along `dim`. By default the largest index plus one.
        reduce: "sum" (or "add"), "mul", "mean", "min" or "max". A place that no index names
            gets 0, or 1 for "mul".
    """
    return _scriptable.reduce("scatter", src, index, dim, out, dim_size, reduce)


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sum at each index. The arguments are `scatter`'s."""
    return _scriptable.reduce("scatter_sum", src, index, dim, out, dim_size, "sum")


def scatter_add(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Another name for `scatter_sum`."""
    return _scriptable.reduce("scatter_add", src, index, dim, out, dim_size, "sum")


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The product at each index. The arguments are `scatter`'s."""
    return _scriptable.reduce("scatter_mul", src, index, dim, out, dim_size, "mul")


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The mean at each index, rounded down for integers. The arguments are `scatter`'s."""
    return _scriptable.reduce("scatter_mean", src, index, dim, out, dim_size, "mean")


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The maximum at each index, and its position along `dim`. The arguments are `scatter`'s.

    NaNs are skipped. Of equal values the first wins, and gets the whole gradient. Where there is
    no value, or none beats the one in `out`, the position is `src.size(dim)`.
    """
    return _scriptable.extreme("scatter_max", src, index, dim, out, dim_size, "max")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The minimum at each index, and its position, by the rules of `scatter_max`."""
    return _scriptable.extreme("scatter_min", src, index, dim, out, dim_size, "min")
