"""Scatters that build a dense array: `scatter_nd` and `sparse_to_dense`."""

from __future__ import annotations

from math import prod
from typing import Any

from numpy import ndarray

from .._base.dtypes import DType, Shape
from .._base.indexing import Indexing
from .._base.plans import Reduction, ScatterPlan
from .._engine.dispatch import run
from .arrays import as_indices, as_values, check_values
from .entry import public
from .options import SKIP_ADVICE, as_shape, cached, check_indices, freeze, result_bytes
from .reductions import plan_reduction


@public
def scatter_nd(
    indices: Any,
    updates: Any,
    shape: Any,
    *,
    reduce: str = "sum",
    default_value: Any = None,
    mode: str = "raise",
    dtype: Any = None,
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """Build an array of `shape` by combining `updates` at `indices`, in input order.

    Args:
        indices: Integers of shape [..., K], each a position in the first K axes of `shape`.
            1-D indices [N] mean [N, 1].
        updates: Values of shape [..., *shape[K:]], or one value for every index.
        shape: The shape of the result.
        reduce: "sum", "mean", "prod", "min", "max", "first" or "last".
        default_value: What a cell that no update reaches holds. None is zero, or one for "prod".
        mode: What an index out of range does: "raise", "drop", "wrap" or "clip".
        dtype: Cast the updates to this before combining. A value that does not fit is an error.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.scatter_nd([2, 0, 2], [1.0, 5.0, 3.0], (4,))
    array([5., 0., 4., 0.])
    >>> strew.scatter_nd([[0, 1], [0, 1]], [3, 7], (2, 2), reduce="max", default_value=-1)
    array([[-1,  7],
           [-1, -1]])
    """
    op = "scatter_nd"
    plain = type(indices) is ndarray and type(updates) is ndarray and not updates.dtype.hasobject
    if not plain or dtype is not None:
        indices = as_indices(op, "indices", indices, mode)
        updates = as_values(op, "updates", updates, dtype)
    if default_value is not None:
        default_value = freeze(op, "default_value", default_value)
    plan = _plan_scatter_nd(
        indices.shape,
        indices.dtype,
        updates.shape,
        plan_reduction(op, "updates", updates.dtype, reduce, dtype, default_value),
        as_shape(op, shape),
        mode,
    )
    if dtype is not None and plan.reduction.checks_cast:
        check_values(op, "updates", updates, plan.reduction.cast)
    return run(plan, backend, out, indices, updates)


@public
def sparse_to_dense(
    indices: Any,
    values: Any,
    shape: Any,
    default_value: Any = None,
    *,
    reduce: str = "last",
    mode: str = "raise",
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """Write sparse entries into a dense array that is `default_value` elsewhere.

    Args:
        indices: Integers of shape [N, rank], in any order. For a 1-D result, [N] or a scalar too.
        values: Shape [N], or one value for every index.
        shape: The shape of the result.
        default_value: What a cell with no entry holds. None is zero, or one for "prod".
        reduce: What a repeated index does. As in `scatter_nd`, or "raise" for a `ValueError`.
        mode: What an index out of range does: "raise", "drop", "wrap" or "clip".
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.sparse_to_dense([[0, 1], [1, 0]], ["a", "b"], (2, 2), "none")
    array([['none', 'a'],
           ['b', 'none']], dtype='<U4')
    """
    op = "sparse_to_dense"
    if type(indices) is not ndarray or type(values) is not ndarray or values.dtype.hasobject:
        indices = as_indices(op, "indices", indices, mode)
        values = as_values(op, "values", values, None)
    if default_value is not None:
        default_value = freeze(op, "default_value", default_value)
    plan = _plan_sparse_to_dense(
        indices.shape,
        indices.dtype,
        values.shape,
        plan_reduction(op, "values", values.dtype, reduce, None, default_value, ("raise",)),
        as_shape(op, shape),
        mode,
    )
    return run(plan, backend, out, indices, values)


@cached
def _plan_scatter_nd(
    indices: Shape,
    index_dtype: DType,
    updates: Shape,
    reduction: Reduction,
    shape: Shape,
    mode: str,
) -> ScatterPlan:
    op = "scatter_nd"
    lead, depth = split_indices(op, indices, updates, shape)
    return plan_scatter(
        "ScatterNd",
        op,
        indices,
        index_dtype,
        lead,
        depth,
        "updates",
        updates,
        reduction,
        shape,
        mode,
    )


@cached
def _plan_sparse_to_dense(
    indices: Shape, index_dtype: DType, values: Shape, reduction: Reduction, shape: Shape, mode: str
) -> ScatterPlan:
    op = "sparse_to_dense"
    count = count_entries(op, indices, shape)
    return plan_scatter(
        "SparseToDense",
        op,
        indices,
        index_dtype,
        (count,),
        len(shape),
        "values",
        values,
        reduction,
        shape,
        mode,
    )


def split_indices(op: str, indices: Shape, updates: Shape, shape: Shape) -> tuple[Shape, int]:
    """Split the shape of scatter indices into the leading axes and the coordinates per index."""
    if len(indices) > 1:
        return indices[:-1], indices[-1]
    if not indices:
        raise ValueError(f"{op}: indices must have at least one axis, but is a scalar.")
    # An empty list says nothing of its depth, so the updates decide.
    empty = indices == (0,) and 0 < len(updates) <= len(shape)
    return indices, len(shape) - len(updates) + 1 if empty else 1


def count_entries(op: str, indices: Shape, shape: Shape) -> int:
    """The number of entries in the indices of a sparse array: a scalar, [N] or [N, rank]."""
    depth = indices[1] if len(indices) == 2 else 1
    if len(indices) > 2 or (depth != len(shape) and indices != (0,)):
        raise ValueError(
            f"{op}: indices has shape {indices}, but shape {shape} needs [N, {len(shape)}]."
        )
    return indices[0] if indices else 1


def plan_scatter(
    kernel: str,
    op: str,
    indices: Shape,
    index_dtype: DType,
    lead: Shape,
    depth: int,
    argument: str,
    updates: Shape,
    reduction: Reduction,
    shape: Shape,
    mode: str,
) -> ScatterPlan:
    """The shape calculation of every scatter by coordinates.

    `lead` is the shape of the list of indices, and `depth` the coordinates in each.
    """
    check_indices(op, "indices", index_dtype, mode)
    nbytes = result_bytes(op, shape, reduction.result)
    if depth > len(shape):
        raise ValueError(
            f"{op}: indices has {depth} coordinates each, but shape {shape} has {len(shape)} axes."
        )
    dims, piece = shape[:depth], shape[depth:]
    if updates and updates != lead + piece:
        raise ValueError(
            f"{op}: {argument} has shape {updates}, but indices of shape {indices} "
            f"into shape {shape} need {lead + piece} or a scalar."
        )
    count = prod(lead)
    indexing = Indexing(
        "indices", indices, index_dtype, mode, dims, count, prod(dims), count, shape, 0, SKIP_ADVICE
    )
    dtype = reduction.result
    return ScatterPlan(
        kernel, op, shape, dtype, nbytes, None, indexing, prod(piece), not updates, reduction
    )
