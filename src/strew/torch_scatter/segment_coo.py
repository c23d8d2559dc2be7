"""Reductions and gathers along the last axis of an index, which is usually sorted."""

from torch import Tensor

from strew.torch_scatter import _scriptable


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter` along the axis `index.dim() - 1`. The index need not be sorted."""
    return _scriptable.reduce("segment_coo", src, index, index.dim() - 1, out, dim_size, reduce)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The sum of each segment."""
    return _scriptable.reduce("segment_sum_coo", src, index, index.dim() - 1, out, dim_size, "sum")


def segment_add_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Another name for `segment_sum_coo`."""
    return _scriptable.reduce("segment_add_coo", src, index, index.dim() - 1, out, dim_size, "sum")


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The mean of each segment, rounded toward zero for integers."""
    return _scriptable.reduce(
        "segment_mean_coo", src, index, index.dim() - 1, out, dim_size, "mean"
    )


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The maximum of each segment, and its position, by the rules of `scatter_max`."""
    return _scriptable.extreme("segment_max_coo", src, index, index.dim() - 1, out, dim_size, "max")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The minimum of each segment, and its position, by the rules of `scatter_max`."""
    return _scriptable.extreme("segment_min_coo", src, index, index.dim() - 1, out, dim_size, "min")


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """The slices of `src` at `index`, along the axis `index.dim() - 1`. `out` is overwritten."""
    return _scriptable.gather_by_index(src, index, out)
