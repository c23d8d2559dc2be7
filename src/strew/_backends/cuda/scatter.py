"""The scatters and the embedding bag."""

from __future__ import annotations

import torch

from ..._base.dtypes import convert
from ..._base.errors import Fault, Problem
from ..._base.plans import EmbeddingBagPlan, ScatterPlan, UpdatePlan
from . import casts
from .arrays import DeviceArray, empty
from .grouping import Groups, group, groups_of, ids_of, recall
from .indexing import DROPPED, cell_ids, first_repeat, flat_ids
from .moves import take_rows
from .reducing import AVERAGES, multiples, reduce


def _updates(
    plan: ScatterPlan, indices: DeviceArray, updates: DeviceArray
) -> tuple[Groups, DeviceArray]:
    """The groups, and the rows that they are of, in the result's dtype."""
    rule, reduction = plan.indexing, plan.reduction
    if reduction.name == "raise":
        ordered, order = cell_ids(rule, indices).sort(stable=True)
        if repeat := first_repeat(order, ordered):
            raise Fault(Problem.REPEATED_INDEX, *repeat)
    groups, rows = groups_of(rule, indices), casts.convert(updates, reduction.cast, plan.dtype)
    if not plan.scalar:
        return groups, rows
    if reduction.name == "sum" and plan.dtype.kind in "biu":
        return multiples(groups, rows, plan.width)
    return groups, DeviceArray(rows.bits.expand(rule.count, plan.width), plan.dtype)


def scatter(plan: ScatterPlan, indices: DeviceArray, updates: DeviceArray) -> DeviceArray:
    groups, rows = _updates(plan, indices, updates)
    table = reduce(plan.reduction.name, groups, rows, plan.width, plan.reduction.default)
    return table.reshape(*plan.shape)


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
    result = reduce(plan.reduction.name, groups, rows, plan.width, table, plan.include_self)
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

    data, factors = casts.convert(data, plan.reduction.cast, plan.dtype), None
    if not plan.width:
        return empty(plan.shape, plan.dtype, data.device)
    if weights is not None and casts.is_float(plan.dtype) and name in ("sum", *AVERAGES):
        factors = weights.typed().reshape(rule.count, plan.heads).index_select(0, groups.order)
    elif weights is not None:
        return _reduce_products(plan, groups, take_rows(data, rows, plan.width), weights)
    groups = groups._replace(order=rows.index_select(0, groups.order))
    table = reduce(name, groups, data, plan.width, plan.reduction.default, weights=factors)
    return table.reshape(*plan.shape)


def _reduce_products(
    plan: EmbeddingBagPlan, groups: Groups, rows: DeviceArray, weights: DeviceArray
) -> DeviceArray:
    """The weighted bags that have no program of their own: multiply first, then reduce."""
    count, heads, dtype = plan.indexing.count, plan.heads, plan.reduction.accumulator
    read = casts.floats if casts.is_float(dtype) else casts.integers
    terms = read(rows).reshape(count, heads, plan.width // heads)
    terms = terms * read(weights).reshape(count, heads, 1)
    products = (
        casts.of_integers(terms, dtype) if terms.dtype == torch.int64 else casts.of_floats(terms)
    )
    default = convert(plan.reduction.default, products.dtype)
    table = reduce(plan.reduction.name, groups, products, plan.width, default)
    return casts.convert(table, plan.dtype).reshape(*plan.shape)
