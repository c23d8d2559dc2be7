"""Callers of the kernels whose results are sparse arrays."""

from __future__ import annotations

from math import prod
from typing import Any

from ..._base.dtypes import BOOL, INT32, INT64
from ..._base.limits import require_memory
from ..._base.plans import DenseToSparsePlan, FillEmptyRowsPlan, IndexedPlan, SparseReshapePlan
from .abi import (
    DENSE_TO_SPARSE,
    FILL_EMPTY_ROWS,
    SORT_INDICES,
    SPARSE_RESHAPE,
    SUM_ROWS,
    WRITE_ROWS,
    Machine,
    constant,
    pack_indexing,
    plain_indices,
    type_code,
)


def fill_empty_rows(
    inputs: tuple[Any, Any], machine: Machine, plan: FillEmptyRowsPlan
) -> tuple[Any, Any, Any, Any]:
    """Allocate for the case that every row is empty, then trim to the count the kernel gives."""
    indices, values = inputs
    indices = plain_indices(machine, indices)
    rows = plan.dense_shape[0]
    out_indices = machine.empty((plan.entries + rows, plan.rank), INT64)
    out_values = machine.empty((plan.entries + rows,), plan.dtype)
    empty = machine.empty((rows,), BOOL)
    reverse_map = machine.empty((plan.entries,), INT64)
    sizes = type_code(indices.dtype), plan.dtype.itemsize, plan.entries, plan.rank, rows
    outputs = out_indices, out_values, empty, reverse_map
    count = machine.call(FILL_EMPTY_ROWS, sizes, constant(plan.default), indices, values, outputs)
    return machine.head(out_indices, count), machine.head(out_values, count), empty, reverse_map


def sort_indices(inputs: tuple[Any], machine: Machine, plan: IndexedPlan) -> tuple[Any, Any, Any]:
    coordinates = pack_indexing(plan.indexing, plain_indices(machine, inputs[0]))
    distinct = machine.empty(plan.shape, INT64)
    order, ranks = (machine.empty(plan.shape[:1], INT64) for _ in range(2))
    count = machine.call(SORT_INDICES, coordinates, distinct, order, ranks)
    return machine.head(distinct, count), order, ranks


def coalesce(inputs: tuple[Any, Any], machine: Machine, plan: IndexedPlan) -> tuple[Any, ...]:
    """Sum into a store with room for the worst case, then write a result of the exact size."""
    coordinates = pack_indexing(plan.indexing, plain_indices(machine, inputs[0]))
    count, rows = plan.indexing.count, plan.indexing.dims[0]
    room = count + count // 3 + 1024  # See `Store` in csrc/kernels/assemble.cpp.
    runs, columns = machine.empty((rows, 2), INT32), machine.empty((room,), INT32)
    store = rows, runs, columns, machine.empty((room,), plan.dtype)
    size = machine.call(SUM_ROWS, coordinates, type_code(plan.dtype), inputs[1], store)
    if size == 0:
        return ()
    indices, values = machine.empty((size, 2), INT64), machine.empty((size,), plan.dtype)
    machine.call(WRITE_ROWS, store, size, plan.dtype.itemsize, indices, values)
    return indices, values


def declines_coalescing(plan: IndexedPlan) -> str | None:
    count, dims = plan.indexing.count, plan.indexing.dims
    if plan.dtype.kind not in "iufc" or plan.dtype.itemsize < 4:
        return "it sums numbers of at least 32 bits"
    if len(dims) != 2 or not 0 < count < 2**31 or not all(0 < 3 * size <= count for size in dims):
        return "it takes a matrix with several entries for each row, and for each column"
    return None


def sparse_reshape(inputs: tuple[Any], machine: Machine, plan: SparseReshapePlan) -> Any:
    coordinates = pack_indexing(plan.indexing, plain_indices(machine, inputs[0]))
    result = machine.empty(plan.shape, INT64)
    machine.call(SPARSE_RESHAPE, coordinates, len(plan.new_shape), plan.new_shape, result)
    return result


def dense_to_sparse(
    inputs: tuple[Any], machine: Machine, plan: DenseToSparsePlan
) -> tuple[Any, Any]:
    """Count, then write. Allocating for the worst case would take many times the input's size."""
    size, rank = prod(plan.shape), len(plan.shape)
    chunks = min(size // 256 + 1, 128)
    firsts = machine.empty((chunks + 1,), INT64)
    layout = DENSE_TO_SPARSE, type_code(plan.dtype), size, rank, plan.shape
    request = layout, constant(plan.default), inputs[0], chunks, firsts
    count = machine.call(*request, None, None)
    require_memory(plan.op, count * (8 * rank + plan.dtype.itemsize))
    indices, values = machine.empty((count, rank), INT64), machine.empty((count,), plan.dtype)
    machine.call(*request, indices, values)
    return indices, values
