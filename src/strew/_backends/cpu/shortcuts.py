"""Recipes for csrc/native/shortcuts.cpp: the part of a plan that does not depend on shapes."""

from __future__ import annotations

from ..._base.dtypes import DType
from ..._base.plans import GatherPlan, OneHotPlan, Plan, ScatterPlan
from ..compiled.abi import constant, pack, pack_indexing
from ..compiled.scatter import pack_overwrite, pack_reduction


def recipe(plan: Plan) -> tuple[DType, bytes, DType] | None:
    """The result's dtype; words for the indices, the kernel and a scalar; and the values' dtype."""
    source = plan.reduction.source if isinstance(plan, ScatterPlan) else plan.dtype
    if isinstance(plan, GatherPlan):
        words = pack(plan.dtype.itemsize) + constant(plan.default) + pack(0, 0)
    elif isinstance(plan, OneHotPlan):
        words = pack_overwrite(plan) + constant(plan.on)
    elif isinstance(plan, ScatterPlan) and plan.scalar == (plan.op == "bincount"):
        if plan.reduction.checks_cast:
            return None
        words = pack(plan.scalar) + pack_reduction(plan.reduction) + pack(1, 0)
    else:
        return None
    return plan.dtype, pack_indexing(plan.indexing)[:16] + words, source
