"""The kernels that combine values: scatters and segment reductions."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp

from ..._base import dtypes, plans
from ..._base.dtypes import INT64
from ..._base.reductions import RUN_LENGTH
from ..._ops.bag_forms import weights_of
from ..._ops.definitions import SegmentSteps
from .arrays import ARITHMETIC, is_traced, narrow
from .indexing import cell_ids, refuse_repeats, require_countable
from .primitives import compiled, only_kept, scatter_onto
from .reductions import combine, divide, root, softmax
from .rows import bags, count, dots, take, take_or, total
from .rows import scatter as scatter_rows
from .trace import Trace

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
def _reduce(ids: Any, rows: Any, rest: Any, *, name: str, cells: int, onto: bool = False) -> Any:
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
    return jnp.where(reached, combine(name, ids, rows, cells).astype(rest.dtype), rest)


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
    if weights is not None or part.name in ("var", "std"):
        weights = None if weights is None else weights.reshape(rows.shape)
        return _by_definition(part.name, ids, rows, weights, cells, plan.ddof, default)
    table = _reduce(ids, rows, default, name=part.name, cells=cells)
    if part.name in ("argmin", "argmax"):
        return jnp.where(count(ids, cells) > 0, table // split % rule.group, default)
    return table


def _by_definition(
    name: str, ids: Any, rows: Any, weights: Any, cells: int, ddof: float, default: Any
) -> Any:
    rows, scales = only_kept(ids, rows, cells), None
    weights = None if weights is None else only_kept(ids, weights, cells)
    if name == "sum":
        sums = total(ids, jnp.where((weights != 0) | jnp.isfinite(rows), rows, 0) * weights, cells)
        return jnp.where(count(ids, cells) > 0, sums.astype(default.dtype), default)
    if name == "std" and rows.dtype == jnp.float32:  # Whose squares could overflow.
        scales = jnp.where(scatter_rows("max", ids, abs(rows), cells) > 2.0**40, 2.0**70, 1)
        rows /= take_or(scales, ids, 1)
    steps = SegmentSteps(ARITHMETIC, ids, cells, {"mode": "drop"}, ddof, weights)
    table = steps.run(name, [rows], False, None)
    table = table if scales is None else table * scales
    return jnp.where(steps.count() == 0, default, table.astype(default.dtype))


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
    table, name, by_head = table.reshape(plan.source.cells, plan.width), reduction.name, None
    if weights and plan.width:
        by_head = trace.values(weights[0], weights[0].dtype).reshape(len(ids), plan.heads)
        by_head = only_kept(ids, by_head, cells)
    if name in ("sum", "mean", "sqrtn"):
        return _summed_bags(ids, table, sources, by_head, default, name=name, cells=cells)
    if name in ("first", "last") and len(ids):  # Only each bag's winner is left in it.
        places = combine(name, ids, jnp.arange(len(ids))[:, None], cells)[:, 0]
        ids = jnp.where(count(ids, cells)[:, 0] > 0, jnp.arange(cells), cells)
        sources, by_head = sources[places], None if by_head is None else by_head[places]
    return _compared_bags(ids, table, sources, by_head, default, name=name, cells=cells)


@compiled
def _compared_bags(
    ids: Any, table: Any, sources: Any, weights: Any, default: Any, *, name: str, cells: int
) -> Any:
    """The reductions that need the gathered rows. They take a few columns of those at a time."""
    entries, (count_rows, width) = len(ids), table.shape

    def of_slab(columns: Any) -> Any:
        rows = take(table[:, columns], sources)
        if weights is not None:
            rows = only_kept(ids, rows, cells) * weights_of(ARITHMETIC, weights, width, columns)
        return _reduce(ids, rows, default, name=name, cells=cells)

    # Each slab adds to the whole gradient of the table and the weights, so it may be as large.
    allowed = max(max(count_rows, cells) * width, 0 if weights is None else weights.size)
    return ARITHMETIC.by_columns(of_slab, width, ARITHMETIC.slab_width(entries, width, allowed))


@compiled
def _summed_bags(
    ids: Any, table: Any, sources: Any, weights: Any, default: Any, *, name: str, cells: int
) -> Any:
    sums, sizes = bags(ids, table, sources, weights, cells), count(ids, cells)
    if name != "sum":
        divisors = sizes.astype(sums.real.dtype)
        if weights is not None:
            divisors = total(ids, weights * weights if name == "sqrtn" else weights, cells)
            divisors = divisors.repeat(table.shape[1] // weights.shape[1], axis=1)
        divisors = root(divisors) if name == "sqrtn" else divisors
        sums = jnp.where(divisors, divide(sums, jnp.where(divisors, divisors, 1)), 0)
    return jnp.where(sizes > 0, sums.astype(default.dtype), default)


def gather_dot(trace: Trace, plan: plans.GatherDotPlan, *inputs: Any) -> Any:
    sides: list[Any] = []
    for rule, indices, table in (plan.indexing, *inputs[:2]), (plan.other, *inputs[2:]):
        table = trace.values(table, table.dtype, plan.compute)
        sides += (
            table.reshape(rule.cells, plan.heads * plan.width),
            cell_ids(plan.op, rule, indices),
        )
    return dots(sides[0], sides[1], sides[2], sides[3], plan.heads).astype(narrow(plan.dtype))
