"""Callers of the kernels that look at an entry's neighbours in its segment."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import BOOL, FLOAT32, FLOAT64, INT64, Array
from ..._base.errors import Fault, Problem
from ..._base.indexing import Indexing
from ..._base.order_plans import TIES, RankPlan, RollingPlan, SegmentSortPlan, ShiftPlan
from . import abi
from .abi import REDUCE, Machine, Words, cast, constant, pack_indexing, type_code
from .order import segment_sort


def declines_ranks(plan: RankPlan | RollingPlan) -> str | None:
    if plan.indexing.dims[0] > 4 * plan.indexing.group + 1024:
        return "the segments are far more than the entries"
    return "strings are sorted by NumPy" if dtypes.is_string(plan.source) else None


def declines_rolling(plan: RollingPlan) -> str | None:
    if 0 in plan.shape:
        return "there is nothing to roll, but `by` is still to be checked"
    return declines_ranks(plan) or (
        None if plan.dtype in (FLOAT32, FLOAT64) else "it is not of floats"
    )


def _walk(
    machine: Machine,
    plan: RankPlan | RollingPlan,
    inputs: tuple[Any, ...],
    descending: bool = False,
) -> Words:
    """The C++ `Walk` without its values. A second input decides the order."""
    rule = replace(plan.indexing, repeat=1)
    sort = SegmentSortPlan(
        kernel="SegmentSort",
        op=plan.op,
        shape=(rule.group,),
        dtype=INT64,
        indexing=rule,
        goal="order",
        source=plan.source if inputs[1:] else BOOL,
        default=dtypes.zero(INT64),
        descending=descending,
    )
    order, splits = segment_sort(inputs, machine, sort)
    return rule.cells, rule.group, order, splits


def _result(machine: Machine, plan: RankPlan | RollingPlan, blank: Array) -> Any:
    """It holds `blank` if entries may be dropped: a scatter of nothing fills it."""
    result = machine.empty(plan.shape, plan.dtype)
    if plan.indexing.mode == "drop":
        none = Indexing(shape=(0,), dtype=INT64, dims=(prod(plan.shape),), group=0, bound="")
        overwrite = REDUCE["last"], (type_code(plan.dtype),) * 4, constant(blank) * 2
        machine.call(
            abi.SCATTER,
            pack_indexing(none, result),
            1,
            False,
            overwrite,
            result,
            result,
            False,
            abi.FRESH,
        )
    return result


def segment_rank(inputs: tuple[Any, Any], machine: Machine, plan: RankPlan) -> Any:
    walk = _walk(machine, plan, inputs, plan.descending)
    values = inputs[1]
    if plan.source.itemsize < 8 and plan.source != FLOAT32:
        values = cast(machine, values, FLOAT64)
    result = _result(machine, plan, np.array(np.nan))
    options = plan.source.kind in "mM", TIES.index(plan.ties)
    machine.call(abi.RANKS, walk, type_code(values.dtype), values, options, result)
    return result


def segment_rolling(inputs: tuple[Any, ...], machine: Machine, plan: RollingPlan) -> Any:
    walk, by = _walk(machine, plan, inputs[:1]), inputs[2] if inputs[2:] else None
    values = type_code(plan.dtype), cast(machine, inputs[1], plan.dtype)
    is_real = by is not None and by.dtype.kind == "f"
    window = abi.real(plan.window) if is_real else plan.window
    options = REDUCE[plan.name], window, plan.min_count, plan.skip_nan, abi.real(plan.ddof)
    result, layout = _result(machine, plan, plan.default), (plan.indexing.repeat, plan.width)
    try:
        machine.call(
            abi.ROLLING,
            walk,
            values,
            layout,
            options,
            abi.real(plan.default.item()),
            is_real,
            by,
            result,
        )
    except Fault as fault:
        if fault.problem is not Problem.UNSURE:
            raise
        return ()  # `by` is out of order, which the composite puts into words.
    return result


def declines_shifting(plan: ShiftPlan) -> str | None:
    if (plan.indexing.cells + 1) * plan.periods > min(4 * plan.indexing.count + 1024, 2**31):
        return "the rows to remember are far more than the entries"
    return "strings are handled by NumPy" if dtypes.is_string(plan.source) else None


def segment_shift(inputs: tuple[Any, Any], machine: Machine, plan: ShiftPlan) -> Any:
    result = machine.empty(plan.shape, plan.dtype)
    how = plan.width, plan.dtype.itemsize, plan.periods, plan.reverse, constant(plan.nothing)
    machine.call(abi.SHIFT, pack_indexing(plan.indexing, inputs[0]), how, inputs[1], result)
    return result
