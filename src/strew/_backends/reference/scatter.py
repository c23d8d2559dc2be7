"""ScatterNd, SparseToDense and OneHot."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._base.dtypes import Array, convert
from ..._base.plans import OneHotPlan, Reduction, ScatterPlan
from .combine import combine, divide
from .indexing import DROPPED, cell_ids, check_no_repeats

# Updates are cast this many elements at a time, so that `dtype=` needs no full-size temporary.
CHUNK = 1 << 16


def scatter(inputs: tuple[Array, Array], backend: object, plan: ScatterPlan) -> Array:
    indices, updates = inputs
    ids = cell_ids(plan.indexing, indices)
    reduction, table = plan.reduction, (plan.indexing.cells, plan.width)
    if reduction.name == "raise":
        check_no_repeats(ids)
    result = np.full(table, reduction.default, plan.dtype)
    if result.size == 0:
        return result.reshape(plan.shape)

    size = (len(ids), plan.width)
    rows = np.broadcast_to(updates, size) if plan.scalar else updates.reshape(size)
    if reduction.name in ("first", "last", "raise"):
        overwrite(result, ids, rows, reduction)
    else:
        cells, slots, counts = reached(ids)
        totals = np.full((len(cells), plan.width), reduction.start)
        for chosen in chunks(ids, plan.width):
            combine(reduction.name, totals, slots[chosen], load(rows[chosen], reduction))
        if reduction.name == "mean":
            divide(totals, counts[:, None])
        result[cells] = convert(totals, plan.dtype)
    return result.reshape(plan.shape)


def reached(ids: Array) -> tuple[Array, Array, Array]:
    """The cells that ids reach, each id's place among those, and the number of ids in each."""
    cells, slots, counts = np.unique(ids, return_inverse=True, return_counts=True)
    dropped = int(len(cells) > 0 and cells[0] == DROPPED)
    return cells[dropped:], slots - dropped, counts[dropped:]


def chunks(ids: Array, width: int) -> Iterator[Array]:
    """The positions of the ids that are not dropped, in order, a few at a time."""
    step = max(1, CHUNK // width)
    for start in range(0, len(ids), step):
        yield start + np.flatnonzero(ids[start : start + step] != DROPPED)


def load(rows: Array, reduction: Reduction) -> Array:
    return convert(convert(rows, reduction.cast), reduction.accumulator)


def overwrite(table: Array, ids: Array, rows: Array, reduction: Reduction) -> None:
    """Give each cell that is reached its first or its last row."""
    if reduction.name != "first":
        ids, rows = ids[::-1], rows[::-1]
    cells, winners = np.unique(ids, return_index=True)
    for chosen in chunks(cells, table.shape[1]):
        table[cells[chosen]] = load(rows[winners[chosen]], reduction)


def one_hot(inputs: tuple[Array], backend: object, plan: OneHotPlan) -> Array:
    ids = cell_ids(plan.indexing, inputs[0])
    result = np.full(plan.indexing.cells, plan.off, plan.dtype)
    result[ids[ids != DROPPED]] = plan.on
    return result.reshape(plan.shape)
