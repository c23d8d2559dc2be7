"""Scatter by drawing each update where it lands."""

from __future__ import annotations

from math import prod

from ..._base import dtypes
from ..._base.errors import Problem
from ..._base.plans import EmbeddingBagPlan, MultiHotPlan, OneHotPlan, ScatterPlan, UpdatePlan
from ..._base.reductions import Reduction
from .device import UINT32, Device, DeviceArray, Rows, words
from .indexing import NOTHING, cell_ids, check_no_repeats, winners
from .numbers import convert
from .reductions import reduce
from .reshape import shaped
from .table import Table, Terms


def scatter(
    gl: Device, plan: ScatterPlan, indices: DeviceArray, updates: DeviceArray
) -> DeviceArray:
    flat = _combine(_table(gl, plan, indices), plan.reduction, Terms(updates))
    return shaped(gl, plan, flat, indices, updates)


def scatter_update(
    gl: Device,
    plan: UpdatePlan,
    indices: DeviceArray,
    updates: DeviceArray,
    x: DeviceArray,
    out: DeviceArray | None = None,
) -> DeviceArray:
    table = _table(gl, plan, indices)
    if plan.include_self and plan.reduction.name == "first":
        table = table._replace(rows=table.rows.part(slice(0)))
    if out is x and not x.packed:  # A draw cannot change one channel of a packed texel.
        table = table.narrowed()
    terms = Terms(updates, own=x if plan.include_self else None)
    flat = _combine(table, plan.reduction, terms, convert(gl, x, plan.dtype))
    if out is None:
        return shaped(gl, plan, flat, indices, updates, x)
    gl.driver.check()  # After a draw that failed, `flat` holds a pooled texture's old contents.
    return gl.copy(out, flat, table.over)


def sparse_segment_reduce(
    gl: Device,
    plan: EmbeddingBagPlan,
    segment_ids: DeviceArray,
    data: DeviceArray,
    indices: DeviceArray,
    *weights: DeviceArray,
) -> DeviceArray:
    sources = cell_ids(gl, plan.source, indices, Problem.BAD_SOURCE_INDEX)
    table = _table(gl, plan, segment_ids)
    ids = table.rows.ids
    if plan.source.mode == "drop":
        ids = gl.take(ids, sources, 1, gl.full(1, NOTHING), aligned=True)
    table = table._replace(rows=Rows.of(ids, plan.width, sources))
    flat = _combine(
        table, plan.reduction, Terms(data, gl.unpacked(weights[0]) if weights else None)
    )
    return shaped(gl, plan, flat, segment_ids, data, indices, *weights)


def _table(gl: Device, plan: ScatterPlan, indices: DeviceArray) -> Table:
    gl.pool.require(prod(plan.shape))
    ids = cell_ids(gl, plan.indexing, indices)
    return Table(gl, plan.indexing.cells, Rows.of(ids, plan.width), plan.indexing.group)


def _combine(
    table: Table, reduction: Reduction, terms: Terms, base: DeviceArray | None = None
) -> DeviceArray:
    """A new flat table. Cells that nothing reaches hold what `base` does, or the default."""
    gl, name, rows = table.gl, reduction.name, table.rows
    otherwise = base or gl.full(1, reduction.default)
    if table.size == 0 or not rows.positions:
        return table.map("copy", reduction.result, x=otherwise, offset=0)

    if moves := name in ("first", "last", "raise"):
        values = convert(gl, terms.values, reduction.cast)
    else:
        values = reduce(table, reduction, terms)
        if name in ("sum", "mean", "sqrtn") and not (base or any(words(reduction.default))):
            return values  # Cells that nothing reached hold zero already.

    picks = winners(gl, rows.ids, table.cells, name != "last", table.with_width(1).over)
    if name == "raise":
        check_no_repeats(gl, rows.ids, picks)
    if moves and rows.sources:
        picks = gl.take(rows.sources, picks, 1, gl.full(1, NOTHING))
    return gl.take(values, picks, rows.width, otherwise, table.over, aligned=not moves)


def one_hot(gl: Device, plan: OneHotPlan, indices: DeviceArray) -> DeviceArray:
    flat = gl.full(prod(plan.shape), plan.off)
    gl.draw("fill", flat, Rows.of(cell_ids(gl, plan.indexing, indices)), value=words(plan.on))
    return shaped(gl, plan, flat, indices)


def multi_hot(
    gl: Device, plan: MultiHotPlan, values: DeviceArray, splits: DeviceArray
) -> DeviceArray:
    flat = gl.full(prod(plan.shape), dtypes.zero(plan.dtype))
    inputs = {"columns": cell_ids(gl, plan.indexing, values), "splits": splits}
    ids = gl.map("ragged_cells", values.size, UINT32, depth=plan.shape[1], **inputs)
    gl.draw("fill", flat, Rows.of(ids), value=words(plan.on))
    return shaped(gl, plan, flat, values)
