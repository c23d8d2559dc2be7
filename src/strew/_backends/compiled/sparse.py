"""Callers of the kernels whose results are sparse arrays."""

from __future__ import annotations

from typing import Any

from ..._base.dtypes import BOOL, INT32, INT64, native
from ..._base.plans import FillEmptyRowsPlan
from .abi import FILL_EMPTY_ROWS, Machine, cast, constant, type_code


def fill_empty_rows(
    inputs: tuple[Any, Any], machine: Machine, plan: FillEmptyRowsPlan
) -> tuple[Any, Any, Any, Any]:
    """Allocate for the case that every row is empty, then trim to the count the kernel gives."""
    indices, values = inputs
    if indices.dtype.itemsize < 8 and native(indices.dtype) != INT32:
        indices = cast(machine, indices, INT64)
    rows = plan.dense_shape[0]
    out_indices = machine.empty((plan.entries + rows, plan.rank), INT64)
    out_values = machine.empty((plan.entries + rows,), plan.dtype)
    empty = machine.empty((rows,), BOOL)
    reverse_map = machine.empty((plan.entries,), INT64)
    count = machine.call(
        FILL_EMPTY_ROWS,
        type_code(indices.dtype),
        plan.dtype.itemsize,
        plan.entries,
        plan.rank,
        rows,
        constant(plan.default),
        indices,
        values,
        out_indices,
        out_values,
        empty,
        reverse_map,
    )
    return machine.head(out_indices, count), machine.head(out_values, count), empty, reverse_map
