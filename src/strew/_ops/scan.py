"""`segment_scan`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments.arrays import Masked
from .._arguments.roles import Flag, Int, Mode, OptionalSize, ScanReduce, SkippableValues
from .._base import dtypes
from .._base.dtypes import INT64, Array, DType
from .._base.errors import one_of
from .._base.order_plans import SCANS, ScanPlan
from .._base.scalars import scalar
from .._declare import primitive
from .._engine.runner import Runner
from .segment_ids import SegmentIds, ids_and_count, index_segments, mode_for, split_data


@primitive("SegmentScan")
def segment_scan(
    call: Runner,
    data: SkippableValues,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    reduce: ScanReduce = "sum",
    axis: Int = 0,
    exclusive: Flag = False,
    reverse: Flag = False,
    skip_nan: Flag = False,
    mode: Mode = "raise",
) -> Any:
    """The running result within each segment, in input order and in the shape of `data`.

    With nothing so far, and for a dropped entry, the result is 0, or 1 for "prod". For "min",
    "max" and "last" it is NaN or NaT where the dtype has one.

    "sum" takes numbers and timedeltas, "prod" numbers, "min" and "max" real numbers and times, and
    "last" and "count" any dtype. Working memory follows the entries, however large `num_segments`
    is.

    Args:
        data: The values. Their dtype is kept, so integers wrap and a sum of bools is an OR.
        segment_ids: Integers in any order, or a `Segments`. Their shape matches `data`'s from
            `axis` on.
        num_segments: By default the largest id plus one.
        reduce: "sum", "prod", "min", "max", "count" (int64) or "last".
        axis: The first axis of `data` that the ids cover.
        exclusive: Leave each entry's own value out. With "last", that gives the previous value.
        reverse: Run from each segment's last entry to its first.
        skip_nan: Leave out NaN, NaT, masked entries and nulls. Each gets the result so far, so
            "last" fills forward.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        backend: The backend to run on.

    >>> strew.segment_scan([5, 1, 2, 7], [1, 0, 1, 0])
    array([5, 1, 7, 8])
    >>> strew.segment_scan([np.nan, 3, np.nan], [0, 0, 0], reduce="last", skip_nan=True)
    array([nan,  3.,  3.])
    """
    data, *mask = data if isinstance(data, Masked) else (data,)
    op, source = call.op, dtypes.value_dtype(call.op, "data", data.dtype)
    if reduce not in (allowed := _scans_of(source)):
        raise TypeError(
            f'{op}: reduce is "{reduce}", but data of dtype {dtypes.name(source)} can only take '
            f"{one_of(allowed)}."
        )
    ids, segments = ids_and_count(call, segment_ids, num_segments)
    outer, piece = split_data(op, data.shape, ids.shape, axis)
    dtype = INT64 if reduce == "count" else source
    plan = ScanPlan(
        kernel="SegmentScan",
        op=op,
        shape=data.shape,
        dtype=dtype,
        indexing=index_segments(ids, segments, mode_for(segment_ids, mode), prod(outer)),
        width=prod(piece),
        name=reduce,
        source=source,
        nothing=_nothing(op, reduce, dtype),
        exclusive=exclusive,
        reverse=reverse,
        skip_nan=skip_nan and dtypes.can_be_missing(source),
    )
    return call.finish(plan, ids, data, *mask)


def _scans_of(dtype: DType) -> tuple[str, ...]:
    if dtypes.is_string(dtype):
        return "count", "last"
    refused = {"c": ("min", "max"), "m": ("prod",), "M": ("sum", "prod")}.get(dtype.kind, ())
    return tuple(name for name in SCANS if name not in refused)


def _nothing(op: str, reduce: str, dtype: DType) -> Array:
    picks = reduce in ("min", "max", "last")
    if picks and dtypes.kind(dtype) == "time":
        return np.array("NaT", dtype)
    if picks and dtypes.kind(dtype) in ("float", "complex"):
        return scalar(op, "the result", np.nan, dtype)
    return scalar(op, "the result", 1 if reduce == "prod" else None, dtype)
