"""What the shaders cannot do exactly. Each function gives the reason to fall back, or None."""

from __future__ import annotations

from ..._base import dtypes
from ..._base.plans import IndexedPlan, Plan, Reduction, ScatterPlan

MOVES = "all but strings"
REDUCTIONS = "all but strings, prod, and sums in float64"


def moves(plan: Plan) -> str | None:
    return "strings do not fit in textures" if dtypes.is_string(plan.dtype) else None


def indexed(plan: IndexedPlan) -> str | None:
    # Any other result with so long an axis is past the device's limits, which is an error.
    if plan.nbytes == 0 and max(plan.indexing.dims, default=0) >= 2**31:
        return "shaders cannot address an axis of 2^31 or more"
    return moves(plan)


def scatter(plan: ScatterPlan) -> str | None:
    return indexed(plan) or arithmetic(plan.reduction, plan.indexing.count)


def arithmetic(reduction: Reduction, terms: int) -> str | None:
    """`terms` is the most values that one cell may combine."""
    name, cast, accumulator = reduction.name, reduction.cast, reduction.accumulator
    if name == "prod" and cast.kind != "b":
        return "GL's blending cannot multiply exactly"
    if name not in ("sum", "mean") or accumulator.name not in ("float64", "complex128"):
        return None
    if cast.kind not in "biu":
        return f"GL cannot add in {accumulator.name}"
    if terms << 8 * cast.itemsize > 2**53:
        return f"a float64 sum of this many {cast.name} values may round, and GL has no float64"
    return None
