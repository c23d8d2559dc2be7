"""Callers of csrc/kernels/gradients.cpp. `reference/gradients.py` says what each gives."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from ..._base.indexing import Indexing
from ..._base.plans import GatherDotPlan
from . import abi
from .abi import Machine, Words, pack_indexing, type_code


def _entries(left: Any, left_rows: Any, right: Any, right_rows: Any) -> Words:
    """What the C++ `Entries` reads."""
    count = (right_rows if left_rows is None else left_rows).shape[0]
    words: Words = type_code(left.dtype), count, prod(left.shape[1:])
    for size, rows in (left.shape[0], left_rows), (right.shape[0], right_rows):
        words += size, rows is not None
        if rows is not None:
            rule = Indexing.of(rows, dims=(size,), group=count, mode="drop", bound="")
            words += pack_indexing(rule, rows)
    return words


def gather_dot(inputs: tuple[Any, ...], machine: Machine, plan: GatherDotPlan) -> Any:
    a_rows, a, b_rows, b = inputs
    sizes = type_code(plan.compute), plan.indexing.count, plan.heads * plan.width
    left = plan.indexing.cells, True, pack_indexing(plan.indexing, a_rows)
    right = plan.other.cells, True, pack_indexing(plan.other, b_rows)
    tables = abi.cast(machine, a, plan.compute), abi.cast(machine, b, plan.compute)
    result = machine.empty(plan.shape, plan.compute)
    machine.call(abi.ROW_DOTS, sizes, left, right, plan.heads, tables, result)
    return abi.cast(machine, result, plan.dtype)


def declines_dots(plan: GatherDotPlan) -> str | None:
    return "dot products of complex numbers are NumPy's" if plan.dtype.kind == "c" else None


def count_winners(
    machine: Machine, left_rows: Any, right: Any, right_rows: Any, count: int, largest: bool
) -> tuple[Any, Any]:
    best = machine.empty((count, *right.shape[1:]), right.dtype)
    ties = machine.empty(best.shape, np.dtype(f"i{right.dtype.itemsize}"))
    entries = _entries(best, left_rows, right, right_rows)
    machine.call(abi.COUNT_WINNERS, entries, largest, right, best, ties)
    return best, ties


def sum_matches(
    machine: Machine, left: Any, left_rows: Any, right: Any, right_rows: Any, values: Any
) -> Any:
    result = machine.empty(left.shape, left.dtype)
    entries = _entries(left, left_rows, right, right_rows)
    machine.call(abi.SUM_MATCHES, entries, left, right, values, result)
    return result
