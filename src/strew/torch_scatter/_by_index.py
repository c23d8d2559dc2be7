"""The bodies of the functions that take an index."""

from math import prod
from typing import Literal

import torch
from torch import Tensor

from .. import gather, scatter_update
from . import _checks
from ._on_device import mode_for
from ._reductions import combine, find_extreme, rounding
from ._segmentation import Segmentation
from ._steps import cell_ids

REFUSALS = (IndexError, TypeError, ValueError)


def measure(
    op: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, size: int | None
) -> tuple[int, int | None]:
    """The axis counted from the start, and the result's size on it if that is given."""
    dim = _checks.normal_dim(op, src, dim)
    if out is not None:
        return dim, _checks.size_of_out(op, out, src, dim)
    if size is None and torch.compiler.is_dynamo_compiling():
        # A compiled backward pass cannot find the size for itself.
        return dim, _least_size(index)
    return dim, size


def _least_size(index: Tensor) -> int:
    return max(int(index.max()) + 1, 0) if index.numel() else 0


def group(
    op: str, shape: tuple[int, ...], index: Tensor, dim: int, size: int | None
) -> Segmentation:
    """The groups that `index`, once broadcast, makes of values of that shape."""
    mode = mode_for(op, index, size)
    if index.dim() == 1 and index.shape[0] == shape[dim]:
        return Segmentation(index, size, dim, dim, None, mode)
    start, end = 0, len(shape)
    if index.shape != shape or not index.is_contiguous():
        index, start, end = _trim(op, shape, index, dim)
    if end - start == 1:
        return Segmentation(index, size, dim, dim, None, mode)

    if size is None:
        size = _least_size(index)
    cells = (*shape[start:dim], size, *shape[dim + 1 : end])
    return Segmentation(
        cell_ids(index, dim - start, size, mode), prod(cells), start, dim, cells, mode
    )


def _trim(op: str, shape: tuple[int, ...], index: Tensor, dim: int) -> tuple[Tensor, int, int]:
    """The broadcast index without the axes at either end along which it only repeats.

    It then covers the values' axes from the first number up to the second.
    """
    lined = (1,) * (dim if index.dim() == 1 else 0) + tuple(index.shape)
    _checks.check_broadcasts(op, "index", lined, shape)
    index = index.view(lined + (1,) * (len(shape) - len(lined)))
    varying = [a for a in range(len(shape)) if a == dim or not repeats(index, a)]
    start, end = varying[0], varying[-1] + 1
    return (
        index[(0,) * start + (...,) + (0,) * (len(shape) - end)].expand(shape[start:end]),
        start,
        end,
    )


def repeats(x: Tensor, axis: int) -> bool:
    """Whether the shape and strides show that `x` is the same all along that axis."""
    return x.shape[axis] == 1 or (x.shape[axis] > 1 and x.stride(axis) == 0)


def reduce(
    op: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, size: int | None, how: str
) -> Tensor:
    how = _checks.strew_reduction(op, how)
    if out is not None and how in ("min", "max"):
        return extreme(op, src, index, dim, out, size, how)[0]
    dim, size = measure(op, src, index, dim, out, size)
    try:
        groups = group(op, src.shape, index, dim, size)
        if out is None:
            return combine(op, groups, src, how)
        return accumulate(op, groups, src, out, how)
    except REFUSALS:
        _checks.explain_index(op, index, size)
        raise


def accumulate(op: str, groups: Segmentation, src: Tensor, out: Tensor, how: str) -> Tensor:
    step: Literal["prod", "sum"] = "prod" if how == "prod" else "sum"
    if groups.dim == 0 and groups.cells is None:
        # This touches only the rows that the index names.
        scatter_update(out, groups.ids, src, reduce=step, mode=groups.mode, out=out)
    elif step == "sum":
        out.add_(groups.reduce(src, step))
    else:
        out.mul_(groups.reduce(src, step))
    if how != "mean":
        return out
    exact = out.is_floating_point() or out.is_complex()
    return out.div_(groups.sizes(src), rounding_mode=None if exact else rounding(op))


def extreme(
    op: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, size: int | None, how: str
) -> tuple[Tensor, Tensor]:
    dim, size = measure(op, src, index, dim, out, size)
    try:
        values, positions = find_extreme(group(op, src.shape, index, dim, size), src, how)
    except REFUSALS:
        _checks.explain_index(op, index, size)
        raise
    if out is None:
        return values, positions
    length = src.shape[dim]
    wins = (values > out if how == "max" else values < out) & (positions != length)
    return out.copy_(torch.where(wins, values, out)), torch.where(wins, positions, length)


def gather_by_index(src: Tensor, index: Tensor, out: Tensor | None) -> Tensor:
    op = "gather_coo"
    dim = last_axis(op, "index", index, src)
    size, length = src.shape[dim], index.shape[dim]
    if out is not None:
        _checks.check_size_of_out(op, out, src, dim, length)
    try:
        mode = mode_for(op, index, size)
        if dim == 0:
            return gather(src, index, mode=mode, out=out)
        if all(repeats(index, a) for a in range(dim)):
            return gather(src, index[(0,) * dim], axis=dim, mode=mode, out=out)
        return gather(
            src, index.expand(*src.shape[:dim], -1), axis=dim, batch_dims=dim, mode=mode, out=out
        )
    except REFUSALS:
        _checks.explain_index(op, index, size)
        raise


def last_axis(op: str, name: str, x: Tensor, src: Tensor) -> int:
    """The last axis of an index or of pointers, whose other axes must broadcast to `src`'s."""
    dim = x.dim() - 1
    if not 0 <= dim < src.dim():
        raise ValueError(f"{op}: {name} has {x.dim()} axes, but src allows 1 to {src.dim()}.")
    if dim:
        _checks.check_broadcasts(
            op, f"{name} without its last axis", x.shape[:dim], src.shape[:dim]
        )
    return dim
