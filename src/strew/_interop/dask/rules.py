"""Choosing the rule by which each reduction of a plan goes from chunk to chunk."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import Array, DType
from ..._base.plans import ScatterPlan, StatisticsPlan
from ..._base.reductions import can_overflow, unknown
from .integers import IntegerTotal
from .products import Product
from .states import Fold, Mean, Once, Pick, Position, Present, Rule, Spread
from .times import TimeFold, TimePosition
from .weighted import WeightedMean, WeightedSpread

RULES: dict[str, type[Rule]] = {
    **dict.fromkeys(("sum", "prod", "min", "max", "logsumexp"), Fold),
    **dict.fromkeys(("var", "std"), Spread),
    **dict.fromkeys(("argmin", "argmax"), Position),
    **dict.fromkeys(("first", "last"), Pick),
    "count": Rule,
    "mean": Mean,
    "raise": Once,
}
_OF_ONES: dict[str, type[Rule]] = {"sum": Rule, "last": Present}
_OF_TIMES: dict[str, type[Rule]] = {
    **RULES,
    **dict.fromkeys(("min", "max"), TimeFold),
    **dict.fromkeys(("argmin", "argmax"), TimePosition),
}
_WEIGHTED: dict[str, type[Rule]] = {
    "sum": Fold,
    "mean": WeightedMean,
    **dict.fromkeys(("var", "std"), WeightedSpread),
}


def rules_for(plan: ScatterPlan | StatisticsPlan, of_ones: bool) -> tuple[Rule, ...]:
    """The plan's reductions. One whose values are all 1 needs only a count."""
    if isinstance(plan, StatisticsPlan):
        rules = _WEIGHTED if plan.weights else None
        return tuple(_rule(p.name, p.compute, p.default, plan.ddof, rules) for p in plan.parts)
    r = plan.reduction
    counts = of_ones and (r.name == "last" or r.result == dtypes.INT64)
    return (_rule(r.name, r.accumulator, r.default, 0, _OF_ONES if counts else None),)


def _rule(
    name: str, dtype: DType, default: Array, ddof: float, rules: dict[str, type[Rule]] | None
) -> Rule:
    if rules is not _OF_ONES and can_overflow(name, default.dtype):
        return IntegerTotal(name, np.dtype("u8" if dtype.kind == "u" else "i8"), default)
    rules = rules or (_OF_TIMES if dtypes.kind(dtype) == "time" else RULES)
    if name not in rules:
        raise unknown(name, "The Dask adapter")
    if name == "prod" and dtype.kind in "fc":
        return Product(name, dtype, default, widened=True)
    if name in ("sum", "prod") and default.dtype.kind == "b":
        dtype = default.dtype
    rule = rules[name](name, dtype, default, ddof)
    # Rounding each chunk's result would cost these more than it costs a sum.
    if name in ("mean", "logsumexp") and dtype in (np.float32, np.complex64):
        return replace(rule, dtype=dtypes.widest(dtype), widened=True)
    return rule
