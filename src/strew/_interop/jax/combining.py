"""The kernels that combine values: scatters and segment reductions."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp

from ..._base import dtypes, plans
from ..._base.dtypes import INT64
from ..._base.reductions import RUN_LENGTH
from .arrays import is_traced, narrow
from .indexing import cell_ids, refuse_repeats, require_countable
from .primitives import compiled, count, only_kept, scatter_onto
from .reductions import combine, divide, root, softmax
from .totals import spread, total
from .trace import Trace
from .weighted import weighted_statistic

_softmax = jax.jit(softmax, static_argnums=(2, 3))


def scatter(trace: Trace, plan: plans.ScatterPlan, indices: Any, updates: Any, *x: Any) -> Any:
    """With `x`, this is ScatterUpdate."""
    reduction, rule = plan.reduction, plan.indexing
    rows = trace.values(updates, reduction.cast, reduction.accumulator)
    shape, ids = (rule.count, plan.width), cell_ids(plan.op, rule, indices)
    rows = jnp.broadcast_to(rows, shape) if plan.scalar else rows.reshape(shape)
    if reduction.name == "raise":
        refuse_repeats(plan.op, rule, indices)
    if x:
        require_countable(plan.op, rule.cells + rule.count)
        rest = trace.values(x[0], reduction.cast, plan.dtype).reshape(rule.cells, plan.width)
    else:
        rest = trace.scalar(reduction.default)
    onto = plan.get("include_self", False)
    return _reduce(ids, rows, rest, name=reduction.name, cells=rule.cells, onto=onto)


@compiled
def _reduce(
    ids: Any, rows: Any, rest: Any, *, name: str, cells: int, onto: bool = False, ddof: float = 0
) -> Any:
    """Cells that no id reaches hold `rest`. With `onto`, it is each cell's first operand too."""
    reached = count(ids, cells) > 0
    if onto:
        own = rest.astype(rows.dtype)
        if name == "sum":
            is_short = len(ids) < RUN_LENGTH or own.dtype.kind not in "fc"
            added = (
                scatter_onto(name, own, ids, rows) if is_short else own + total(ids, rows, cells)
            )
            return jnp.where(reached, added, own).astype(rest.dtype)
        ids, rows = jnp.concatenate([jnp.arange(cells), ids]), jnp.concatenate([own, rows])
    return jnp.where(reached, combine(name, ids, rows, cells, ddof).astype(rest.dtype), rest)


def statistics(trace: Trace, plan: plans.StatisticsPlan, ids: Any, data: Any, *more: Any) -> Any:
    (part,) = plan.parts  # The op asks for one at a time.
    weights, mask = plan.optional((ids, data, *more))
    if weights is not None:
        weights = trace.values(weights, weights.dtype, dtypes.real(part.compute))
        if plan.weights == "entry":
            weights = jnp.tile(weights.ravel(), plan.indexing.repeat).repeat(plan.width)
    rule, default, split = plan.indexing, trace.scalar(part.default), 1
    # Unweighted integers are only compared or summed, and int32 would not hold a uint32.
    as_it_is = part.compute == INT64 and weights is None
    rows = trace.values(data, part.cast, None if as_it_is else part.compute)
    rows = rows.reshape(rule.count, plan.width)
    weights = None if weights is None else weights.reshape(rows.shape)
    ids, cells = cell_ids(plan.op, rule, ids), rule.cells
    if plan.skip_nan or mask is not None:
        # Each element becomes a row with a cell of its own, so that NaNs drop out one by one.
        require_countable(plan.op, max(rule.count, cells) * plan.width)
        split, kept = plan.width, (ids < cells)[:, None] & ~jnp.isnan(rows)
        kept &= True if mask is None else ~mask.reshape(rows.shape)
        kept &= True if weights is None else ~jnp.isnan(weights)
        cells *= split
        ids = jnp.where(kept, ids[:, None] * split + jnp.arange(split), cells).ravel()
        rows = rows.reshape(len(ids), 1)
    options: dict[str, Any] = {"name": part.name, "cells": cells, "ddof": plan.ddof}
    if weights is not None:
        return weighted_statistic(ids, rows, weights.reshape(rows.shape), default, **options)
    table = _reduce(ids, rows, default, **options)
    if part.name in ("argmin", "argmax"):
        return jnp.where(count(ids, cells) > 0, table // split % rule.group, default)
    return table


def segment_softmax(trace: Trace, plan: plans.SoftmaxPlan, ids: Any, data: Any) -> Any:
    # A trace cannot raise, so under the default mode a traced id out of range shows as NaN.
    marks = plan.indexing.mode == "raise" and is_traced(ids)
    rule = replace(plan.indexing, mode="drop") if marks else plan.indexing
    rows = trace.values(data, plan.compute).reshape(rule.count, plan.width)
    ids = cell_ids(plan.op, rule, ids)
    result = _softmax(ids, rows, rule.cells, plan.log)
    result = only_kept(ids, result, rule.cells, jnp.nan) if marks else result
    return result.astype(narrow(plan.dtype))


def embedding_bag(
    trace: Trace, plan: plans.EmbeddingBagPlan, ids: Any, data: Any, indices: Any, *weights: Any
) -> Any:
    reduction, cells = plan.reduction, plan.indexing.cells
    table = trace.values(data, reduction.cast, reduction.accumulator)
    sources, default = cell_ids(plan.op, plan.source, indices), trace.scalar(reduction.default)
    ids = jnp.where(sources < plan.source.cells, cell_ids(plan.op, plan.indexing, ids), cells)
    rows = spread(table.reshape(plan.source.cells, plan.width), sources)
    if not (weights and plan.width):
        return _reduce(ids, rows, default, name=reduction.name, cells=cells)
    by_head = trace.values(weights[0], weights[0].dtype).reshape(len(ids), plan.heads)
    return _weighted(ids, rows, by_head, default, name=reduction.name, cells=cells)


@compiled
def _weighted(ids: Any, rows: Any, weights: Any, default: Any, *, name: str, cells: int) -> Any:
    weights, head = only_kept(ids, weights, cells), rows.shape[1] // weights.shape[1]
    rows = only_kept(ids, rows, cells) * weights.repeat(head, axis=1)
    if name not in ("mean", "sqrtn"):
        return _reduce(ids, rows, default, name=name, cells=cells)
    divisors = total(ids, weights * weights if name == "sqrtn" else weights, cells)
    divisors = (root(divisors) if name == "sqrtn" else divisors).repeat(head, axis=1)
    means = divide(total(ids, rows, cells), jnp.where(divisors, divisors, 1))
    means = jnp.where(divisors, means, 0).astype(default.dtype)
    return jnp.where(count(ids, cells) > 0, means, default)


def gather_dot(trace: Trace, plan: plans.GatherDotPlan, *inputs: Any) -> Any:
    sides = (plan.indexing, *inputs[:2]), (plan.other, *inputs[2:])
    ids = [cell_ids(plan.op, rule, indices) for rule, indices, _ in sides]
    kept = (ids[0] < plan.indexing.cells) & (ids[1] < plan.other.cells)
    a, b = (
        spread(
            trace.values(table, table.dtype, plan.compute).reshape(
                rule.cells, plan.heads * plan.width
            ),
            jnp.where(kept, own, rule.cells),
        )
        for (rule, _, table), own in zip(sides, ids, strict=True)
    )
    return (a * b).reshape(len(kept), plan.heads, plan.width).sum(-1).astype(narrow(plan.dtype))
