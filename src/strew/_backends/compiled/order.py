"""Callers of the kernels that scan and sort within segments."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import INT64
from ..._base.order_plans import SORT_GOALS, ScanPlan, SegmentSortPlan
from ..._base.plans import UniquePlan
from . import abi
from .abi import REDUCE, Machine, constant, pack_indexing, type_code
from .factorize import unique


def segment_scan(inputs: tuple[Any, ...], machine: Machine, plan: ScanPlan) -> Any:
    ids, data, mask = (*inputs, None)[:3]
    source = type_code(plan.source), type_code(plan.dtype), plan.source.kind in "mM"
    flags = plan.exclusive, plan.reverse, plan.skip_nan
    options = flags, abi.real(plan.decay), constant(plan.nothing), constant(plan.dropped)
    how = pack_indexing(plan.indexing, ids), plan.width, REDUCE[plan.name], source, options
    result = machine.empty(plan.shape, plan.dtype)
    machine.call(abi.SEGMENT_SCAN, how, data, mask, result)
    return result


def declines_sorting(plan: SegmentSortPlan) -> str | None:
    """Strings can be told apart, but not ordered."""
    if dtypes.is_string(plan.source) and plan.goal in ("order", "top"):
        return "strings are sorted by NumPy"
    return "strings with nulls are handled by NumPy" if hasattr(plan.source, "na_object") else None


def segment_sort(inputs: tuple[Any, ...], machine: Machine, plan: SegmentSortPlan) -> Any:
    ids, data, mask = (*inputs, None, None)[:3]
    source = plan.source
    if dtypes.is_string(source):
        data, source = _codes(data, machine, plan), INT64
    keys = type_code(source), source.kind in "mM", plan.descending, plan.skip_nan
    fractions = machine.upload(np.array(plan.fractions)) if plan.fractions else None
    wanted = (
        plan.k or len(plan.fractions),
        abi.real(plan.q),
        type_code(plan.dtype),
        constant(plan.default),
    )
    how = pack_indexing(plan.indexing, ids), plan.width, SORT_GOALS.index(plan.goal), keys, wanted
    codes = _codes(data, machine, plan) if plan.source.kind == "c" else None
    result = machine.empty(plan.shape, plan.dtype)
    splits = machine.empty((plan.indexing.cells + 1,), INT64) if plan.goal == "order" else None
    kept = machine.call(abi.SEGMENT_SORT, how, data, mask, codes, result, splits, fractions)
    if splits is None:
        return result
    return machine.head(result, kept) if plan.indexing.mode == "drop" else result, splits


def _codes(data: Any, machine: Machine, plan: SegmentSortPlan) -> Any:
    """Integers that are equal where the data's strings or complex numbers are."""
    size = prod(data.shape)
    layout = {"outer": 1, "length": size, "inner": 1}
    numbering = UniquePlan(
        kernel="Unique", op=plan.op, shape=(size,), dtype=plan.source, counts=False, **layout
    )
    return unique((data,), machine, numbering)[0]
