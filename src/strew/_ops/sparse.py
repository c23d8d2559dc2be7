"""Ops that make sparse arrays: `sparse_reshape`, `sparse_coalesce` and `dense_to_sparse`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import INT64, Array, DType, Shape
from .._base.errors import Fault, Problem
from .._base.indexing import Indexing
from .._base.plans import DefaultPlan, IndexedPlan, ListedPlan, ReindexPlan, ScatterPlan
from .._engine.dispatch import Call, run
from .arrays import as_array, as_indices
from .containers import Sparse, SparseIndices
from .entry import public
from .options import as_shape, check_indices, count_elements, freeze, scalar
from .reductions import plan_reduction
from .reshape import infer_shape
from .scatter import count_entries


@public
def sparse_reshape(
    indices: Any, shape: Any, new_shape: Any, *, backend: str | None = None
) -> SparseIndices[Any]:
    """The coordinates that a sparse array's entries have after a reshape, and the new shape.

    One size of `new_shape` may be -1. The array may have up to 2^63 - 1 elements.

    >>> indices, shape = strew.sparse_reshape([[1, 2]], (2, 3), (3, -1))
    >>> indices.tolist(), shape
    ([[2, 1]], (3, 2))
    """
    op = "sparse_reshape"
    indices, shape = as_indices(op, "indices", indices), as_shape(op, shape)
    indexing = _index_entries(op, indices.shape, indices.dtype, shape)
    new = infer_shape(op, "new_shape", shape, as_shape(op, new_shape, "new_shape"))
    if max(prod(shape), *new, 0) >= 2**63:
        raise ValueError(f"{op}: {shape} to {new} needs positions that int64 cannot count.")
    size = (indexing.count, len(new))
    plan = ReindexPlan("SparseReshape", op, size, INT64, 8 * prod(size), None, indexing, new)
    return SparseIndices(run(plan, backend, None, indices), new)


@public
def sparse_coalesce(
    indices: Any, values: Any, shape: Any, *, reduce: str = "sum", backend: str | None = None
) -> Sparse[Any]:
    """Sort entries into row-major order, and combine those that share an index.

    `reduce` is one of `scatter_nd`'s, or "raise" to refuse a repeated index. Zeros are kept.
    Memory follows the number of entries, so the shape may be of any size.

    >>> sparse = strew.sparse_coalesce([[1, 0], [0, 1], [1, 0]], [1, 2, 3], (2, 2))
    >>> sparse.indices.tolist(), sparse.values.tolist()
    ([[0, 1], [1, 0]], [2, 4])
    """
    op = "sparse_coalesce"
    indices, values = as_indices(op, "indices", indices), as_array(op, "values", values)
    shape = as_shape(op, shape)
    sort = plan_sort(op, indices.shape, indices.dtype, shape)
    count = check_entries(op, indices.shape, values.shape or (sort.indexing.count,), shape)
    reduction = plan_reduction(op, "values", values.dtype, reduce, None, None, ("raise",))
    with Call(op, backend, indices, values) as call:
        distinct, order, ranks = call.kernel(sort, indices)
        cells, dtype = distinct.shape[0], reduction.result
        if reduce == "raise" and cells < count:
            raise sort.explain(_first_repeat(order.host(), ranks.host()))
        head = op, (cells,), dtype, cells * dtype.itemsize, None, _trusted(count, cells), 1
        if values.shape:
            plan = ListedPlan(
                "SparseSegmentReduce", *head, False, reduction, _trusted(count, count), 0
            )
            combined = call.kernel(plan, ranks, values, order)
        else:
            combined = call.kernel(ScatterPlan("ScatterNd", *head, True, reduction), ranks, values)
        return Sparse(call.result(distinct), call.result(combined), shape)


@public
def dense_to_sparse(
    x: Any, default_value: Any = None, *, backend: str | None = None
) -> Sparse[Any]:
    """The elements of `x` that differ from `default_value`, in row-major order.

    None is zero. -0.0 equals 0, and a NaN default matches every NaN.

    >>> sparse = strew.dense_to_sparse([[0, 7], [0, 0]])
    >>> sparse.indices.tolist(), sparse.values.tolist(), sparse.shape
    ([[0, 1]], [7], (2, 2))
    """
    op = "dense_to_sparse"
    x = as_array(op, "x", x)
    dtype = dtypes.value_dtype(op, "x", x.dtype)
    default = scalar(op, "default_value", freeze(op, "default_value", default_value), dtype)
    # The size of the result is known only to the kernel, which checks it.
    plan = DefaultPlan("DenseToSparse", op, x.shape, dtype, 0, None, default)
    indices, values = run(plan, backend, None, x)
    return Sparse(indices, values, x.shape)


def check_entries(op: str, indices: Shape, values: Shape, shape: Shape) -> int:
    """The number of entries, each of which has one index and one value."""
    count = count_entries(op, indices, shape)
    if values != (count,):
        raise ValueError(
            f"{op}: values has shape {values}, but indices of shape {indices} need {(count,)}."
        )
    return count


def _index_entries(op: str, indices: Shape, dtype: DType, shape: Shape) -> Indexing:
    """For kernels that check coordinates but make no cell ids, so `cells` is left at 0."""
    check_indices(op, "indices", dtype)
    count_elements(op, shape)
    if len(shape) > 64 or max(shape, default=0) >= 2**63:
        raise ValueError(f"{op}: shape {shape} may have up to 64 axes, each below 2^63.")
    count = count_entries(op, indices, shape)
    return Indexing("indices", indices, dtype, "raise", shape, count, 0, count, shape)


def plan_sort(op: str, indices: Shape, dtype: DType, shape: Shape) -> IndexedPlan:
    indexing = _index_entries(op, indices, dtype, shape)
    size = (indexing.count, len(shape))
    return IndexedPlan("SortIndices", op, size, INT64, 8 * size[0] * (size[1] + 2), None, indexing)


def _trusted(count: int, cells: int) -> Indexing:
    """Indices that an earlier kernel made."""
    return Indexing("indices", (count,), INT64, "raise", (cells,), count, cells, count, (cells,))


def _first_repeat(order: Array, ranks: Array) -> Fault:
    repeats = np.flatnonzero(ranks[1:] == ranks[:-1]) + 1
    first = repeats[order[repeats].argmin()]
    return Fault(Problem.REPEATED_INDEX, int(order[first]), int(order[first - 1]))
