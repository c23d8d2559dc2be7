"""Callers of the kernels for segment statistics and softmax."""

from __future__ import annotations

import struct
from math import prod
from typing import Any

from ..._base.plans import SoftmaxPlan, StatisticPlan
from ..._base.reductions import identity
from . import abi
from .abi import REDUCE, Machine, cast, constant, pack_indexing, type_code
from .scatter import FRESH

EXP_OF_DIFFERENCE, DIFFERENCE, QUOTIENT = range(3)


def segment_statistic(inputs: tuple[Any, Any], machine: Machine, plan: StatisticPlan) -> Any:
    types = tuple(map(type_code, (plan.source, plan.cast, plan.compute, plan.dtype)))
    options = plan.skip_nan, struct.unpack("q", struct.pack("d", plan.ddof)), constant(plan.default)
    how = pack_indexing(plan.indexing, inputs[0]), plan.width, REDUCE[plan.name], types, options
    result = machine.empty(plan.shape, plan.dtype)
    machine.call(abi.SEGMENT_STATISTIC, how, inputs[1], result)
    return result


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
