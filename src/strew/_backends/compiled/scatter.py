"""Callers of the scatter in csrc/kernels/scatter."""

from __future__ import annotations

from typing import Any

from ..._base.plans import EmbeddingBagPlan, OneHotPlan, ScatterPlan, UpdatePlan
from ..._base.reductions import Reduction
from .abi import (
    FRESH,
    LISTED_ROWS,
    ONTO_BASE,
    REDUCE,
    SCATTER,
    Machine,
    Words,
    constant,
    pack_indexing,
    type_code,
)
from .statistics import folds_sooner, scatter_by_folding

HUGE_PAGE = 2 << 20


def pack_reduction(r: Reduction) -> Words:
    if not r.memo:
        types = map(type_code, (r.source, r.cast, r.accumulator, r.result))
        r.memo = REDUCE[r.name], *types, *constant(r.start), *constant(r.default)
    return r.memo


def _run(
    machine: Machine, plan: ScatterPlan, out: Any, indices: Any, source: Any, *form: Any
) -> Any:
    result = machine.empty(plan.shape, plan.dtype) if out is None else out
    how = (
        pack_indexing(plan.indexing, indices),
        plan.width,
        plan.scalar,
        pack_reduction(plan.reduction),
    )
    machine.call(SCATTER, how, source, result, out is not None, form)
    return result


def scatter(inputs: tuple[Any, Any], machine: Machine, plan: ScatterPlan, out: Any = None) -> Any:
    if folds_sooner(plan):
        return scatter_by_folding(inputs, machine, plan, out)
    sparse = plan.nbytes > HUGE_PAGE and out is None and _touches_few_pages(plan)
    if sparse and (zeros := getattr(machine, "untouched_zeros", None)):
        out = zeros(plan.shape, plan.dtype)
        return _run(machine, plan, out, inputs[0], inputs[1], ONTO_BASE, out, False)
    return _run(machine, plan, out, inputs[0], inputs[1], FRESH)


def _touches_few_pages(plan: ScatterPlan) -> bool:
    """Whether the result is zeros but for so few pages that the rest are best never written."""
    reduction, row_bytes = plan.reduction, plan.width * plan.dtype.itemsize
    few = plan.indexing.count * (row_bytes + HUGE_PAGE) * 3 < plan.nbytes
    return few and reduction.cast == plan.dtype and not any(reduction.default.tobytes())


def scatter_update(
    inputs: tuple[Any, Any, Any], machine: Machine, plan: UpdatePlan, out: Any = None
) -> Any:
    return _run(machine, plan, out, inputs[0], inputs[1], ONTO_BASE, inputs[2], plan.include_self)


def sparse_segment_reduce(
    inputs: tuple[Any, ...], machine: Machine, plan: EmbeddingBagPlan, out: Any = None
) -> Any:
    ids, data, rows = inputs[:3]
    data, stride = machine.rows(data, plan.source.cells, plan.width)
    weights = (inputs[3], type_code(inputs[3].dtype), plan.heads) if plan.heads else (None, 0, 1)
    source = pack_indexing(plan.source, rows), stride, weights
    return _run(machine, plan, out, ids, data, LISTED_ROWS, source)


def one_hot(inputs: tuple[Any], machine: Machine, plan: OneHotPlan, out: Any = None) -> Any:
    """A scatter that overwrites `off` with the one value `on`."""
    overwrite = REDUCE["last"], (type_code(plan.dtype),) * 4, constant(plan.off) * 2
    result = machine.empty(plan.shape, plan.dtype) if out is None else out
    how = pack_indexing(plan.indexing, inputs[0]), 1, True, overwrite
    machine.call(SCATTER, how, plan.on, result, out is not None, FRESH)
    return result
