"""The ops that only select values, under a trace: gathers, one-hot encodings and `reshape`."""

from __future__ import annotations

from math import prod
from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._base.plans import GatherPlan
from ..._ops import counts
from ..._ops.gather import _plan_gather, _plan_gather_nd
from ..._ops.one_hot import _plan as _plan_one_hot
from ..._arguments.options import as_int, as_shape
from ..._ops.reshape import _plan as _plan_reshape
from .arrays import cast, constant, frozen, index_operand, is_traced, narrow, operand
from .indexing import cell_ids, require_countable
from .primitives import count, take_or


def gather(
    op: str, x: Any, indices: Any, axis: int, batch_dims: int, mode: str, default_value: Any
) -> Any:
    x, indices = operand(op, "x", x), index_operand(op, "indices", indices, mode)
    axes = as_int(op, "axis", axis), as_int(op, "batch_dims", batch_dims)
    default = frozen(op, "default_value", default_value)
    plan = _plan_gather(x.shape, x.dtype, indices.shape, indices.dtype, *axes, mode, default)
    return _gather(plan, x, indices, default_value)


def gather_nd(op: str, x: Any, indices: Any, batch_dims: int, mode: str, default_value: Any) -> Any:
    x, indices = operand(op, "x", x), index_operand(op, "indices", indices, mode)
    batch, default = (
        as_int(op, "batch_dims", batch_dims),
        frozen(op, "default_value", default_value),
    )
    plan = _plan_gather_nd(x.shape, x.dtype, indices.shape, indices.dtype, batch, mode, default)
    return _gather(plan, x, indices, default_value)


def _gather(plan: GatherPlan, x: Any, indices: Any, default_value: Any) -> Any:
    op = plan.op
    table = cast(op, "x", x, plan.dtype).reshape(plan.indexing.cells, plan.width)
    default = constant(op, "default_value", default_value, plan.default)
    return take_or(table, cell_ids(op, plan.indexing, indices), default).reshape(plan.shape)


def one_hot(
    op: str,
    indices: Any,
    depth: Any,
    on_value: Any,
    off_value: Any,
    axis: int,
    dtype: Any,
    mode: str,
) -> Any:
    indices = index_operand(op, "indices", indices, mode)
    values = frozen(op, "on_value", on_value), frozen(op, "off_value", off_value)
    depth, axis = as_int(op, "depth", depth), as_int(op, "axis", axis)
    plan = _plan_one_hot(indices.shape, indices.dtype, depth, *values, axis, dtype, mode)
    on = constant(op, "on_value", on_value, plan.on)
    off = constant(op, "off_value", off_value, plan.off)
    # A comparison, which XLA fuses into whatever reads the result.
    ids = jnp.expand_dims(cell_ids(op, plan.indexing, indices).reshape(indices.shape), axis)
    return jnp.where(ids == jnp.arange(prod(plan.shape)).reshape(plan.shape), on, off)


def multi_hot(op: str, values: Any, row_splits: Any, depth: Any, dtype: Any, mode: str) -> Any:
    values = index_operand(op, "values", values, mode)
    splits = known = index_operand(op, "row_splits", row_splits)
    if is_traced(splits):
        # Valid splits of the same shape, which is all that can be checked.
        known = np.zeros(splits.shape, np.int64 if splits.dtype.kind in "iu" else splits.dtype)
        known.reshape(-1)[1:] = values.size
    plan, _ = counts.plan_multi_hot(values, known, depth, dtype, mode)
    (rows, depth), cells = plan.shape, prod(plan.shape)
    require_countable(op, cells)
    columns = cell_ids(op, plan.indexing, values)
    splits = splits.astype(narrow(np.int64))
    row = jnp.searchsorted(splits, jnp.arange(len(values)), side="right") - 1
    ids = jnp.where((columns < depth) & (row >= 0) & (row < rows), row * depth + columns, cells)
    on = cast(op, "the result", plan.on, plan.dtype)
    return jnp.where(count(ids, cells).reshape(plan.shape) > 0, on, jnp.zeros_like(on))


def reshape(op: str, x: Any, shape: Any) -> Any:
    x = operand(op, "x", x)
    return x.reshape(_plan_reshape(x.shape, x.dtype, as_shape(op, shape)).shape)
