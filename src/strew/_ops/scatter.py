"""Scatters that build a dense array: `scatter_nd` and `sparse_to_dense`."""

from __future__ import annotations

from math import prod
from typing import Any

from .._arguments import pairing, specs
from .._arguments.roles import (
    CastValues,
    Dims,
    Indices,
    Mode,
    OptionalDType,
    Reduce,
    Scalar,
    SparseReduce,
    Values,
)
from .._base.dtypes import Shape
from .._base.indexing import Indexing, check_integers
from .._base.plans import ScatterPlan
from .._base.reductions import Reduction, plan_reduction
from .._base.shapes import count_entries, result_bytes
from .._declare import primitive
from .._engine.runner import Runner

SKIP_ADVICE = 'To skip such updates, pass mode="drop".'


@primitive(
    "ScatterNd",
    out=True,
    pairs=pairing.scatters,
    moves=("updates", "default_value"),
    any_chunks=True,
    infer=lambda a: a.updates.reduced(a.reduce, specs.shape_of(a.shape), a.dtype),
)
def scatter_nd(
    call: Runner,
    indices: Indices,
    updates: CastValues,
    shape: Dims,
    *,
    reduce: Reduce = "sum",
    default_value: Scalar = None,
    mode: Mode = "raise",
    dtype: OptionalDType = None,
) -> Any:
    """Build an array of `shape` by combining `updates` at `indices`, in input order.

    Args:
        indices: Integers of shape [..., K], each a position in the first K axes of `shape`.
            1-D indices [N] mean [N, 1].
        updates: Values of shape `[..., *shape[K:]]`, or one value for every index.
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
    op, updates = call.op, call.cast_unless_numbers("updates", updates, dtype)
    reduction = plan_reduction(op, "updates", updates.dtype, reduce, dtype, default_value)
    entries = split_indices(op, indices.shape, updates.shape, shape)
    fields = scatter_fields(op, indices, entries, "updates", updates.shape, shape, mode, reduction)
    plan = ScatterPlan(kernel="ScatterNd", **fields)
    call.check_cast("updates", updates, reduction.cast)
    return call.finish(plan, indices, updates)


@primitive(
    "SparseToDense",
    out=True,
    pairs=pairing.by_row,
    moves=("values", "default_value"),
    any_chunks=True,
    infer=lambda a: a.values.reduced(a.reduce, specs.shape_of(a.shape)),
)
def sparse_to_dense(
    call: Runner,
    indices: Indices,
    values: Values,
    shape: Dims,
    default_value: Scalar = None,
    *,
    reduce: SparseReduce = "last",
    mode: Mode = "raise",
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
    op = call.op
    reduction = plan_reduction(op, "values", values.dtype, reduce, None, default_value)
    entries = (count_entries(op, indices.shape, shape),), len(shape)
    fields = scatter_fields(op, indices, entries, "values", values.shape, shape, mode, reduction)
    return call.finish(ScatterPlan(kernel="SparseToDense", **fields), indices, values)


def split_indices(op: str, indices: Shape, updates: Shape, shape: Shape) -> tuple[Shape, int]:
    """Split the shape of scatter indices into the leading axes and the coordinates per index."""
    if len(indices) > 1:
        return indices[:-1], indices[-1]
    if not indices:
        raise ValueError(f"{op}: indices must have at least one axis, but is a scalar.")
    # An empty list says nothing of its depth, so the updates decide.
    empty = indices == (0,) and 0 < len(updates) <= len(shape)
    return indices, len(shape) - len(updates) + 1 if empty else 1


def scatter_fields(
    op: str,
    indices: Any,
    entries: tuple[Shape, int],
    name: str,
    updates: Shape,
    shape: Shape,
    mode: str,
    reduction: Reduction,
) -> dict[str, Any]:
    """The plan of any scatter by coordinates. `entries` is what `split_indices` gives."""
    check_integers(op, "indices", indices.dtype)
    (lead, depth), nbytes = entries, result_bytes(op, shape, reduction.result)
    if depth > len(shape):
        raise ValueError(
            f"{op}: indices has {depth} coordinates each, but shape {shape} has {len(shape)} axes."
        )
    dims, piece = shape[:depth], shape[depth:]
    if updates and updates != lead + piece:
        raise ValueError(
            f"{op}: {name} has shape {updates}, but indices of shape {indices.shape} "
            f"into shape {shape} need {lead + piece} or a scalar."
        )
    indexing = Indexing.of(
        indices, mode=mode, dims=dims, group=prod(lead), bound=shape, advice=SKIP_ADVICE
    )
    result = {"op": op, "shape": shape, "dtype": reduction.result, "nbytes": nbytes}
    return dict(
        result, indexing=indexing, width=prod(piece), scalar=not updates, reduction=reduction
    )
