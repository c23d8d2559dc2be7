"""Gathers: `gather` and `gather_nd`."""

from __future__ import annotations

from math import prod
from typing import Any

from .._base import dtypes
from .._base.dtypes import DType, Shape
from .._base.indexing import Indexing
from .._base.plans import GatherPlan
from .._engine.dispatch import run
from .arrays import as_array, as_indices
from .entry import public
from .options import as_axis, as_int, cached, check_indices, freeze, result_bytes, scalar

_ADVICE = 'To get default_value for such indices, pass mode="drop".'


@public
def gather(
    x: Any,
    indices: Any,
    *,
    axis: int = 0,
    batch_dims: int = 0,
    mode: str = "raise",
    default_value: Any = None,
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """Take the slices of `x` at `indices` along `axis`.

    The result has shape `x.shape[:axis] + indices.shape[batch_dims:] + x.shape[axis + 1:]`.

    Args:
        x: The array to take from.
        indices: Integers of any shape.
        axis: The axis that they index.
        batch_dims: How many leading axes `x` and `indices` share, at most `axis`. Each batch is
            indexed by its own indices. A negative number counts from `indices.ndim`.
        mode: What an index out of range does: "raise", "drop", "wrap" or "clip".
        default_value: What a dropped index gives. None is zero.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.gather([10, 20, 30], [2, 0, 5], mode="drop", default_value=-1)
    array([30, 10, -1])
    """
    op = "gather"
    x, indices = as_array(op, "x", x), as_indices(op, "indices", indices, mode)
    plan = _plan_gather(
        x.shape,
        x.dtype,
        indices.shape,
        indices.dtype,
        as_int(op, "axis", axis),
        as_int(op, "batch_dims", batch_dims),
        mode,
        freeze(op, "default_value", default_value),
    )
    return run(plan, backend, out, indices, x)


@public
def gather_nd(
    x: Any,
    indices: Any,
    *,
    batch_dims: int = 0,
    mode: str = "raise",
    default_value: Any = None,
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """Take the slices of `x` at coordinates `indices`, of shape [..., K].

    The result has shape `indices.shape[:-1] + x.shape[batch_dims + K:]`. As in TensorFlow, and
    unlike in `scatter_nd`, 1-D indices are one coordinate. The other arguments are `gather`'s.

    >>> strew.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]])
    array([3, 2])
    """
    op = "gather_nd"
    x, indices = as_array(op, "x", x), as_indices(op, "indices", indices, mode)
    plan = _plan_gather_nd(
        x.shape,
        x.dtype,
        indices.shape,
        indices.dtype,
        as_int(op, "batch_dims", batch_dims),
        mode,
        freeze(op, "default_value", default_value),
    )
    return run(plan, backend, out, indices, x)


@cached
def _plan_gather(
    x: Shape,
    dtype: DType,
    indices: Shape,
    index_dtype: DType,
    axis: int,
    batch_dims: int,
    mode: str,
    default: Any,
) -> GatherPlan:
    op = "gather"
    check_indices(op, "indices", index_dtype, mode)
    axis = as_axis(op, axis, len(x), "x")
    batch = _count_batch_axes(op, x, indices, batch_dims, min(axis, len(indices)))
    indexing = _index_axis(x, indices, index_dtype, axis, batch, mode, x)
    indexing.advice = _ADVICE
    return _plan(op, indexing, x[:axis] + indices[batch:], x[axis + 1 :], dtype, default)


@cached
def _plan_gather_nd(
    x: Shape,
    dtype: DType,
    indices: Shape,
    index_dtype: DType,
    batch_dims: int,
    mode: str,
    default: Any,
) -> GatherPlan:
    op = "gather_nd"
    check_indices(op, "indices", index_dtype, mode)
    if not indices:
        raise ValueError(f"{op}: indices must have at least one axis, but is a scalar.")
    batch = _count_batch_axes(op, x, indices, batch_dims, min(len(x), len(indices) - 1))
    lead, end = indices[:-1], batch + indices[-1]
    if end > len(x):
        raise ValueError(
            f"{op}: indices has {indices[-1]} coordinates each, "
            f"but x of shape {x} has {len(x) - batch} axes to index."
        )
    count, cells, group = prod(lead), prod(x[:end]), prod(lead[batch:])
    indexing = Indexing(
        "indices", indices, index_dtype, mode, x[batch:end], count, cells, group, x, batch, _ADVICE
    )
    return _plan(op, indexing, lead, x[end:], dtype, default)


def _index_axis(
    x: Shape, indices: Shape, dtype: DType, axis: int, batch: int, mode: str, bound: Shape | str
) -> Indexing:
    """Indices along one axis of `x`, with which they share `batch` leading axes."""
    group, blocks = prod(indices[batch:]), prod(x[:axis])
    count, cells = blocks * group, blocks * x[axis]
    indexing = Indexing(
        "indices", indices, dtype, mode, (x[axis],), count, cells, group, bound, axis
    )
    indexing.repeat = prod(x[batch:axis])
    return indexing


def _count_batch_axes(op: str, x: Shape, indices: Shape, batch_dims: int, most: int) -> int:
    batch = batch_dims + len(indices) if batch_dims < 0 else batch_dims
    if not 0 <= batch <= most:
        raise ValueError(
            f"{op}: batch_dims is {batch_dims}, but there can be 0 to {most} batch axes here."
        )
    if x[:batch] != indices[:batch]:
        raise ValueError(
            f"{op}: x has shape {x} and indices has {indices}, "
            f"but with batch_dims={batch_dims} their first {batch} sizes must match."
        )
    return batch


def _plan(
    op: str, indexing: Indexing, lead: Shape, piece: Shape, dtype: DType, default: Any
) -> GatherPlan:
    fill = scalar(op, "default_value", default, dtypes.value_dtype(op, "x", dtype))
    shape = lead + piece
    nbytes = result_bytes(op, shape, fill.dtype)
    return GatherPlan("Gather", op, shape, fill.dtype, nbytes, None, indexing, prod(piece), fill)


def plan_take(
    op: str,
    indices: Shape,
    x: Shape,
    dtype: DType,
    index_dtype: DType = dtypes.INT64,
    axis: int = 0,
    bound: str = "the number of rows",
) -> GatherPlan:
    """A gather along one axis, as a step of another op."""
    indexing = _index_axis(x, indices, index_dtype, axis, 0, "raise", bound)
    return _plan(op, indexing, x[:axis] + indices, x[axis + 1 :], dtype, None)
