"""Callers of the scatter in csrc/kernels/scatter."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.indexing import Indexing
from ..._base.plans import EmbeddingBagPlan, OneHotPlan, ScatterPlan, UpdatePlan
from ..._base.reductions import Reduction, can_overflow
from .abi import (
    FRESH,
    GATHER,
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
from .statistics import as_statistic, segment_statistics

HUGE_PAGE = 2 << 20
_CLASSES = np.arange(128)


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
    if (statistic := as_statistic(plan)) is not None:
        return segment_statistics(inputs, machine, statistic, out)
    out = _unless_it_may_fail(plan, out)
    sparse = plan.nbytes > HUGE_PAGE and out is None and _touches_few_pages(plan)
    if sparse and (zeros := getattr(machine, "untouched_zeros", None)):
        out = zeros(plan.shape, plan.dtype)
        return _run(machine, plan, out, inputs[0], inputs[1], ONTO_BASE, out, False)
    return _run(machine, plan, out, inputs[0], inputs[1], FRESH)


def _unless_it_may_fail(plan: ScatterPlan, out: Any) -> Any:
    """An overflow must leave `out` as it was, so an integer total is made apart from it."""
    return None if can_overflow(plan.reduction.name, plan.dtype) else out


def _touches_few_pages(plan: ScatterPlan) -> bool:
    """Whether the result is zeros but for so few pages that the rest are best never written."""
    reduction, row_bytes = plan.reduction, plan.width * plan.dtype.itemsize
    few = plan.indexing.count * (row_bytes + HUGE_PAGE) * 3 < plan.nbytes
    return few and reduction.cast == plan.dtype and not any(reduction.default.tobytes())


def scatter_update(
    inputs: tuple[Any, Any, Any], machine: Machine, plan: UpdatePlan, out: Any = None
) -> Any:
    # In place, the kernel undoes its work if a total overflows.
    out = out if out is inputs[2] else _unless_it_may_fail(plan, out)
    return _run(machine, plan, out, inputs[0], inputs[1], ONTO_BASE, inputs[2], plan.include_self)


def sparse_segment_reduce(
    inputs: tuple[Any, ...], machine: Machine, plan: EmbeddingBagPlan, out: Any = None
) -> Any:
    ids, data, rows = inputs[:3]
    data, stride = machine.rows(data, plan.source.cells, plan.width)
    weights = (inputs[3], type_code(inputs[3].dtype), plan.heads) if plan.heads else (None, 0, 1)
    source = pack_indexing(plan.source, rows), stride, weights
    return _run(machine, plan, _unless_it_may_fail(plan, out), ids, data, LISTED_ROWS, source)


def one_hot(inputs: tuple[Any], machine: Machine, plan: OneHotPlan, out: Any = None) -> Any:
    """Many short rows are gathered from a table of all the rows that there can be."""
    rule, (depth,), item = plan.indexing, plan.indexing.dims, plan.dtype.itemsize
    result = machine.empty(plan.shape, plan.dtype) if out is None else out
    if not (
        rule.count >= 4 * len(_CLASSES) and 0 < depth * item <= len(_CLASSES) and rule.lanes == 1
    ):
        return _set_hot(machine, plan, rule, inputs[0], result, out is not None)
    table = machine.empty((depth, depth), plan.dtype)
    _set_hot(machine, plan, replace(rule, batches=depth), _CLASSES, table, False)
    rows = pack_indexing(replace(rule, batches=1, group=rule.count), inputs[0])
    how = depth, item, constant(plan.off), table, depth * item
    machine.call(GATHER, rows, how, result, out is not None)
    return result


def _set_hot(
    machine: Machine, plan: OneHotPlan, rule: Indexing, indices: Any, result: Any, keep: bool
) -> Any:
    """A scatter that overwrites `off` with the one value `on`."""
    overwrite = REDUCE["last"], (type_code(plan.dtype),) * 4, constant(plan.off) * 2
    machine.call(
        SCATTER, pack_indexing(rule, indices), 1, True, overwrite, plan.on, result, keep, FRESH
    )
    return result
