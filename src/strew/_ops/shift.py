"""`segment_shift`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

from .._arguments.arrays import Masked
from .._arguments.roles import Int, Mode, Movable, OptionalSize, Scalar
from .._base import dtypes
from .._base.no_value import no_value
from .._base.order_plans import ScanPlan, ShiftPlan
from .._declare import primitive
from .._engine.runner import Runner
from .definitions import arithmetic_for, require_values
from .lineup import Lineup, three_axes
from .scan import finish_scan
from .segment_ids import SegmentIds, ids_and_count, index_segments, mode_for, split_data


@primitive(infer=lambda a: a.data, keeps_first_axes="data")
def segment_shift(
    call: Runner,
    data: Movable,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    periods: Int = 1,
    axis: Int = 0,
    default_value: Scalar = None,
    mode: Mode = "raise",
) -> Any:
    """Give each entry the value that is `periods` entries earlier in its segment.

    Where there is none, or it is null, or the entry is dropped, the result has no value.

    Args:
        data: Values of any dtype.
        segment_ids: Integers in any order, or a `Segments`. Their shape matches `data`'s from
            `axis` on.
        num_segments: By default the largest id plus one.
        periods: How far back to look. A negative number looks ahead.
        axis: The first axis of `data` that the ids cover.
        default_value: What stands for no value. None is NaN or NaT, or else an error if it is
            needed.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        backend: The backend to run on.

    >>> strew.segment_shift([5.0, 1.0, 2.0, 7.0], [1, 0, 1, 0])
    array([nan, nan,  5.,  1.])
    """
    data, mask = data if isinstance(data, Masked) else (data, None)
    op, source = call.op, dtypes.value_dtype(call.op, "data", data.dtype)
    ids, segments = ids_and_count(call, segment_ids, num_segments)
    outer, piece = split_data(op, data.shape, ids.shape, axis)
    blank, is_placeholder = no_value(op, default_value, source, "last")
    plan = ShiftPlan(
        kernel="SegmentScan",
        op=op,
        shape=data.shape,
        dtype=blank.dtype,
        indexing=index_segments(ids, segments, mode_for(segment_ids, mode), prod(outer)),
        width=prod(piece),
        name="last",
        source=source,
        nothing=blank,
        dropped=blank,
        exclusive=True,
        reverse=periods < 0,
        skip_nan=False,
        periods=abs(periods),
    )
    if abs(periods) == 1 and mask is None:
        return finish_scan(call, plan, (ids, data), is_placeholder)
    if periods and mask is None and not is_placeholder:
        shifted = call.fused(replace(plan, kernel="SegmentShift"), ids, data)
        if type(shifted) is not tuple:
            return shifted
    compute = partial(_shifted, plan, periods, is_placeholder)
    return call.compose(plan, compute, ids=ids, data=data, mask=mask, default=blank)


def _shifted(
    plan: ScanPlan,
    periods: int,
    needs_values: bool,
    backend: str | None,
    *,
    ids: Any,
    data: Any,
    mask: Any,
    default: Any,
) -> Any:
    arithmetic, rule = arithmetic_for(data, ids, default), plan.indexing
    line, xp = Lineup(arithmetic, ids, rule.dims[0], rule.mode, backend), arithmetic.xp
    wanted, shape = (
        line.places - max(-line.size, min(periods, line.size)),
        three_axes(rule, plan.width),
    )
    exists = (line.take(line.ids, wanted, -1) == line.ids) & (line.ids >= 0)
    sources = line.restore(xp.where(exists, line.take(line.order, wanted), -1))
    result, is_blank = line.take(data.reshape(shape), sources, default, 1), (sources < 0)[:, None]
    if mask is not None:
        is_blank = line.take(mask.reshape(shape), sources, True, 1)
        result = xp.where(is_blank, default, result)
    if needs_values:
        require_values(plan, arithmetic, xp.broadcast_to(is_blank, shape))
    return result.reshape(plan.shape)
