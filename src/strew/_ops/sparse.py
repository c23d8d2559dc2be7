"""Ops that make sparse arrays: `sparse_reshape`, `sparse_coalesce` and `dense_to_sparse`."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import Any, Generic, NamedTuple, TypeVar

from .._arguments import pairing, specs
from .._arguments.roles import Dims, Indices, Scalar, SparseReduce, Values
from .._arguments.specs import Spec, Unknown
from .._base import dtypes
from .._base.dtypes import INT64
from .._base.indexing import Indexing
from .._base.pickling import pickled
from .._base.plans import (
    DenseToSparsePlan,
    EmbeddingBagPlan,
    ScatterPlan,
    SparseReshapePlan,
    plan_sort,
)
from .._base.reductions import plan_reduction
from .._base.scalars import scalar
from .._base.shapes import count_entries, infer_shape
from .._declare import primitive
from .._engine.runner import Runner
from .containers import Sparse

Kind = TypeVar("Kind")

_WORTH_FUSING = 256  # Fewer entries are sorted before a second way could be tried.


class SparseIndices(NamedTuple, Generic[Kind]):
    """The result of `sparse_reshape`."""

    indices: Kind
    shape: tuple[int, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return sparse_indices_v1, tuple(self)


@pickled
def sparse_indices_v1(indices: Any, shape: tuple[int, ...]) -> SparseIndices[Any]:
    return SparseIndices(indices, shape)


def _infer_sparse_reshape(a: specs.Given) -> Any:
    new = specs.shape_of(a.new_shape)
    known = prod(size for size in new if not specs.is_free(size))
    new = tuple(prod(specs.shape_of(a.shape)) // known if specs.is_free(n) else n for n in new)
    return Spec((a.indices.shape[0] if a.indices.ndim else 1, len(new))), new


@primitive("SparseReshape", differentiable=False, needs_values=True, infer=_infer_sparse_reshape)
def sparse_reshape(
    call: Runner, indices: Indices, shape: Dims, new_shape: Dims
) -> SparseIndices[Any]:
    """The coordinates that a sparse array's entries have after a reshape, and the new shape.

    Returns the named tuple `(indices, shape)`.

    Args:
        indices: Integers of shape [N, rank].
        shape: The dense shape, of up to 2^63 - 1 elements.
        new_shape: One of its sizes may be -1, to be inferred.
        backend: The backend to run on.

    >>> indices, shape = strew.sparse_reshape([[1, 2]], (2, 3), (3, -1))
    >>> indices.tolist(), shape
    ([[2, 1]], (3, 2))
    """
    op, indexing = call.op, Indexing.of_entries(call.op, indices, shape)
    new = infer_shape(op, "new_shape", shape, new_shape)
    if any(size >= 2**63 for size in (prod(shape), *new)):
        raise ValueError(f"{op}: {shape} to {new} needs positions that int64 cannot count.")
    size = (indexing.count, len(new))
    plan = SparseReshapePlan(
        kernel="SparseReshape", op=op, shape=size, dtype=INT64, indexing=indexing, new_shape=new
    )
    return SparseIndices(call.finish(plan, indices), new)


def _infer_sparse_coalesce(a: specs.Given) -> Any:
    return specs.entries(Unknown(), a.values.reduced(a.reduce, ()), specs.shape_of(a.shape))


@primitive(pairs=pairing.by_row, moves=("values",), infer=_infer_sparse_coalesce)
def sparse_coalesce(
    call: Runner, indices: Indices, values: Values, shape: Dims, *, reduce: SparseReduce = "sum"
) -> Sparse[Any]:
    """Sort entries into row-major order, and combine those that share an index.

    Zeros are kept. Memory follows the number of entries, so the shape may be of any size.

    Args:
        indices: Integers of shape [N, rank].
        values: Shape [N], or one value for every index.
        shape: The dense shape.
        reduce: One of `scatter_nd`'s, or "raise" to refuse a repeated index.
        backend: The backend to run on.

    >>> sparse = strew.sparse_coalesce([[1, 0], [0, 1], [1, 0]], [1, 2, 3], (2, 2))
    >>> sparse.indices.tolist(), sparse.values.tolist()
    ([[0, 1], [1, 0]], [2, 4])
    """
    op, sort = call.op, plan_sort(call.op, indices, shape)
    count = count_entries(op, indices.shape, shape, values.shape or None)
    reduction = plan_reduction(op, "values", values.dtype, reduce)
    adds_as_given = (
        reduce == "sum" and reduction.source == reduction.accumulator == reduction.result
    )
    if adds_as_given and values.shape and count >= _WORTH_FUSING:
        whole = replace(sort, kernel="SparseCoalesce", dtype=reduction.result)
        if summed := call.fused(whole, indices, values):
            return Sparse(summed[0], summed[1], shape)
    distinct, order, ranks = call.kernel(sort, indices)
    cells = distinct.shape[0]
    if reduce == "raise" and cells < count:
        raise sort.repeated_index(*call.helper("FirstRepeat", order, ranks))

    def within(size: int) -> Indexing:
        return Indexing.of(ranks, dims=(size,), group=count, bound=(size,))

    fields: dict[str, Any] = {"op": op, "shape": (cells,), "dtype": reduction.result, "width": 1}
    fields |= {"indexing": within(cells), "reduction": reduction}
    if values.shape:
        plan = EmbeddingBagPlan(kernel="SparseSegmentReduce", **fields, source=within(count))
        return Sparse(distinct, call.kernel(plan, ranks, values, order), shape)
    scatter = ScatterPlan(kernel="ScatterNd", **fields, scalar=True)
    return Sparse(distinct, call.kernel(scatter, ranks, values), shape)


@primitive(
    "DenseToSparse", needs_values=True, infer=lambda a: specs.entries(Unknown(), a.x, a.x.shape)
)
def dense_to_sparse(call: Runner, x: Values, default_value: Scalar = None) -> Sparse[Any]:
    """The elements of `x` that differ from `default_value`, in row-major order.

    Args:
        x: The dense array.
        default_value: The value to leave out. None is zero. -0.0 equals 0, and a NaN default
            matches every NaN.
        backend: The backend to run on.

    >>> sparse = strew.dense_to_sparse([[0, 7], [0, 0]])
    >>> sparse.indices.tolist(), sparse.values.tolist(), sparse.shape
    ([[0, 1]], [7], (2, 2))
    """
    op, dtype = call.op, dtypes.value_dtype(call.op, "x", x.dtype)
    default = scalar(op, "default_value", default_value, dtype)
    plan = DenseToSparsePlan(
        kernel="DenseToSparse", op=op, shape=x.shape, dtype=dtype, nbytes=0, default=default
    )
    indices, values = call.finish(plan, x)
    return Sparse(indices, values, x.shape)
