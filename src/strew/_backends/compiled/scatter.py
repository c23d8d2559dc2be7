"""Callers of the scatter in csrc/kernels/scatter."""

from __future__ import annotations

from typing import Any

from ..._base.plans import OneHotPlan, Reduction, ScatterPlan
from .abi import REDUCE, SCATTER, Machine, constant, pack, pack_indexing, type_code

FRESH, ONTO_BASE, LISTED_ROWS = range(3)


def pack_reduction(r: Reduction) -> bytes:
    types = map(type_code, (r.source, r.cast, r.accumulator, r.result))
    r.memo = packed = pack(REDUCE[r.name], *types) + constant(r.start) + constant(r.default)
    return packed


def scatter(inputs: tuple[Any, Any], machine: Machine, plan: ScatterPlan, out: Any = None) -> Any:
    if (indexing := plan.memo) is None:
        indexing = plan.memo = pack_indexing(plan.indexing)
    result = machine.empty(plan.shape, plan.dtype) if out is None else out
    machine.call(
        SCATTER,
        indexing,
        inputs[0],
        plan.width,
        plan.scalar,
        plan.reduction.memo or pack_reduction(plan.reduction),
        inputs[1],
        result,
        out is not None,
        FRESH,
    )
    return result


def one_hot(inputs: tuple[Any], machine: Machine, plan: OneHotPlan, out: Any = None) -> Any:
    """A scatter that overwrites `off` with the one value `on`."""
    if plan.memo is None:
        types = [type_code(plan.dtype)] * 4
        overwrite = pack(1, True, REDUCE["last"], *types) + constant(plan.off) * 2
        plan.memo = pack_indexing(plan.indexing), overwrite
    indexing, overwrite = plan.memo
    result = machine.empty(plan.shape, plan.dtype) if out is None else out
    machine.call(SCATTER, indexing, inputs[0], overwrite, plan.on, result, out is not None, FRESH)
    return result
