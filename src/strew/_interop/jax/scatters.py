"""The scatters under a trace."""

from __future__ import annotations

from math import prod
from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._base import dtypes
from ..._base.dtypes import INT64, DType
from ..._base.plans import Reduction, ScatterPlan, UpdatePlan
from ..._ops import counts, scatter, update
from ..._arguments.options import as_axis, as_shape, as_size, check_indices
from ..._ops.reductions import plan_reduction
from ..._ops.segments import default_size
from .arrays import cast, constant, frozen, index_operand, is_traced, narrow, operand
from .indexing import as_rows, cell_ids, refuse_repeats, require_concrete, require_countable
from .primitives import compiled, count, scatter_onto
from .reductions import combine


def scatter_nd(
    op: str,
    indices: Any,
    updates: Any,
    shape: Any,
    reduce: str,
    default_value: Any,
    mode: str,
    dtype: Any,
) -> Any:
    indices, updates = index_operand(op, "indices", indices, mode), operand(op, "updates", updates)
    default = frozen(op, "default_value", default_value)
    reduction = plan_reduction(op, "updates", updates.dtype, reduce, dtype, default)
    plan = scatter._plan_scatter_nd(
        indices.shape, indices.dtype, updates.shape, reduction, as_shape(op, shape), mode
    )
    return build(plan, indices, "updates", updates, default_value)


def sparse_to_dense(
    op: str, indices: Any, values: Any, shape: Any, default_value: Any, reduce: str, mode: str
) -> Any:
    indices, values = index_operand(op, "indices", indices, mode), operand(op, "values", values)
    default = frozen(op, "default_value", default_value)
    reduction = plan_reduction(op, "values", values.dtype, reduce, None, default, ("raise",))
    plan = scatter._plan_sparse_to_dense(
        indices.shape, indices.dtype, values.shape, reduction, as_shape(op, shape), mode
    )
    return build(plan, indices, "values", values, default_value)


def bincount(op: str, x: Any, size: Any, weights: Any, binary: bool, mode: str) -> Any:
    x = index_operand(op, "x", x, mode)
    updates = None if weights is None else operand(op, "weights", weights)
    given, dtype = (None, INT64) if updates is None else (updates.shape, updates.dtype)
    reduction = counts.plan_counting(x.shape, given, dtype, binary)
    if size is None:
        require_concrete(op, "x", x, "size comes from the largest value", "Pass size.")
    size = default_size(op, "x", x) if size is None else as_size(op, "size", size)
    plan = counts._plan_bincount(x.shape, x.dtype, size, updates is None, reduction, mode)
    return build(plan, x, "weights", np.ones((), np.int64) if updates is None else updates, None)


def build(plan: ScatterPlan, indices: Any, name: str, updates: Any, default_value: Any) -> Any:
    """Carry out a plan whose result starts as its default."""
    op, indexing, reduction = plan.op, plan.indexing, plan.reduction
    rows = as_rows(cast(op, name, updates, reduction.cast), indexing.count, plan.width)
    ids = cell_ids(op, indexing, indices)
    if reduction.name == "raise":
        refuse_repeats(op, indexing, indices)
    default = constant(op, "default_value", default_value, reduction.default)
    return reduce_rows(reduction, ids, rows, default, indexing.cells).reshape(plan.shape)


def reduce_rows(
    reduction: Reduction, ids: Any, rows: Any, rest: Any, cells: int, include_self: bool = False
) -> Any:
    """The table of reduced rows. Other cells hold `rest`, which is one value or a table."""
    name, dtype = reduction.name, narrow(reduction.accumulator)
    return _reduce(ids, rows, rest, name=name, dtype=dtype, cells=cells, include_self=include_self)


@compiled
def _reduce(
    ids: Any, rows: Any, rest: Any, *, name: str, dtype: DType, cells: int, include_self: bool
) -> Any:
    rows, reached = rows.astype(dtype), count(ids, cells) > 0
    if include_self:
        own = rest.astype(dtype)
        if name == "sum":
            return scatter_onto(name, own, ids, rows).astype(rest.dtype)
        ids, rows = jnp.concatenate([jnp.arange(cells), ids]), jnp.concatenate([own, rows])
    return jnp.where(reached, combine(name, ids, rows, cells).astype(rest.dtype), rest)


def scatter_update(
    op: str, x: Any, indices: Any, updates: Any, reduce: str, include_self: bool, mode: str
) -> Any:
    indices = index_operand(op, "indices", indices, mode)
    x, updates, reduction = _operands(op, x, updates, reduce)
    plan = update._plan_update(
        indices.shape, indices.dtype, updates.shape, reduction, x.shape, mode, bool(include_self)
    )
    return _update(plan, x, cell_ids(op, plan.indexing, indices), updates)


def scatter_along_axis(
    op: str,
    x: Any,
    indices: Any,
    updates: Any,
    axis: int | None,
    reduce: str,
    include_self: bool,
    mode: str,
) -> Any:
    indices = index_operand(op, "indices", indices, mode)
    x, updates, reduction = _operands(op, x, updates, reduce)
    table = (x.size,) if axis is None else x.shape
    axis = 0 if axis is None else as_axis(op, axis, len(table), "x")
    shape = update._broadcast_indices(op, table, indices.shape, updates.shape, axis)
    check_indices(op, "indices", indices.dtype, mode)
    indices = (jnp if is_traced(indices) else np).broadcast_to(indices, shape)
    arguments = shape, indices.dtype, False, reduction, table, axis
    plan = update._plan_along(*arguments, x.shape, mode, bool(include_self))

    # Where x has size 1 and the indices do not, several of them share a line of x. So the ids are
    # made here, from coordinates along the axis, which is what a plan with no shape gives.
    along = cell_ids(op, update._plan_along(*arguments, None, mode, False).indexing, indices)
    along, lanes = along.reshape(shape), prod(table[axis + 1 :])
    blocks = jnp.arange(prod(table[:axis]))[:, None] * (table[axis] * lanes)
    starts = (blocks + jnp.arange(lanes)).reshape(*table[:axis], 1, *table[axis + 1 :])
    ids = jnp.where(along < table[axis], starts + along * lanes, x.size).ravel()
    return _update(plan, x, ids, jnp.broadcast_to(updates, shape))


def _operands(op: str, x: Any, updates: Any, reduce: str) -> tuple[Any, Any, Reduction]:
    x = operand(op, "x", x)
    dtype = dtypes.value_dtype(op, "x", x.dtype)
    reduction = plan_reduction(op, "x", dtype, reduce, None, None)
    updates = cast(op, "updates", operand(op, "updates", updates), dtype)
    return cast(op, "x", x, dtype), updates, reduction


def _update(plan: UpdatePlan, x: Any, ids: Any, updates: Any) -> Any:
    cells = plan.indexing.cells
    require_countable(plan.op, cells + len(ids))
    table = x.reshape(cells, plan.width).astype(narrow(plan.dtype))
    rows = as_rows(updates, len(ids), plan.width)
    table = reduce_rows(plan.reduction, ids, rows, table, cells, plan.include_self)
    return table.reshape(plan.shape)
