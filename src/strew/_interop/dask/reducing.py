"""The lazy forms of the ops that reduce. Each has its op's planner settle the meaning."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from dask.array.core import blockwise

from ..._base import dtypes
from ..._base.dtypes import DType, Shape
from ..._ops import counts, scatter
from ..._ops import segment_reduce as segmented
from ..._arguments.arrays import as_dtype, as_indices
from ..._arguments.columns import is_column
from ..._arguments.options import as_axis, as_int, as_shape, as_size, check_indices, freeze
from ..._ops.reductions import plan_reduction
from ..._ops.segments import Segments, as_segment_ids, default_size
from .arguments import (
    Backend,
    as_inputs,
    is_lazy,
    paired_shapes,
    shape_of,
    source_dtype,
)
from .graph import reduction
from .partials import Job
from .states import rule_for


def scatter_nd(
    indices: Any,
    updates: Any,
    shape: Any,
    reduce: str,
    default_value: Any,
    mode: str,
    dtype: Any,
    backend: str | None,
) -> Any:
    op, name = "scatter_nd", "updates"
    indices, updates = as_inputs(op, mode, indices=indices, updates=updates)
    index_shape, update_shape = paired_shapes(op, ("indices", name), indices, updates)
    source = source_dtype(op, name, updates, dtype)
    default = freeze(op, "default_value", default_value)
    how = plan_reduction(op, name, source, reduce, dtype, default)
    shape = as_shape(op, shape)
    plan = scatter._plan_scatter_nd(index_shape, indices.dtype, update_shape, how, shape, mode)
    lead, depth = scatter.split_indices(op, index_shape, update_shape, shape)
    rule, cast = rule_for(reduce, plan), _cast(op, source, dtype)
    job = Job(op, name, plan.indexing, rule, cast, Backend.chosen(backend), (), lead, shape[depth:])
    return reduction(job, indices, updates)


def sparse_to_dense(
    indices: Any,
    values: Any,
    shape: Any,
    default_value: Any,
    reduce: str,
    mode: str,
    backend: str | None,
) -> Any:
    op, name = "sparse_to_dense", "values"
    indices, values = as_inputs(op, mode, indices=indices, values=values)
    index_shape, value_shape = paired_shapes(op, ("indices", name), indices, values)
    default = freeze(op, "default_value", default_value)
    how = plan_reduction(op, name, values.dtype, reduce, None, default, ("raise",))
    shape = as_shape(op, shape)
    plan = scatter._plan_sparse_to_dense(index_shape, indices.dtype, value_shape, how, shape, mode)
    rule, cast, lead = rule_for(reduce, plan), _cast(op, values.dtype, None), (plan.indexing.count,)
    job = Job(op, name, plan.indexing, rule, cast, Backend.chosen(backend), (), lead, ())
    return reduction(job, indices, values)


def segment_reduce(
    data: Any,
    segment_ids: Any,
    num_segments: Any,
    reduce: str,
    axis: Any,
    default_value: Any,
    skip_nan: Any,
    ddof: Any,
    mode: str,
    dtype: Any,
    backend: str | None,
) -> Any:
    op, name = "segment_reduce", "data"
    if isinstance(segment_ids, Segments):
        segment_ids, num_segments = as_segment_ids(op, segment_ids, num_segments)
    ids, data = as_inputs(op, mode, segment_ids=segment_ids, data=data)
    segments, lazy_size = _size(op, "num_segments", num_segments, "segment_ids", ids)
    segmented.check_ddof(ddof)
    axis = as_axis(op, as_int(op, "axis", axis), max(data.ndim, 1), name)
    lead, shape = paired_shapes(op, ("segment_ids", name), ids, data, axis)
    source = source_dtype(op, name, data, dtype)
    default = freeze(op, "default_value", default_value)
    options = reduce, axis, default, bool(skip_nan), ddof, mode, dtype
    plan = segmented._plan(shape, source, lead, ids.dtype, segments, *options)
    axes = shape[:axis], lead, shape[axis + len(lead) :]
    rule, cast = rule_for(reduce, plan), _cast(op, source, dtype)
    job = Job(op, name, plan.indexing, rule, cast, Backend.chosen(backend), *axes)
    return reduction(job, ids, data, lazy_size)


def bincount(x: Any, size: Any, weights: Any, binary: Any, mode: str, backend: str | None) -> Any:
    op, name = "bincount", "weights"
    weighted = weights is not None
    x, values = as_inputs(op, mode, x=x, weights=weights if weighted else np.ones((), np.int64))
    axis = 1 if x.ndim == 2 else 0
    shape_of(op, "x", x, None if axis else 0)
    shape, weight_shape = paired_shapes(op, ("x", name), x, values)
    how = counts.plan_counting(shape, weight_shape if weighted else None, values.dtype, binary)
    size, lazy_size = _size(op, "size", size, "x", x)
    plan = counts._plan_bincount(shape, x.dtype, size, not weighted, how, mode)
    rule = rule_for("sum" if weighted else "binary" if binary else "count", plan)
    axes: tuple[Shape, Shape, Shape] = shape[:axis], shape[axis:], ()
    cast = _cast(op, values.dtype, None)
    job = Job(op, name, plan.indexing, rule, cast, Backend.chosen(backend), *axes, bool(axis))
    return reduction(job, x, values, lazy_size)


def _cast(op: str, source: DType, dtype: Any) -> DType | None:
    if dtypes.kind(source) in ("string", "time"):
        return None if dtype is None else source
    # Even with no `dtype=`: after a join, a column that Dask calls int64 can hold floats and NaN.
    return as_dtype(op, source if dtype is None else dtype)


def _size(op: str, name: str, size: Any, ids_name: str, ids: Any) -> tuple[int, Any]:
    """The number of cells to plan for, and the true one as a lazy scalar if only that is known."""
    if size is not None:
        return as_size(op, name, size), None
    if not is_lazy(ids):
        return default_size(op, ids_name, ids), None
    check_indices(op, ids_name, ids.dtype)
    ones = tuple((1,) * count for count in ids.numblocks)
    meta = np.empty((0,) * ids.ndim, np.uint64)
    bounds = ids.map_blocks(partial(_bound, op, ids_name), chunks=ones, meta=meta)
    axes = tuple(range(ids.ndim))
    return 1, blockwise(np.max, (), bounds, axes, concatenate=True, meta=np.empty((), np.uint64))


def _bound(op: str, name: str, block: Any) -> Any:
    ids = as_indices(op, name, block, "drop") if is_column(block) else np.asarray(block)
    # A result this large is refused anyway, so the cap changes only the size in that error.
    size = min(default_size(op, name, ids), 2**63 - 1)
    return np.full((1,) * np.ndim(block), size, np.uint64)
