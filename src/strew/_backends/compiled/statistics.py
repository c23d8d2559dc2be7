"""Callers of the kernels for segment statistics and softmax."""

from __future__ import annotations

import struct
from math import prod
from typing import Any

from ..._base.dtypes import identity
from ..._base.plans import Reduction, SoftmaxPlan, StatisticPlan
from . import abi
from .abi import Machine, cast, constant, pack, pack_indexing, type_code
from .scatter import FRESH, pack_reduction

# `Statistic` in csrc/kernels/statistics.cpp.
_STATISTICS = (
    *("sum", "mean", "prod", "min", "max", "first", "last"),
    *("count", "argmin", "argmax", "var", "std", "logsumexp"),
)
EXP_OF_DIFFERENCE, DIFFERENCE, QUOTIENT = range(3)


def segment_statistic(inputs: tuple[Any, Any], machine: Machine, plan: StatisticPlan) -> Any:
    types = map(type_code, (plan.source, plan.cast, plan.compute, plan.dtype))
    request = pack(
        plan.width, plan.indexing.group, _STATISTICS.index(plan.name), *types, plan.skip_nan
    )
    request += struct.pack("d", plan.ddof) + constant(plan.default)
    result = machine.empty(plan.shape, plan.dtype)
    indexing = pack_indexing(plan.indexing)
    machine.call(abi.SEGMENT_STATISTIC, indexing, inputs[0], request, inputs[1], result)
    return result


def segment_softmax(inputs: tuple[Any, Any], machine: Machine, plan: SoftmaxPlan) -> Any:
    """Two scatters, for the maxima and the sums, with an element-wise step after each."""
    ids, dtype = inputs[0], plan.compute
    indexing, code = pack_indexing(plan.indexing), type_code(dtype)
    data, result = cast(machine, inputs[1], dtype), machine.empty(plan.shape, dtype)

    def reduce(name: str, values: Any) -> Any:
        start = identity(name, dtype)
        reduction = pack_reduction(Reduction(name, dtype, dtype, dtype, dtype, start, start, False))
        table = machine.empty((plan.indexing.cells, plan.width), dtype)
        machine.call(
            abi.SCATTER, indexing, ids, plan.width, False, reduction, values, table, False, FRESH
        )
        return table

    def apply(step: int, values: Any, table: Any) -> None:
        arrays = values, table, result
        machine.call(abi.MAP_WITH_SEGMENTS, indexing, ids, step, code, plan.width, *arrays)

    maxima = reduce("max", data)
    if 0 not in plan.shape:
        apply(EXP_OF_DIFFERENCE, data, maxima)
        sums = reduce("long sum", result)
        if plan.log:
            machine.call(abi.LOG_OF_SUMS, code, prod(sums.shape), sums)
            apply(DIFFERENCE, data, maxima)
        apply(DIFFERENCE if plan.log else QUOTIENT, result, sums)
    return cast(machine, result, plan.dtype)
