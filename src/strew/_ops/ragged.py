"""Ops that move the rows of ragged arrays: `ragged_to_dense` and `ragged_gather`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments import specs
from .._arguments.roles import (
    Entries,
    Indices,
    NestedSplits,
    OptionalDims,
    RowSplits,
    Scalar,
    Side,
    Values,
)
from .._arguments.specs import Spec, Unknown
from .._base import dtypes
from .._base.dtypes import Shape
from .._base.gathers import ROWS, plan_take
from .._base.indexing import Indexing, check_integers
from .._base.limits import require_memory
from .._base.plans import RaggedRowsPlan
from .._base.scalars import scalar
from .._base.shapes import check_flat, count_rows
from .._declare import primitive
from .._engine.runner import Runner
from .._engine.shrinking import is_much_more
from .containers import Ragged


def _infer_ragged_to_dense(a: specs.Given) -> Any:
    levels = a.row_splits if isinstance(a.row_splits, list) else [a.row_splits]
    natural = (levels[0].shape[0] - 1, *(Unknown() for _ in levels), *a.values.shape[1:])
    pairs = zip(natural if a.shape is None else specs.shape_of(a.shape), natural, strict=True)
    return a.values.reshaped(*(own if specs.is_free(size) else size for size, own in pairs))


@primitive("RaggedToDense", moves=("values", "default_value"), infer=_infer_ragged_to_dense)
def ragged_to_dense(
    call: Runner,
    values: Entries,
    row_splits: NestedSplits,
    default_value: Scalar = None,
    *,
    shape: OptionalDims = None,
    side: Side = "right",
) -> Any:
    """Pad the rows of a ragged array to one length.

    Where `shape` cuts most of the values away, only those that are kept are read.

    Args:
        values: Shape [N, ...].
        row_splits: One array of splits, or a list of them for nested rows, outermost first.
        default_value: The padding. None is zero.
        shape: A size for every axis of the result, to which it is padded or cut. -1 keeps the
            size that the axis has anyway: that of its longest row.
        side: "left" pads at the start, and cuts from the start, on every ragged axis. The first
            axis and those of each value are always padded and cut at the end.
            "left" runs as a gather, with an index for each padded value.
        backend: The backend to run on.

    >>> strew.ragged_to_dense([1, 2, 3], [0, 2, 2, 3], -1)
    array([[ 1,  2],
           [-1, -1],
           [ 3, -1]])
    >>> strew.ragged_to_dense([1, 2, 3, 4], [0, 3, 4], shape=(-1, 2), side="left")
    array([[2, 3],
           [0, 4]])
    """
    op, total = call.op, count_rows(call.op, "values", values.shape)
    levels, longest = zip(*call.levels(row_splits, total, copy=False), strict=True)
    fill = scalar(
        op, "default_value", default_value, dtypes.value_dtype(op, "values", values.dtype)
    )
    full = _fit(op, (levels[0].shape[0] - 1, *longest, *values.shape[1:]), shape)
    rows, length, piece = full[: len(levels)], full[len(levels)], full[len(levels) + 1 :]
    plan = RaggedRowsPlan(
        kernel="RaggedToDense",
        op=op,
        shape=full,
        dtype=fill.dtype,
        width=prod(piece),
        length=length,
        default=fill,
    )
    if plan.nbytes == 0:
        return np.empty(full, fill.dtype)
    require_memory(op, plan.nbytes + 24 * prod(rows))
    if side == "left":
        require_memory(op, plan.nbytes + 9 * prod(rows) * length)
        bounds = call.helper("LastRowBounds", *levels, rows=rows, length=length)
    else:
        bounds = call.helper("RowBounds", *levels, rows=rows)
    if piece != values.shape[1:]:
        value_bytes = plan.width * fill.itemsize
        if is_much_more(total * value_bytes, prod(rows), plan.nbytes):
            values, *bounds = call.helper("PickCutRuns", values, *bounds, length=length)
        values = call.helper("Resize", values, piece=piece, default=fill)
    if side == "right":
        return call.finish(plan, values, *bounds)
    # The RaggedToDense kernel, which users may replace, knows only one side. So this is a gather.
    sources = call.helper("LeftPaddedRuns", *bounds, rows=rows, length=length)
    take = plan_take(op, values, sources, default=default_value, mode="drop")
    return call.finish(take, sources, values)


def _fit(op: str, natural: Shape, shape: Shape | None) -> Shape:
    if shape is None:
        return natural
    if len(shape) != len(natural) or any(size < -1 for size in shape):
        raise ValueError(
            f"{op}: shape is {shape}, but needs a size or -1 for each of the {len(natural)} axes."
        )
    return tuple(own if size == -1 else size for size, own in zip(shape, natural, strict=True))


def _infer_ragged_gather(a: specs.Given) -> Any:
    return a.values.reshaped(Unknown(), *a.values.shape[1:]), Spec((a.indices.shape[0] + 1,))


@primitive(
    "RaggedGather", moves=("values",), infer=_infer_ragged_gather, keeps_last_axes=("values",)
)
def ragged_gather(
    call: Runner, values: Values, row_splits: RowSplits, indices: Indices
) -> Ragged[Any]:
    """Take the rows of a ragged array at 1-D `indices`.

    Only the rows that are wanted are read, whatever the layout of `values`, so it may be a mapped
    file larger than memory. The splits are read once, and not copied.

    Args:
        values: Shape [N, ...].
        row_splits: Where each row starts, and where the last one ends.
        indices: The rows to take, in any order and with repeats.
        backend: The backend to run on.

    >>> strew.ragged_gather([1, 2, 3], [0, 2, 2, 3], [2, 1, 0, 0]).to_lists()
    [[3], [], [1, 2], [1, 2]]
    """
    op, dtype = call.op, dtypes.value_dtype(call.op, "values", values.dtype)
    check_integers(op, "indices", indices.dtype)
    check_flat(op, "indices", indices.shape)
    splits, size, select = row_splits, count_rows(op, "values", values.shape), "ScanAndSelectRows"
    well_formed = len(splits.shape) == 1 and splits.dtype.kind in "iu"
    if not (well_formed and call.is_costly_to_place(splits, dtypes.INT64, indices)):
        (splits, _), select = call.splits(row_splits, size, copy=False), "SelectRows"
    rows = Indexing.of(indices, dims=(splits.shape[0] - 1,), group=indices.shape[0], bound=ROWS)
    starts, new_splits, total = call.helper(select, splits, indices, indexing=rows, size=size)
    plan = RaggedRowsPlan(
        kernel="RaggedGather",
        op=op,
        shape=(total, *values.shape[1:]),
        dtype=dtype,
        width=prod(values.shape[1:]),
        length=0,
        default=dtypes.zero(dtype),
    )
    return Ragged(call.finish(plan, values, starts, new_splits), new_splits)
