"""Callers of the scatter in csrc/kernels/scatter."""

from __future__ import annotations

from typing import Any

from ..._base.plans import ListedPlan, OneHotPlan, Reduction, ScatterPlan, UpdatePlan
from .abi import REDUCE, SCATTER, Machine, constant, pack, pack_indexing, type_code

FRESH, ONTO_BASE, LISTED_ROWS = range(3)


def pack_reduction(r: Reduction) -> bytes:
    types = map(type_code, (r.source, r.cast, r.accumulator, r.result))
    r.memo = packed = pack(REDUCE[r.name], *types) + constant(r.start) + constant(r.default)
    return packed


def _run(
    machine: Machine, plan: ScatterPlan, out: Any, indices: Any, source: Any, *form: Any
) -> Any:
    if (indexing := plan.memo) is None:
        indexing = plan.memo = pack_indexing(plan.indexing)
    reduction = plan.reduction.memo or pack_reduction(plan.reduction)
    result = machine.empty(plan.shape, plan.dtype) if out is None else out
    machine.call(
        SCATTER,
        indexing,
        indices,
        plan.width,
        plan.scalar,
        reduction,
        source,
        result,
        out is not None,
        *form,
    )
    return result


def scatter(inputs: tuple[Any, Any], machine: Machine, plan: ScatterPlan, out: Any = None) -> Any:
    return _run(machine, plan, out, inputs[0], inputs[1], FRESH)


def scatter_update(
    inputs: tuple[Any, Any, Any], machine: Machine, plan: UpdatePlan, out: Any = None
) -> Any:
    return _run(machine, plan, out, inputs[0], inputs[1], ONTO_BASE, inputs[2], plan.include_self)


def sparse_segment_reduce(
    inputs: tuple[Any, ...], machine: Machine, plan: ListedPlan, out: Any = None
) -> Any:
    ids, data, rows = inputs[:3]
    weights = (inputs[3], type_code(inputs[3].dtype), plan.heads) if plan.heads else (None, 0, 1)
    return _run(
        machine, plan, out, ids, data, LISTED_ROWS, pack_indexing(plan.source), rows, *weights
    )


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
