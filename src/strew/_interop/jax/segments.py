"""The segment ops under a trace."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._base.dtypes import INT64
from ..._base.plans import ScatterPlan, StatisticPlan
from ..._ops import softmax, sparse_segment
from ..._arguments.arrays import host
from ..._arguments.options import as_int, as_size
from ..._ops.reductions import plan_reduction
from ..._ops.segment_reduce import _plan, check_ddof
from ..._ops.segments import as_segment_ids
from . import reductions
from .arrays import any_traced, cast, constant, frozen, index_operand, is_traced, narrow, operand
from .indexing import cell_ids, require_concrete, require_countable
from .primitives import compiled, count, only_kept, take
from .scatters import build, reduce_rows
from .totals import total


def _segment_ids(op: str, ids: Any, num_segments: Any, mode: str | None) -> tuple[Any, int]:
    if not any_traced(ids):
        ids, segments = as_segment_ids(op, ids, num_segments, mode)
        return host(ids), segments
    ids = jnp.asarray(ids)
    if num_segments is None:
        why = "num_segments comes from the largest id"
        require_concrete(op, "segment_ids", ids, why, "Pass num_segments.")
    return ids, as_size(op, "num_segments", num_segments)


def segment_reduce(
    op: str,
    data: Any,
    segment_ids: Any,
    num_segments: Any,
    reduce: str,
    axis: int,
    default_value: Any,
    skip_nan: bool,
    ddof: float,
    mode: str,
    dtype: Any,
) -> Any:
    data = operand(op, "data", data)
    ids, segments = _segment_ids(op, segment_ids, num_segments, mode)
    check_ddof(ddof)
    axis, default = as_int(op, "axis", axis), frozen(op, "default_value", default_value)
    options = reduce, axis, default, bool(skip_nan), ddof, mode, dtype
    plan = _plan(data.shape, data.dtype, ids.shape, ids.dtype, segments, *options)
    if isinstance(plan, ScatterPlan):
        updates = np.ones((), np.int64) if plan.scalar else data
        return build(plan, ids, "data", updates, default_value)
    return _segment_statistic(plan, ids, data, default_value)


def _segment_statistic(plan: StatisticPlan, ids: Any, data: Any, default_value: Any) -> Any:
    op, indexing = plan.op, plan.indexing
    rows = cast(op, "data", data, plan.cast)
    if plan.compute != INT64:  # Integers are only compared, and int32 would not hold a uint32.
        rows = rows.astype(narrow(plan.compute))
    if plan.skip_nan:
        require_countable(op, max(indexing.count, indexing.cells) * plan.width)
    table = _statistic(
        cell_ids(op, indexing, ids),
        rows.reshape(indexing.count, plan.width),
        constant(op, "default_value", default_value, plan.default),
        name=plan.name,
        cells=indexing.cells,
        group=indexing.group,
        skip_nan=plan.skip_nan,
        ddof=plan.ddof,
    )
    return table.reshape(plan.shape)


@compiled
def _statistic(
    ids: Any,
    rows: Any,
    default: Any,
    *,
    name: str,
    cells: int,
    group: int,
    skip_nan: bool,
    ddof: float,
) -> Any:
    split = 1
    if skip_nan:
        # Each element becomes a row with a cell of its own, so that NaNs drop out one by one.
        split, kept = rows.shape[1], (ids < cells)[:, None] & ~jnp.isnan(rows)
        cells *= split
        ids = jnp.where(kept, ids[:, None] * split + jnp.arange(split), cells).ravel()
        rows = rows.reshape(len(ids), 1)
    counts = count(ids, cells)
    if name == "count":
        table = counts
    elif name in ("argmin", "argmax"):
        table = reductions.position(name[3:], ids, rows, cells) // split % group
    elif name in ("var", "std"):
        table = reductions.variance(ids, rows, cells, ddof)
        table = reductions.root(table) if name == "std" else table
    elif name == "logsumexp":
        table = reductions.logsumexp(ids, rows, cells)
    else:
        table = reductions.combine(name, ids, rows, cells)
    return jnp.where(counts > 0, table.astype(default.dtype), default)


def segment_softmax(
    op: str, data: Any, segment_ids: Any, num_segments: Any, log: bool, axis: int, mode: str
) -> Any:
    data = operand(op, "data", data)
    ids, segments = _segment_ids(op, segment_ids, num_segments, mode)
    options = bool(log), as_int(op, "axis", axis), mode
    plan = softmax._plan(data.shape, data.dtype, ids.shape, ids.dtype, segments, *options)
    # A trace cannot raise, so under the default mode a traced id out of range shows as NaN.
    marks = mode == "raise" and is_traced(ids)
    indexing = dataclasses.replace(plan.indexing, mode="drop") if marks else plan.indexing
    rows = cast(op, "data", data, plan.compute).reshape(indexing.count, plan.width)
    ids = cell_ids(op, indexing, ids)
    result = _softmax(ids, rows, cells=indexing.cells, log=plan.log, marks=marks)
    return result.astype(narrow(plan.dtype)).reshape(plan.shape)


@compiled
def _softmax(ids: Any, rows: Any, *, cells: int, log: bool, marks: bool) -> Any:
    result = reductions.softmax(ids, rows, cells, log)
    return only_kept(ids, result, cells, jnp.nan) if marks else result


def sparse_segment_reduce(
    op: str,
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: Any,
    reduce: str,
    weights: Any,
    default_value: Any,
    mode: str,
) -> Any:
    data, indices = operand(op, "data", data), index_operand(op, "indices", indices, mode)
    ids, cells = _segment_ids(op, segment_ids, num_segments, mode)
    sparse_segment.check_listed(data, indices.shape, ids.shape)
    default = frozen(op, "default_value", default_value)
    reduction, heads = plan_reduction(op, "data", data.dtype, reduce, None, default, ("sqrtn",)), 0
    if weights is not None:
        weights = operand(op, "weights", weights)
        heads = sparse_segment._count_heads(op, weights.shape, indices.shape, data.shape)
        reduction, dtype = sparse_segment._weighted(op, reduction)
        weights = cast(op, "weights", weights, dtype).reshape(len(ids), heads)
    shape, index_dtypes = (cells, *data.shape[1:]), (indices.dtype, ids.dtype)
    plan = sparse_segment.plan_listed(
        op, data.shape, indices.shape, *index_dtypes, shape, cells, reduction, mode, heads
    )
    table = cast(op, "data", data, reduction.cast).reshape(len(data), plan.width)
    sources = cell_ids(op, plan.source, indices)
    ids = jnp.where(sources < len(data), cell_ids(op, plan.indexing, ids), cells)
    default = constant(op, "default_value", default_value, reduction.default)
    rows = take(table.astype(narrow(reduction.accumulator)), sources)
    if weights is not None:
        rows = _weigh(ids, rows, weights, cells=cells)
        if reduce in ("mean", "sqrtn"):
            means = _weighted_mean(ids, rows, weights, default, cells=cells, root=reduce == "sqrtn")
            return means.reshape(shape)
    return reduce_rows(reduction, ids, rows, default, cells).reshape(shape)


def _spread(by_head: Any, width: int) -> Any:
    return jnp.repeat(by_head, width // by_head.shape[1], axis=1)


@compiled
def _weigh(ids: Any, rows: Any, weights: Any, *, cells: int) -> Any:
    return only_kept(ids, rows, cells) * _spread(only_kept(ids, weights, cells), rows.shape[1])


@compiled
def _weighted_mean(
    ids: Any, rows: Any, weights: Any, default: Any, *, cells: int, root: bool
) -> Any:
    weights = only_kept(ids, weights, cells)
    divisors = total(ids, weights * weights if root else weights, cells)
    divisors = _spread(reductions.root(divisors) if root else divisors, rows.shape[1])
    means = reductions.divide(total(ids, rows, cells), jnp.where(divisors, divisors, 1))
    means = jnp.where(divisors, means, 0).astype(default.dtype)
    return jnp.where(count(ids, cells) > 0, means, default)
