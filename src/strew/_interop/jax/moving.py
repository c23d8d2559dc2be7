"""The kernels that only select values: gathers, one-hot encodings, and ragged and sparse moves."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._base import plans
from .arrays import is_traced, narrow
from .indexing import cell_ids, require_countable
from .rows import count, take_or
from .trace import Trace


def gather(trace: Trace, plan: plans.GatherPlan, indices: Any, x: Any) -> Any:
    table = trace.values(x, plan.dtype).reshape(plan.indexing.cells, plan.width)
    ids = cell_ids(plan.op, plan.indexing, indices)
    return take_or(table, ids, trace.scalar(plan.default))


def one_hot(trace: Trace, plan: plans.OneHotPlan, indices: Any) -> Any:
    on, off = trace.scalar(plan.on, "on_value"), trace.scalar(plan.off, "off_value")
    rule = plan.indexing
    # A comparison, which XLA fuses into whatever reads the result.
    ids = cell_ids(plan.op, rule, indices).reshape(rule.batches, 1, rule.lanes)
    cells = jnp.arange(rule.cells).reshape(rule.batches, *rule.dims, rule.lanes)
    return jnp.where(ids == cells, on, off)


def multi_hot(trace: Trace, plan: plans.MultiHotPlan, values: Any, splits: Any) -> Any:
    rows, depth = plan.shape
    require_countable(plan.op, cells := rows * depth)
    columns = cell_ids(plan.op, plan.indexing, values)
    row = jnp.searchsorted(splits.astype(narrow(np.int64)), jnp.arange(len(values)), "right") - 1
    ids = jnp.where((columns < depth) & (row >= 0) & (row < rows), row * depth + columns, cells)
    on = trace.scalar(plan.on, "the result")
    result = jnp.where(count(ids, cells) > 0, on, jnp.zeros_like(on))
    if not is_traced(splits):
        return result
    if not jnp.issubdtype(on.dtype, jnp.inexact):
        trace.require_known("row_splits", splits)
    # A trace cannot raise, so bad splits show as NaN.
    are_good = (splits[0] == 0) & (splits[-1] == len(values)) & (splits[1:] >= splits[:-1]).all()
    return jnp.where(are_good, result, jnp.nan)


def ragged_rows(trace: Trace, plan: plans.RaggedRowsPlan, values: Any, *runs: Any) -> Any:
    flat = replace(plan, shape=plan.shape[: len(plan.shape) - values.ndim + 1], width=1, nbytes=-1)
    sources = trace.on_host(*_on_positions(flat, len(values)), *runs).ravel()
    table = trace.values(values, plan.dtype).reshape(len(values), plan.width)
    return take_or(table, sources, trace.scalar(plan.default))


def fill_empty_rows(trace: Trace, plan: plans.FillEmptyRowsPlan, indices: Any, values: Any) -> Any:
    trace.require_known("indices", indices)
    stand_in, positions = _on_positions(plan, len(values))
    indices, sources, *maps = trace.on_host(stand_in, indices, positions)
    table = trace.values(values, plan.dtype)[:, None]
    return indices, take_or(table, sources, trace.scalar(plan.default)).ravel(), *maps


def _on_positions(plan: Any, rows: int) -> tuple[Any, Any]:
    """A plan and its values that move the rows' positions, which shows where each row goes."""
    require_countable(plan.op, rows)
    end = np.array(rows, narrow(np.int64))
    return replace(plan, dtype=end.dtype, default=end), np.arange(rows, dtype=end.dtype)
