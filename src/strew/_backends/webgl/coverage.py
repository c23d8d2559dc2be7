"""What the shaders cannot do exactly. Each function gives the reason to fall back, or None."""

from __future__ import annotations

import numpy as np

from ..._base import dtypes
from ..._base.indexing import Indexing
from ..._base.plans import EmbeddingBagPlan, IndexedPlan, Plan, ScatterPlan
from ..._base.reductions import Reduction

MOVES = "all but strings"
REDUCTIONS = "all but strings, prod, and sums in float64"
LISTED = "as ScatterNd; integer and float32 weights"


def moves(plan: Plan) -> str | None:
    return "strings do not fit in textures" if dtypes.is_string(plan.dtype) else None


def indexed(plan: IndexedPlan) -> str | None:
    return moves(plan) or _unaddressable(plan, plan.indexing)


def scatter(plan: ScatterPlan) -> str | None:
    return indexed(plan) or _product(plan) or _arithmetic(plan.reduction, plan.indexing.group + 1)


def listed(plan: EmbeddingBagPlan) -> str | None:
    reduction = plan.reduction
    if reason := scatter(plan) or _unaddressable(plan, plan.source):
        return reason
    if not plan.heads:
        return None
    if reduction.name in ("first", "last"):
        return f"{reduction.name} with weights has no shader"
    real_weights = reduction.accumulator == np.complex64 and reduction.name != "sum"
    if reduction.accumulator.kind in "biu" or reduction.accumulator == np.float32 or real_weights:
        return None
    return f"GL cannot multiply {reduction.accumulator.name} weights exactly"


def _unaddressable(plan: Plan, indexing: Indexing) -> str | None:
    # Unless the table is empty, such sizes are past the device's limits, which is an error.
    if 0 in (plan.nbytes, indexing.cells) and max((indexing.cells, *indexing.dims)) >= 2**31:
        return "shaders cannot address 2^31 cells or more"
    return None


def _product(plan: ScatterPlan) -> str | None:
    """A product of bools is their minimum, whatever dtype they are cast to."""
    reduction = plan.reduction
    if reduction.name != "prod" or reduction.cast.kind == "b":
        return None
    # The own values of an update have the dtype of the cast, and so do weights.
    alone = not (plan.get("include_self") or plan.get("heads"))
    if alone and reduction.source.kind == "b" and reduction.cast.kind != "c":
        return None
    return "GL's blending cannot multiply exactly"


def _arithmetic(reduction: Reduction, terms: int) -> str | None:
    """`terms` is the most values that one cell may combine."""
    name, cast, accumulator = reduction.name, reduction.cast, reduction.accumulator
    if name not in ("sum", "mean", "sqrtn", "prod", "min", "max", "first", "last", "raise"):
        return f"{name} has no shader"
    if name not in ("sum", "mean", "sqrtn") or accumulator.name not in ("float64", "complex128"):
        return None
    if cast.kind not in "biu":
        return f"GL cannot add in {accumulator.name}"
    if terms << 8 * cast.itemsize > 2**53:
        return f"a float64 sum of this many {cast.name} values may round, and GL has no float64"
    return None
