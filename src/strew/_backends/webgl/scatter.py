"""Scatter by drawing each update where it lands."""

from __future__ import annotations

from ..._base.plans import OneHotPlan, ScatterPlan
from .device import Device, DeviceArray, Rows, words
from .indexing import cell_ids, check_no_repeats, winners
from .numbers import convert
from .reductions import Table, reduce
from .reshape import shaped

MOVES = ("first", "last", "raise")


def scatter(
    gl: Device, plan: ScatterPlan, indices: DeviceArray, updates: DeviceArray
) -> DeviceArray:
    gl.pool.require(plan.indexing.cells * plan.width)
    ids = cell_ids(gl, plan.indexing, indices)
    table = Table(gl, plan.indexing.cells, Rows.of(ids, plan.width))
    if table.size == 0 or ids.size == 0:
        flat = gl.full(table.size, plan.reduction.default)
    else:
        flat = _combine(table, plan, convert(gl, updates, plan.reduction.cast))
    return shaped(gl, plan, flat, indices, updates)


def _combine(table: Table, plan: ScatterPlan, values: DeviceArray) -> DeviceArray:
    gl, reduction, ids = table.gl, plan.reduction, table.rows.ids
    moves = reduction.name in MOVES
    if not moves:
        values = reduce(table, reduction, values)
        if reduction.name in ("sum", "mean") and not any(words(reduction.default)):
            return values  # Cells that nothing reached hold zero already.
    picks = winners(gl, ids, table.cells, first=reduction.name != "last")
    if reduction.name == "raise":
        check_no_repeats(gl, ids, picks)
    inputs = {"x": values, "otherwise": gl.full(1, reduction.default), "picks": picks}
    return table.map("take", plan.dtype, width=plan.width, aligned=int(not moves), **inputs)


def one_hot(gl: Device, plan: OneHotPlan, indices: DeviceArray) -> DeviceArray:
    gl.pool.require(plan.indexing.cells)
    ids = cell_ids(gl, plan.indexing, indices)
    flat = gl.full(plan.indexing.cells, plan.off)
    gl.draw("fill", flat, Rows.of(ids), value=words(plan.on))
    return shaped(gl, plan, flat, indices)
