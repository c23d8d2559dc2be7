"""Gathers: `gather` and `gather_nd`."""

from __future__ import annotations

from math import prod
from typing import Any

from .._arguments import pairing, specs
from .._arguments.roles import Flag, Indices, Int, Mode, Scalar, Values
from .._base.dtypes import Shape
from .._base.gathers import plan_gather, plan_take
from .._base.indexing import Indexing
from .._base.no_value import missing_value
from .._base.scalars import Frozen
from .._base.shapes import count_rows, normal_axis
from .._declare import primitive
from .._engine.runner import Runner
from .segment_ids import SegmentIds, mode_for
from .segments import Segments

_ADVICE = 'To get default_value for such indices, pass mode="drop".'


def _infer_gather(a: specs.Given) -> Any:
    axis, shape = a.axis % a.x.ndim, a.x.shape
    return a.x.reshaped(*shape[:axis], *a.indices.shape[a.batch_dims :], *shape[axis + 1 :])


@primitive(
    "Gather",
    out=True,
    pairs=pairing.batches,
    moves=("x", "default_value"),
    any_chunks=True,
    infer=_infer_gather,
    indexes_into={"indices": "x"},
)
def gather(
    call: Runner,
    x: Values,
    indices: SegmentIds,
    *,
    axis: Int = 0,
    batch_dims: Int = 0,
    mode: Mode = "raise",
    default_value: Scalar = None,
    sparse_grad: Flag = False,
) -> Any:
    """Take the slices of `x` at `indices` along `axis`.

    The result has shape `x.shape[:axis] + indices.shape[batch_dims:] + x.shape[axis + 1:]`.

    Only the rows that are wanted are read, whatever the layout of `x`, so it may be a mapped file
    larger than memory.

    Args:
        x: The array to take from.
        indices: Integers of any shape. With a `Segments`, each entry gets its segment's slice.
        axis: The axis that they index.
        batch_dims: How many leading axes `x` and `indices` share, at most `axis`. Each batch is
            indexed by its own indices. A negative number counts from `indices.ndim`.
        mode: What an index out of range does: "raise", "drop", "wrap" or "clip".
        default_value: What a dropped index gives. None is zero. But an entry that a `Segments`
            drops has no value: NaN or NaT, or else an error that asks for this.
        sparse_grad: Give `x` a sparse COO gradient in torch, for axis 0. It does nothing elsewhere.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.gather([10, 20, 30], [2, 0, 5], mode="drop", default_value=-1)
    array([30, 10, -1])
    """
    axis, mode = normal_axis(call.op, axis, len(x.shape), "x"), mode_for(indices, mode)
    if isinstance(indices, Segments):
        check_slices(call.op, x.shape, axis, indices._count)
        indices, default_value = indices._ids, default_for(call, x, indices, default_value)
    batch = _count_batch_axes(
        call.op, x.shape, indices.shape, batch_dims, min(axis, len(indices.shape))
    )
    plan = plan_take(
        call.op, x, indices, axis, batch, default_value, mode=mode, bound=x.shape, advice=_ADVICE
    )
    return call.finish(plan, indices, x)


def _infer_gather_nd(a: specs.Given) -> Any:
    end = a.batch_dims % a.indices.ndim + int(a.indices.shape[-1])
    return a.x.reshaped(*a.indices.shape[:-1], *a.x.shape[end:])


@primitive(out=True, pairs=pairing.batches, moves=("x", "default_value"), infer=_infer_gather_nd)
def gather_nd(
    call: Runner,
    x: Values,
    indices: Indices,
    *,
    batch_dims: Int = 0,
    mode: Mode = "raise",
    default_value: Scalar = None,
) -> Any:
    """Take the slices of `x` at coordinates `indices`, of shape [..., K].

    The result has shape `indices.shape[:-1] + x.shape[batch_dims + K:]`.

    Args:
        x: The array to take from.
        indices: Integers. As in TensorFlow, and unlike in `scatter_nd`, 1-D indices are one
            coordinate.
        batch_dims: How many leading axes `x` and `indices` share. A negative number counts from
            `indices.ndim`.
        mode: What an index out of range does: "raise", "drop", "wrap" or "clip".
        default_value: What a dropped index gives. None is zero.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]])
    array([3, 2])
    """
    op, shape, lead = call.op, x.shape, indices.shape[:-1]
    count_rows(op, "indices", indices.shape)
    batch = _count_batch_axes(op, shape, indices.shape, batch_dims, min(len(shape), len(lead)))
    if (end := batch + indices.shape[-1]) > len(shape):
        raise ValueError(
            f"{op}: indices has {indices.shape[-1]} coordinates each, "
            f"but x of shape {shape} has {len(shape) - batch} axes to index."
        )
    layout = {"dims": shape[batch:end], "batches": prod(lead[:batch]), "group": prod(lead[batch:])}
    indexing = Indexing.of(indices, **layout, mode=mode, bound=shape, axis=batch, advice=_ADVICE)
    return call.finish(
        plan_gather(op, indexing, lead, shape[end:], x.dtype, default_value), indices, x
    )


def default_for(call: Runner, x: Any, segments: Segments, default: Frozen | None) -> Frozen | None:
    """The `default_value` of a gather by these segments, whose dropped entries have no value."""
    if default is None and segments._drops and (default := missing_value(x.dtype)) is None:
        call.require_values(segments._ids, -1, x.dtype, "indices")
    return default


def check_slices(op: str, shape: Shape, axis: int, segments: int) -> None:
    if shape[axis] != segments:
        raise ValueError(
            f"{op}: x has shape {shape}, but needs a slice along axis {axis} "
            f"for each of {segments} segments."
        )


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
