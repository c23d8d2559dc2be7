"""Checks of the arguments, in the words of torch_scatter's signatures."""

from collections.abc import Sequence

import torch
from torch import Tensor

_REDUCTIONS = {
    "sum": "sum",
    "add": "sum",
    "mul": "prod",
    "mean": "mean",
    "min": "min",
    "max": "max",
}


def strew_reduction(op: str, reduce: str) -> str:
    if reduce not in _REDUCTIONS:
        raise ValueError(f"{op}: reduce is {reduce!r}, but must be one of {list(_REDUCTIONS)}.")
    return _REDUCTIONS[reduce]


def normal_dim(op: str, src: Tensor, dim: int) -> int:
    ndim = src.dim()
    if not -ndim <= dim < ndim:
        raise IndexError(f"{op}: there is no axis {dim} in src, of shape {tuple(src.shape)}.")
    return dim % ndim


def check_integers(op: str, name: str, x: Tensor) -> None:
    if x.is_floating_point() or x.is_complex() or x.dtype is torch.bool:
        raise TypeError(f"{op}: {name} must hold integers, but its dtype is {x.dtype}.")


def check_floats(op: str, src: Tensor) -> None:
    if not src.is_floating_point():
        raise ValueError(f"{op}: src must be floating point, but its dtype is {src.dtype}.")


def check_broadcasts(op: str, name: str, shape: Sequence[int], to: Sequence[int]) -> None:
    if len(shape) > len(to) or any(a != 1 and a != b for a, b in zip(shape, to, strict=False)):
        raise ValueError(
            f"{op}: {name} lines up as {tuple(shape)}, which does not broadcast to {tuple(to)}."
        )


def size_of_out(op: str, out: Tensor, src: Tensor, dim: int) -> int:
    """The size of `out` along `dim`. In all else it must be like `src`."""
    have, want = out.shape, src.shape
    if len(have) != len(want) or have[:dim] != want[:dim] or have[dim + 1 :] != want[dim + 1 :]:
        raise ValueError(
            f"{op}: out has shape {tuple(have)}, which must match src's shape {tuple(want)} "
            f"except on axis {dim}."
        )
    if out.dtype != src.dtype:
        raise ValueError(f"{op}: out has dtype {out.dtype}, but src has {src.dtype}.")
    return have[dim]


def check_size_of_out(op: str, out: Tensor, src: Tensor, dim: int, size: int) -> None:
    if (have := size_of_out(op, out, src, dim)) != size:
        raise ValueError(f"{op}: out has size {have} on axis {dim}, but the result has {size}.")


def explain_index(op: str, index: Tensor, size: int | None) -> None:
    """Once an op of strew has refused a call, raise anew if the index is the cause."""
    check_integers(op, "index", index)
    if size is not None and size < 0:
        raise ValueError(f"{op}: dim_size is {size}, but cannot be negative.") from None
    values = index.long()
    bad = (values < 0 if size is None else (values < 0) | (values >= size)).nonzero()
    if len(bad):
        place = bad[0].tolist()
        limit = "cannot be negative" if size is None else f"its axis has size {size}"
        raise IndexError(
            f"{op}: index{place} is {index[tuple(place)].item()}, but {limit}."
        ) from None
