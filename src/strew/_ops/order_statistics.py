"""The reductions of `segment_reduce` that are read off the sort within segments."""

from __future__ import annotations

from math import prod
from typing import Any

from .._base import dtypes
from .._base.dtypes import INT64
from .._base.gathers import plan_take
from .._base.no_value import missing_value
from .._base.order_plans import SegmentSortPlan
from .._base.plans import Plan, StatisticsPlan
from .._base.scalars import Frozen
from .._base.statistics import Statistic
from .._engine.runner import Runner


def check_q(op: str, reduce: str | tuple[str, ...], q: Any) -> None:
    if "quantile" not in (reduce if isinstance(reduce, tuple) else (reduce,)):
        if q is not None:
            raise ValueError(f'{op}: q is {q}, but it goes only with reduce="quantile".')
    elif q is None or not all(0 <= x <= 1 for x in (q if isinstance(q, tuple) else [q])) or q == ():
        raise ValueError(f'{op}: q is {q}, but reduce="quantile" needs a number from 0 to 1.')


def order_statistic(
    call: Runner,
    whole: StatisticsPlan,
    statistic: Statistic,
    ids: Any,
    data: Any,
    mask: Any,
    q: Any,
    default: Frozen | None,
) -> Any:
    """Run one of them, which is a part of `whole`."""
    if statistic.cast != statistic.source:
        data = call.cast("data", data, statistic.cast)
    picks = statistic.name == "most_frequent"
    fractions = q if isinstance(q, tuple) and statistic.name == "quantile" else ()
    plan = SegmentSortPlan(
        kernel="SegmentSort",
        op=call.op,
        shape=(len(fractions), *whole.shape) if fractions else whole.shape,
        dtype=INT64 if picks else statistic.dtype,
        indexing=whole.indexing,
        goal=statistic.name,
        source=statistic.cast,
        default=dtypes.zero(INT64) if picks else statistic.default,
        width=whole.width,
        skip_nan=whole.skip_nan,
        q=q if statistic.name == "quantile" and not fractions else 0.5,
        fractions=fractions,
    )
    masks = () if mask is None else (mask,)
    if not picks:
        return call.finish(plan, ids, data, *masks)
    # The kernel gives positions, so that a gather can move values of any dtype bit for bit.
    positions = call.kernel(plan, ids, data, *masks)
    if statistic.needs_values:
        call.require_values(positions, -1, statistic.dtype)
    if len(data.shape) != 1:
        flat = Plan(kernel="Reshape", op=call.op, shape=(prod(data.shape),), dtype=statistic.cast)
        data = call.kernel(flat, data)
    default = default or missing_value(statistic.dtype)
    take = plan_take(call.op, data, positions, default=default, mode="drop")
    return call.finish(take, positions, data)
