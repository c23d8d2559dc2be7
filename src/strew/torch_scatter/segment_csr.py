"""Reductions and gathers over the ranges between consecutive pointers."""

from torch import Tensor

from strew.torch_scatter import _scriptable


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduce each range `indptr[i]:indptr[i + 1]` of `src`, along the axis `indptr.dim() - 1`.

    Args:
        src: The values. Those before the first pointer or from the last one on take no part.
        indptr: Pointers that never decrease along their last axis. Their other axes are broadcast
            to the first axes of `src`.
        out: A tensor to overwrite with the result.
        reduce: As in `scatter`. An empty range gives 0, or 1 for "mul".
    """
    return _scriptable.reduce_ranges("segment_csr", src, indptr, out, reduce)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The sum of each range."""
    return _scriptable.reduce_ranges("segment_sum_csr", src, indptr, out, "sum")


def segment_add_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Another name for `segment_sum_csr`."""
    return _scriptable.reduce_ranges("segment_add_csr", src, indptr, out, "sum")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The mean of each range, rounded toward zero for integers."""
    return _scriptable.reduce_ranges("segment_mean_csr", src, indptr, out, "mean")


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The maximum of each range, and its position in `src`, by the rules of `scatter_max`."""
    return _scriptable.extreme_of_ranges("segment_max_csr", src, indptr, out, "max")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The minimum of each range, and its position in `src`, by the rules of `scatter_max`."""
    return _scriptable.extreme_of_ranges("segment_min_csr", src, indptr, out, "min")


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeat slice `i` of `src` over the range `indptr[i]:indptr[i + 1]` of the result.

    The result ends at the largest pointer, or has the size of `out`. What is in no range is zero,
    or keeps its value in `out`.
    """
    return _scriptable.gather_by_ranges(src, indptr, out)
