"""`segment_rolling`."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from .._arguments.arrays import Masked
from .._arguments.roles import (
    Flag,
    Int,
    Mode,
    OptionalSize,
    OptionalValues,
    Real,
    RollingReduce,
    Scalar,
    SkippableValues,
    Window,
)
from .._base import dtypes
from .._base.dtypes import FLOAT64, INT64, DType
from .._base.no_value import no_value
from .._base.order_plans import RollingPlan
from .._base.reductions import REDUCERS
from .._declare import primitive
from .._engine.runner import Runner
from .rolling_steps import roll
from .segment_ids import SegmentIds, ids_and_count, index_segments, mode_for, split_data


@primitive(
    gradient_reads=("data", "by"),
    infer=lambda a: a.data.by_segment(a.reduce, a.data.shape),
    keeps_first_axes="data",
)
def segment_rolling(
    call: Runner,
    data: SkippableValues,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    window: Window,
    by: OptionalValues = None,
    reduce: RollingReduce = "mean",
    min_count: Int = 1,
    axis: Int = 0,
    skip_nan: Flag = False,
    ddof: Real = 0,
    default_value: Scalar = None,
    mode: Mode = "raise",
) -> Any:
    """Reduce each entry with the `window - 1` before it in its segment.

    A value that has left the window leaves no trace, however large it was, and the cost does not
    grow with the window. Floats are worked out in float64. The dtypes are those of
    `segment_reduce`.

    Args:
        data: Real numbers. "min" and "max" also take times, and "count" any dtype.
        segment_ids: Integers in any order, or a `Segments`. Their shape matches `data`'s from
            `axis` on.
        num_segments: By default the largest id plus one.
        window: A number of entries. With `by`, it is a span: a number, or a duration for times.
        by: Numbers or times of the ids' shape, which must not descend within a segment. A window
            then holds its entry, and the earlier ones whose `by` is over its own less `window`.
        reduce: "sum", "mean", "min", "max", "count", "var" or "std".
        min_count: A window with fewer values has no value. So has a dropped entry.
        axis: The first axis of `data` that the ids cover.
        skip_nan: Leave out NaN, NaT, masked entries and nulls. They still take up their places.
        ddof: "var" and "std" divide by the count minus this.
        default_value: What stands for no value. None is NaN or NaT, or else an error if it is
            needed.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        backend: The backend to run on.

    >>> strew.segment_rolling([1.0, 3.0, 8.0, 5.0], [0, 0, 1, 0], window=2)
    array([1., 2., 8., 4.])
    >>> strew.segment_rolling([1, 2, 4], [0, 0, 0], window=7, by=[0, 6, 7], reduce="sum")
    array([1, 3, 6])
    """
    data, mask = data if isinstance(data, Masked) else (data, None)
    op, source = call.op, dtypes.value_dtype(call.op, "data", data.dtype)
    _check_options(op, reduce, source, min_count, ddof)
    ids, segments = ids_and_count(call, segment_ids, num_segments)
    outer, piece = split_data(op, data.shape, ids.shape, axis)
    if by is not None and by.shape != ids.shape:
        raise ValueError(f"{op}: by has shape {by.shape}, but segment_ids has {ids.shape}.")
    window = window_in_units(op, window, None if by is None else dtypes.native(by.dtype))
    if by is not None and by.dtype.kind not in "mM":
        by = call.cast("by", by, FLOAT64 if dtypes.kind(by.dtype) == "float" else INT64)
    blank, needs_values = no_value(
        op, default_value, REDUCERS[reduce].segment_dtype(source), reduce
    )
    plan = RollingPlan(
        kernel="SegmentRolling",
        op=op,
        shape=data.shape,
        dtype=blank.dtype,
        indexing=index_segments(ids, segments, mode_for(segment_ids, mode), math.prod(outer)),
        width=math.prod(piece),
        name=reduce,
        source=source,
        window=window,
        min_count=min(min_count, 2**62),
        skip_nan=skip_nan and dtypes.can_be_missing(source),
        ddof=ddof,
        default=blank,
        needs_values=needs_values,
    )
    if (
        mask is None
        and type(found := call.fused(plan, ids, data, *[by] * (by is not None))) is not tuple
    ):
        return found
    blank = dtypes.zero(blank.dtype) if needs_values else blank  # A trace can hold that.
    return call.compose(
        plan, partial(roll, plan), ids=ids, data=data, by=by, mask=mask, default=blank
    )


def _check_options(op: str, reduce: str, source: DType, min_count: int, ddof: float) -> None:
    kind = dtypes.kind(source)
    if not (
        kind in ("bool", "int", "float")
        or reduce == "count"
        or (kind == "time" and reduce in ("min", "max"))
    ):
        raise TypeError(
            f'{op}: reduce is "{reduce}", which data of dtype {dtypes.name(source)} cannot take.'
        )
    if min_count < 0:
        raise ValueError(f"{op}: min_count is {min_count}, but must not be negative.")
    if ddof and not REDUCERS[reduce].takes_ddof:
        raise ValueError(f'{op}: ddof goes only with reduce="var" or "std", not "{reduce}".')


def window_in_units(op: str, window: Any, by: DType | None) -> Any:
    """A float if `by` is of floats, and else the int from which a difference is too large."""
    kind, is_duration = None if by is None else dtypes.kind(by), isinstance(window, np.timedelta64)
    if kind in ("complex", "string"):
        raise TypeError(f"{op}: by has dtype {by}, but must hold real numbers or times.")
    if is_duration != (kind == "time") or (kind is None and isinstance(window, float)):
        wanted = {
            None: "an integer, since by is not given",
            "time": "a duration, since by is of times",
        }
        raise TypeError(f"{op}: window is {window!r}, but must be {wanted.get(kind, 'a number')}.")
    if kind == "float":
        return float(window)
    if is_duration:
        own, theirs = (np.timedelta64(1, np.datetime_data(x)) for x in (window.dtype, by))  # type: ignore[arg-type]
        if len({np.datetime_data(x.dtype)[0] in "YM" for x in (own, theirs)}) > 1:
            raise TypeError(
                f"{op}: window is {window!r} and by is {by}, but months have no fixed length."
            )
        ticks = int(window.astype(INT64))  # Python's integers cannot wrap.
        window = ticks * int(own // theirs) if own >= theirs else -(-ticks // int(theirs // own))
    return math.ceil(min(window, 2**63 - 1))
