"""The scatters and the embedding bag."""

from __future__ import annotations

from dataclasses import replace

from ..._base.errors import Fault, Problem
from ..._base.plans import EmbeddingBagPlan, ScatterPlan, UpdatePlan
from ..._base.reductions import can_overflow
from . import casts
from .arrays import DeviceArray, empty
from .grouping import Grouping, group, groups_of, ids_of, recall
from .indexing import DROPPED, cell_ids, first_repeat, flat_ids
from .moves import take_rows
from .reducing import AVERAGES, counts, reduce


def _updates(
    plan: ScatterPlan, indices: DeviceArray, updates: DeviceArray
) -> tuple[Grouping, DeviceArray]:
    """The groups, and the rows that they are of."""
    rule, reduction = plan.indexing, plan.reduction
    if reduction.name == "raise":
        ordered, order = cell_ids(rule, indices).sort(stable=True)
        if repeat := first_repeat(order, ordered):
            raise Fault(Problem.REPEATED_INDEX, *repeat)
    groups, rows = groups_of(rule, indices), casts.convert(updates, reduction.cast)
    return groups, DeviceArray(
        rows.bits.expand(rule.count, plan.width), rows.dtype
    ) if plan.scalar else rows


def scatter(plan: ScatterPlan, indices: DeviceArray, updates: DeviceArray) -> DeviceArray:
    groups, rows = _updates(plan, indices, updates)
    if plan.counts:
        return counts(groups, plan.width, plan.reduction.default).reshape(*plan.shape)
    return reduce(plan.reduction, groups, rows, plan.width).reshape(*plan.shape)


def scatter_update(
    plan: UpdatePlan,
    indices: DeviceArray,
    updates: DeviceArray,
    x: DeviceArray,
    out: DeviceArray | None = None,
) -> DeviceArray:
    groups, rows = _updates(plan, indices, updates)
    table = casts.convert(x, plan.dtype)
    if table is x and not (out is x and x.bits.is_contiguous()):
        table = x.copy()
    result = reduce(plan.reduction, groups, rows, plan.width, table, plan.include_self)
    if out is None or out is result:
        return result
    out.bits.copy_(result.bits)
    return out


def sparse_segment_reduce(
    plan: EmbeddingBagPlan,
    segment_ids: DeviceArray,
    data: DeviceArray,
    indices: DeviceArray,
    weights: DeviceArray | None = None,
) -> DeviceArray:
    name, rule, source = plan.reduction.name, plan.indexing, plan.source
    if recall(indices.bits, source.dims, "raise"):  # They are checked, and none is dropped.
        rows, groups = indices.bits, groups_of(rule, segment_ids)
    elif source.mode != "drop":
        rows = flat_ids(source, indices, Problem.BAD_SOURCE_INDEX)
        groups = groups_of(rule, segment_ids)
    else:
        rows = flat_ids(source, indices)
        groups = group(ids_of(rule, segment_ids)[0].masked_fill(rows < 0, DROPPED), rule.cells)

    data, reduction, factors = casts.convert(data, plan.reduction.cast), plan.reduction, None
    if not plan.width:
        return empty(plan.shape, plan.dtype, data.device)
    if weights is not None and casts.is_float(plan.dtype) and name in ("sum", *AVERAGES):
        in_order = weights.bits.reshape(rule.count, plan.heads).index_select(0, groups.order)
        factors = DeviceArray(in_order, weights.dtype)
    elif weights is not None:
        return _reduce_products(plan, groups, take_rows(data, rows, plan.width), weights)
    groups = replace(groups, order=rows.index_select(0, groups.order))
    return reduce(reduction, groups, data, plan.width, weights=factors).reshape(*plan.shape)


def _reduce_products(
    plan: EmbeddingBagPlan, groups: Grouping, rows: DeviceArray, weights: DeviceArray
) -> DeviceArray:
    """The weighted bags that have no program of their own: multiply first, then reduce."""
    by_head = weights.bits.reshape(plan.indexing.count, plan.heads)
    weights = DeviceArray(by_head.repeat_interleave(plan.width // plan.heads, 1), weights.dtype)
    if can_overflow(plan.reduction.name, plan.dtype):
        return reduce(plan.reduction, groups, rows, plan.width, weights=weights).reshape(
            *plan.shape
        )
    if casts.is_float(plan.dtype):
        products = casts.of_floats(casts.floats(rows) * casts.floats(weights))
    else:
        products = casts.of_integers(casts.integers(rows) * casts.integers(weights), plan.dtype)
    return reduce(plan.reduction, groups, products, plan.width).reshape(*plan.shape)
