"""Sums of float32 and complex64, in runs.

Blending adds a cell's values in input order, which is the whole rule for a cell with one run. For
a longer cell, each value is drawn again into a row for its run, and those rows are then summed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base import dtypes
from ..._base.reductions import RUN_LENGTH
from .device import UINT32, Device, DeviceArray, Rows
from .indexing import NOTHING, first_bad, winners
from .integer_sums import count
from .table import Table, Terms

PAIR = np.dtype("V8")  # Two uint32 in a texel.
PREFIX_BLOCK = 16


class Runs(NamedTuple):
    """The runs of the cells that have several, numbered by cell and then in input order."""

    of_updates: DeviceArray  # Each update's run, or NONE if its cell has only one.
    cells: DeviceArray  # Each run's cell.
    leads: DeviceArray  # The same, but NONE unless the run is its cell's first.


def float_sum(table: Table, terms: Terms) -> DeviceArray:
    gl, rows, with_own = table.gl, table.rows, terms.own is not None
    totals, counted = sum_in_order(table, terms)
    if table.most_updates + with_own <= RUN_LENGTH:
        return totals
    inputs = {"ids": rows.ids, "sums": counted, "width": rows.width, "run_length": RUN_LENGTH}
    if first_bad(gl, gl.map("in_long_cell", rows.ids.size, UINT32, **inputs)) is None:
        return totals
    del counted, inputs

    runs = _find_runs(table, with_own)
    # Only a cell's first run starts from 0.0. Adding to -0.0 keeps even the sign of a zero.
    neutral = gl.full(1, np.array(-dtypes.zero(totals.dtype)))
    own = terms.own and gl.take(terms.own, runs.leads, rows.width, neutral)
    by_run = Table(gl, runs.cells.size, rows._replace(ids=runs.of_updates), RUN_LENGTH)
    subtotals, _ = sum_in_order(by_run, terms._replace(own=own))

    long_cells = Rows.of(runs.cells, rows.width)
    most_runs = min(-(-(table.most_updates + with_own) // RUN_LENGTH), runs.cells.size)
    by_cell = Table(gl, table.cells, long_cells, most_runs, over=long_cells)
    return gl.copy(totals, float_sum(by_cell, Terms(subtotals, start=-0.0)), long_cells)


def sum_in_order(
    table: Table, terms: Terms, equation: str = "FUNC_ADD"
) -> tuple[DeviceArray, DeviceArray]:
    """The totals, and the target that they were blended in, whose first channel is a count."""
    dtype = terms.values.dtype
    sums = table.blend("add_floats", equation, 4 if dtype.kind == "c" else 2, terms)
    return table.map("float_bits", dtype, sums=sums), sums


def _find_runs(table: Table, with_own: bool) -> Runs:
    gl, ids = table.gl, table.rows.ids
    if table.cells <= ids.size:
        return _number_runs(gl, ids, table.cells, with_own)
    # Name each cell by the position of one of its updates, so that no pass covers a large table.
    nothing = gl.full(1, NOTHING)
    names = gl.take(winners(gl, ids, table.cells, False, Rows.of(ids)), ids, 1, nothing)
    runs = _number_runs(gl, names, ids.size, with_own)
    return Runs(runs.of_updates, *(gl.take(ids, x, 1, nothing) for x in (runs.cells, runs.leads)))


def _number_runs(gl: Device, ids: DeviceArray, cells: int, with_own: bool) -> Runs:
    """Find each update's run by counting, since a shader has no atomics and a sort is slow.

    Lay the long cells' values end to end in slots, with each cell starting a new run. At first a
    cell's updates are one group, and only the slot where the group starts is known. Each round
    splits a group into `parts` by position, counts each part, and so finds where that starts. A
    group that lies within one run is finished. Any other holds the last slot of the run that it
    starts in, so that run's number names it, and a round needs only `parts` counters for each run.
    """
    counts = count(Table.of(gl, cells, Rows.of(ids)))
    rule = {"run_length": RUN_LENGTH, "with_own": int(with_own)}
    splits = _prefix_sums(gl, gl.map("count_runs", cells, UINT32, counts=counts, **rule))
    (total,) = gl.peek(splits, cells)

    # As few rounds as leave no more counters than updates. That is three for a million.
    rounds = 1
    while (ids.size // total) ** rounds < ids.size:
        rounds += 1
    parts = min(int(ids.size ** (1 / rounds)) + 1, ids.size // total)
    rule["parts"] = parts
    inputs = {"ids": ids, "counts": counts, "splits": splits, "stride": parts ** (rounds - 1)}
    groups = gl.map("first_groups", ids.size, PAIR, **inputs, **rule)
    for left in reversed(range(rounds)):
        starts = _prefix_sums(gl, count(Table.of(gl, total * parts, Rows.of(groups))))
        stride = parts ** (left - 1) if left else 0
        groups = gl.map(
            "split_groups", ids.size, PAIR, groups=groups, starts=starts, stride=stride, **rule
        )

    def cells_of_runs(leads_only: bool) -> DeviceArray:
        return gl.map("cells_of_runs", total, UINT32, splits=splits, leads_only=int(leads_only))

    return Runs(groups, cells_of_runs(False), cells_of_runs(True))


def _prefix_sums(gl: Device, x: DeviceArray) -> DeviceArray:
    """The sum of the elements before each one, and then the sum of them all."""
    if blocks := x.size // PREFIX_BLOCK:
        bases = _prefix_sums(gl, gl.map("block_sums", blocks, UINT32, x=x, block=PREFIX_BLOCK))
    else:
        bases = gl.full(1, dtypes.zero(UINT32))
    return gl.map("prefix_sums", x.size + 1, UINT32, x=x, bases=bases, block=PREFIX_BLOCK)
