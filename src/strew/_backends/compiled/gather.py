"""Callers of the kernels that only copy rows: the gather, and those of ragged arrays."""

from __future__ import annotations

from typing import Any

from ..._base.plans import GatherPlan, MultiHotPlan, Plan, RaggedRowsPlan
from . import abi
from .abi import Machine, constant, pack_indexing, type_code


def gather(inputs: tuple[Any, Any], machine: Machine, plan: GatherPlan, out: Any = None) -> Any:
    rows = plan.width, plan.dtype.itemsize, constant(plan.default)
    result = machine.empty(plan.shape, plan.dtype) if out is None else out
    source = machine.rows(inputs[1], plan.indexing.cells, plan.width)
    indexing = pack_indexing(plan.indexing, inputs[0])
    machine.call(abi.GATHER, indexing, rows, source, result, out is not None)
    return result


def ragged_to_dense(inputs: tuple[Any, Any, Any], machine: Machine, plan: RaggedRowsPlan) -> Any:
    result = machine.empty(plan.shape, plan.dtype)
    sizes = inputs[1].shape[0], plan.length, inputs[0].shape[0], plan.width, plan.dtype.itemsize
    machine.call(abi.RAGGED_TO_DENSE, *sizes, constant(plan.default), *inputs, result)
    return result


def ragged_gather(inputs: tuple[Any, Any, Any], machine: Machine, plan: RaggedRowsPlan) -> Any:
    result = machine.empty(plan.shape, plan.dtype)
    sizes = inputs[1].shape[0], plan.width * plan.dtype.itemsize
    machine.call(abi.RAGGED_GATHER, *sizes, *inputs, result)
    return result


def ragged_range(inputs: tuple[Any, Any, Any], machine: Machine, plan: Plan) -> Any:
    result = machine.empty(plan.shape, plan.dtype)
    machine.call(abi.RAGGED_RANGE, inputs[0].shape[0], type_code(plan.dtype), *inputs, result)
    return result


def multi_hot(inputs: tuple[Any, Any], machine: Machine, plan: MultiHotPlan) -> Any:
    result = machine.empty(plan.shape, plan.dtype)
    rows = plan.shape[0], plan.dtype.itemsize, constant(plan.on)
    machine.call(abi.MULTI_HOT, pack_indexing(plan.indexing, inputs[0]), rows, inputs[1], result)
    return result
