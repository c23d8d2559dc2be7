"""`segment_softmax`."""

from __future__ import annotations

from math import prod
from typing import Any

from .._arguments.roles import Flag, Int, Mode, OptionalSize, Values
from .._base import dtypes
from .._base.plans import SoftmaxPlan
from .._base.reductions import REDUCERS
from .._base.shapes import result_bytes
from .._declare import primitive
from .._engine.runner import Runner
from .segment_ids import SegmentIds, ids_and_count, index_segments, mode_for, split_data


@primitive(
    "SegmentSoftmax",
    gradient_reads=("result",),
    infer=lambda a: a.data.reduced("mean", a.data.shape),
    keeps_first_axes="data",
)
def segment_softmax(
    call: Runner,
    data: Values,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    log: Flag = False,
    axis: Int = 0,
    mode: Mode = "raise",
) -> Any:
    """Softmax over the slices of `data` that share a segment id, or with `log` its logarithm.

    The result has `data`'s shape. Each segment's maximum is subtracted first, so large values are
    safe. A segment that is all -inf gives zeros (-inf with `log`), and one with NaN or +inf gives
    NaN.

    The exp and log are strew's own, within a few units in the last place, so that all backends
    agree. Memory follows the data, however large the ids are.

    Args:
        data: Real numbers. Integers give float64.
        segment_ids: Integers in any order, or a `Segments`. Their shape matches `data`'s from
            `axis` on.
        num_segments: By default the largest id plus one.
        log: Give the logarithm.
        axis: The first axis of `data` that the ids cover.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip". A dropped entry gives
            0, or -inf with `log`.
        backend: The backend to run on.

    >>> strew.segment_softmax([1.0, 5.0, 1.0], [0, 1, 0])
    array([0.5, 1. , 0.5])
    """
    op, (ids, segments) = call.op, ids_and_count(call, segment_ids, num_segments)
    outer, piece = split_data(op, data.shape, ids.shape, axis)
    indexing, width = (
        index_segments(ids, segments, mode_for(segment_ids, mode), prod(outer)),
        prod(piece),
    )
    if dtypes.kind(data.dtype) not in ("bool", "int", "float"):
        raise TypeError(
            f"{op}: data must be real numbers, but the dtype is {dtypes.name(data.dtype)}."
        )
    dtype = REDUCERS["mean"].result_dtype(dtypes.native(data.dtype))
    compute = dtypes.FLOAT32 if dtypes.is_half(dtype) else dtype
    # Each segment's maximum and sum count too, since there may be far more segments than data.
    nbytes = result_bytes(op, data.shape, dtype) + 2 * result_bytes(
        op, (indexing.cells, width), compute
    )
    plan = SoftmaxPlan(
        kernel="SegmentSoftmax",
        op=op,
        shape=data.shape,
        dtype=dtype,
        nbytes=nbytes,
        indexing=indexing,
        width=width,
        compute=compute,
        log=log,
    )
    return call.finish(plan, ids, data)
