"""Choosing the rule by which each reduction of a plan goes from chunk to chunk."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._base import dtypes
from ..._base.plans import ScatterPlan, StatisticPlan, StatisticsPlan
from ..._base.reductions import unknown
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
    **dict.fromkeys(("sum", "min", "max"), TimeFold),
    **dict.fromkeys(("argmin", "argmax"), TimePosition),
}
_WEIGHTED: dict[str, type[Rule]] = {
    "sum": Fold,
    "mean": WeightedMean,
    **dict.fromkeys(("var", "std"), WeightedSpread),
}


def rules_for(
    plan: ScatterPlan | StatisticPlan | StatisticsPlan, of_ones: bool
) -> tuple[Rule, ...]:
    """The plan's reductions. One whose values are all 1 needs only a count."""
    if isinstance(plan, StatisticsPlan):
        return tuple(_rule(part, _WEIGHTED if plan.weights else None) for part in plan.parts)
    return (_rule(plan, _OF_ONES if of_ones else None),)


def _rule(plan: ScatterPlan | StatisticPlan, rules: dict[str, type[Rule]] | None) -> Rule:
    if isinstance(plan, StatisticPlan):
        name, dtype, default, ddof = plan.name, plan.compute, plan.default, plan.ddof
    else:
        reduction, ddof = plan.reduction, 0
        name, dtype, default = reduction.name, reduction.accumulator, reduction.default
    rules = rules or (_OF_TIMES if dtypes.kind(dtype) == "time" else RULES)
    if name not in rules:
        raise unknown(name, f"{plan.op} on Dask arrays")
    if name == "prod" and dtype.kind in "fc":
        return Product(name, dtype, default, widened=True)
    rule = rules[name](name, dtype, default, ddof)
    # No chunk knows how long a segment is, so every total that could drift is kept in float64.
    if name in ("mean", "logsumexp") and dtype in (np.float32, np.complex64):
        return replace(rule, dtype=dtypes.widest(dtype), widened=True)
    return rule
