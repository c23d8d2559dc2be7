"""`segment_rank`."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .._arguments.roles import Flag, Mode, OptionalSize, Sortable, Ties
from .._arguments.specs import Spec
from .._base import dtypes
from .._base.dtypes import FLOAT64
from .._base.encoded import plain
from .._base.order_plans import RankPlan
from .._declare import primitive
from .._engine.runner import Runner
from .definitions import arithmetic_for
from .lineup import Lineup
from .segment_ids import SegmentIds, ids_and_count, index_segments, mode_for
from .sort import sortable


@primitive(differentiable=False, infer=lambda a: Spec(a.data.shape, FLOAT64))
def segment_rank(
    call: Runner,
    data: Sortable,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    ties: Ties = "average",
    descending: Flag = False,
    mode: Mode = "raise",
) -> Any:
    """Each value's rank within its segment, from 1, as float64.

    NaN, NaT, a null and a dropped entry have the rank NaN.

    Args:
        data: 1-D real numbers, times, strings or ordered categories.
        segment_ids: Integers in any order, or a `Segments`.
        num_segments: By default the largest id plus one.
        ties: What equal values get, as in pandas: the "average", "min" or "max" of their ranks,
            their ranks in input order for "first", or with "dense" one more than the value before.
        descending: Give the largest value the rank 1.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        backend: The backend to run on.

    >>> strew.segment_rank([30, 10, 30, 5], [0, 0, 0, 1])
    array([2.5, 1. , 2.5, 1. ])
    """
    op, source, data = call.op, sortable(call.op, data), plain(data)
    ids, segments = ids_and_count(call, segment_ids, num_segments)
    if ids.shape != data.shape:
        raise ValueError(f"{op}: segment_ids has shape {ids.shape}, but data has {data.shape}.")
    plan = RankPlan(
        kernel="SegmentRank",
        op=op,
        shape=data.shape,
        dtype=FLOAT64,
        indexing=index_segments(ids, segments, mode_for(segment_ids, mode)),
        source=source,
        ties=ties,
        descending=descending,
    )
    if type(ranks := call.fused(plan, ids, data)) is not tuple:
        return ranks
    return call.compose(plan, partial(_ranks, plan), ids=ids, data=data)


def _ranks(plan: RankPlan, backend: str | None, *, ids: Any, data: Any) -> Any:
    arithmetic = arithmetic_for(data, ids)
    if dtypes.is_half(plan.source):
        data = arithmetic.astype(data, dtypes.FLOAT32)
    (segments,), mode = plan.indexing.dims, plan.indexing.mode
    line = Lineup(arithmetic, ids, segments, mode, backend, data, plan.descending)
    values = line.take(data, line.order)
    is_missing = dtypes.missing(values) if dtypes.is_string(plan.source) else values != values
    is_new = line.is_first | line.changes(values) | (plan.ties == "first")
    runs = line.latest(is_new)
    low = high = runs - line.firsts + 1
    if plan.ties == "dense":
        low = high = line.scan(is_new, line.firsts, "sum")
    elif plan.ties in ("average", "max"):
        high = line.scan(line.places, runs, "max", reverse=True) - line.firsts + 1
    ranks = arithmetic.astype(high + (high if plan.ties == "max" else low), FLOAT64) / 2
    return line.restore(arithmetic.xp.where(is_missing | (line.ids < 0), np.nan, ranks))
