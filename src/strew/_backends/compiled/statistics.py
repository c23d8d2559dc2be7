"""Callers of the kernels for segment statistics and softmax."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from math import prod
from typing import Any

from ..._base.plans import ScatterPlan, SoftmaxPlan, StatisticPlan, StatisticsPlan
from ..._base.reductions import identity
from ..._base.statistics import Statistic, compute_dtype
from . import abi
from .abi import FRESH, REDUCE, Machine, cast, constant, pack_indexing, type_code

EXP_OF_DIFFERENCE, DIFFERENCE, QUOTIENT = range(3)


def _fold(
    machine: Machine,
    plan: Any,
    inputs: tuple[Any, ...],
    parts: Sequence[Statistic | StatisticPlan],
    *,
    weights: Any = None,
    mask: Any = None,
    for_each_value: bool = False,
    out: Any = None,
) -> tuple[Any, ...]:
    """`plan` gives the shapes and options, and each of `parts` a statistic."""
    source, cast_to = parts[0].source, parts[0].cast
    ddof = struct.unpack("q", struct.pack("d", getattr(plan, "ddof", 0)))
    options = getattr(plan, "skip_nan", False), cast_to.kind in "mM", ddof
    how = pack_indexing(plan.indexing, inputs[0]), plan.width, type_code(source), type_code(cast_to)
    weighting = weights, 0 if weights is None else type_code(weights.dtype), for_each_value
    results = tuple(machine.empty(plan.shape, p.dtype) if out is None else out for p in parts)
    wanted = tuple(
        (REDUCE[p.name], type_code(p.compute), type_code(p.dtype), constant(p.default), result)
        for p, result in zip(parts, results, strict=True)
    )
    arrays = inputs[1], mask, weighting, out is not None
    machine.call(abi.SEGMENT_STATISTIC, how, options, arrays, len(parts), wanted)
    return results


def segment_statistic(
    inputs: tuple[Any, Any], machine: Machine, plan: StatisticPlan, out: Any = None
) -> Any:
    return _fold(machine, plan, inputs, [plan], out=out)[0]


def segment_statistics(inputs: tuple[Any, ...], machine: Machine, plan: StatisticsPlan) -> Any:
    weights, mask = plan.optional(inputs)
    more = {"weights": weights, "mask": mask, "for_each_value": plan.weights == "value"}
    results = _fold(machine, plan.parts[0], inputs, plan.parts, **more)
    return results if plan.several else results[0]


def folds_sooner(plan: ScatterPlan) -> bool:
    """Whether this scatter of single values is quicker as a statistic.

    Those keep a mean's sum and count together, and run vectors across the outer slices.
    """
    name, rule = plan.reduction.name, plan.indexing
    if name not in ("sum", "mean", "min", "max") or plan.scalar or plan.width != 1:
        return False
    plain = rule.batches == 1 and rule.lanes == 1 and len(rule.dims) == 1
    return plain and (name == "mean" or rule.repeat > 1) and rule.count >= rule.cells


def scatter_by_folding(inputs: tuple[Any, Any], machine: Machine, plan: Any, out: Any) -> Any:
    r = plan.reduction
    part = Statistic(r.name, r.source, r.cast, compute_dtype(r.name, r.cast), r.result, r.default)
    return _fold(machine, plan, inputs, [part], out=out)[0]


def segment_softmax(inputs: tuple[Any, Any], machine: Machine, plan: SoftmaxPlan) -> Any:
    """Two scatters, for the maxima and the sums, with an element-wise step after each."""
    indexing, dtype = pack_indexing(plan.indexing, inputs[0]), plan.compute
    data, result = cast(machine, inputs[1], dtype), machine.empty(plan.shape, dtype)
    code = type_code(dtype)

    def reduce(name: str, values: Any) -> Any:
        reduction = REDUCE[name], (code,) * 4, constant(identity(name, dtype)) * 2
        table = machine.empty((plan.indexing.cells, plan.width), dtype)
        machine.call(
            abi.SCATTER, indexing, plan.width, False, reduction, values, table, False, FRESH
        )
        return table

    def apply(step: int, values: Any, table: Any) -> None:
        machine.call(abi.MAP_WITH_SEGMENTS, indexing, step, code, plan.width, values, table, result)

    maxima = reduce("max", data)
    if 0 not in plan.shape:
        apply(EXP_OF_DIFFERENCE, data, maxima)
        sums = reduce("long sum", result)
        if plan.log:
            machine.call(abi.LOG_OF_SUMS, code, prod(sums.shape), sums)
            apply(DIFFERENCE, data, maxima)
        apply(DIFFERENCE if plan.log else QUOTIENT, result, sums)
    return cast(machine, result, plan.dtype)
