"""Callers of the kernels for segment statistics and softmax."""

from __future__ import annotations

from math import prod
from typing import Any

from ..._base.dtypes import FLOAT32, FLOAT64
from ..._base.plans import ScatterPlan, SoftmaxPlan, StatisticsPlan
from ..._base.reductions import can_overflow, identity
from ..._base.statistics import Statistic, compute_dtype
from . import abi
from .abi import FRESH, REDUCE, Machine, cast, constant, pack_indexing, type_code

EXP_OF_DIFFERENCE, DIFFERENCE, QUOTIENT = range(3)


def segment_statistics(
    inputs: tuple[Any, ...], machine: Machine, plan: StatisticsPlan, out: Any = None
) -> Any:
    weights, mask = plan.optional(inputs)
    first = plan.parts[0]
    out = None if can_overflow(first.name, first.dtype) else out  # An error must leave it alone.
    options = plan.skip_nan, first.cast.kind in "mM", abi.real(plan.ddof)
    types = type_code(first.source), type_code(first.cast)
    weighting = weights, 0 if weights is None else type_code(weights.dtype), plan.weights == "value"
    results = tuple(machine.empty(plan.shape, p.dtype) if out is None else out for p in plan.parts)
    wanted = tuple(
        (REDUCE[p.name], type_code(p.compute), type_code(p.dtype), constant(p.default), result)
        for p, result in zip(plan.parts, results, strict=True)
    )
    how = pack_indexing(plan.indexing, inputs[0]), plan.width, types, options
    arrays = inputs[1], mask, weighting, out is not None
    machine.call(abi.SEGMENT_STATISTIC, how, arrays, len(results), wanted)
    return results if plan.several else results[0]


def as_statistic(plan: ScatterPlan) -> StatisticsPlan | None:
    """A scatter of single values as a statistic, if that kernel is quicker.

    It keeps a mean's sum and count together, and runs vectors across the outer slices.
    """
    r, rule = plan.reduction, plan.indexing
    if r.name not in ("sum", "mean", "min", "max") or plan.scalar or plan.width != 1:
        return None
    plain = rule.batches == 1 and rule.lanes == 1 and len(rule.dims) == 1
    if not (plain and (r.name == "mean" or rule.repeat > 1) and rule.count >= rule.cells):
        return None
    compute = compute_dtype(r.name, r.cast)
    if r.name == "mean" and compute != r.accumulator:  # The statistic's mean is always in 64 bits.
        return None
    return StatisticsPlan(
        kernel="SegmentStatistics",
        op=plan.op,
        shape=plan.shape,
        dtype=plan.dtype,
        nbytes=plan.nbytes,
        indexing=rule,
        parts=(Statistic(r.name, r.source, r.cast, compute, r.result, r.default),),
        width=1,
        skip_nan=False,
        ddof=0,
        weights=None,
        masked=False,
        several=False,
    )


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
        sums = reduce("sum", result)
        if plan.log:
            machine.call(abi.LOG_OF_SUMS, code, prod(sums.shape), sums)
            apply(DIFFERENCE, data, maxima)
        apply(DIFFERENCE if plan.log else QUOTIENT, result, sums)
    return cast(machine, result, plan.dtype)


def declines_covariance(plan: StatisticsPlan) -> str | None:
    is_simple = plan.width == 1 and plan.dtype in (FLOAT32, FLOAT64)
    return None if is_simple else "it is of rows, or of 16-bit floats"


def segment_covariance(inputs: tuple[Any, Any, Any], machine: Machine, plan: StatisticsPlan) -> Any:
    (ids, x, y), (part,), result = inputs, plan.parts, machine.empty(plan.shape, plan.dtype)
    how = part.name == "corr", plan.skip_nan, abi.real(plan.ddof), abi.real(part.default.item())
    types = type_code(x.dtype), type_code(y.dtype), type_code(plan.dtype)
    machine.call(abi.COVARIANCE, pack_indexing(plan.indexing, ids), how, types, x, y, result)
    return result
