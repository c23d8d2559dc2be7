"""The scatters: each says what its updates are, and `reduce_into` does the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ..._base.dtypes import Array, convert, real
from ..._base.errors import Problem
from ..._base.fancy_indexing import assign
from ..._base.plans import EmbeddingBagPlan, MultiHotPlan, OneHotPlan, ScatterPlan, UpdatePlan
from ..._base.reductions import REDUCERS, Reduction, can_overflow
from ..._base.text_sizes import require_text
from .combine import divide, multiply
from .indexing import DROPPED, cell_ids, check_no_repeats
from .rows import require_blanks, require_rows, rows_at, take_rows
from .totals import Recast, overflows, refuse_overflow, sum_rows, total, unchanged

# Gives the updates at some positions, in the dtype that they are to be combined in.
Fetch = Callable[[Array], Array]

# Updates are fetched this many elements at a time, so that none needs a full-size temporary.
CHUNK = 1 << 16


def scatter(inputs: tuple[Array, Array], backend: object, plan: ScatterPlan) -> Array:
    ids = cell_ids(plan.indexing, inputs[0])
    if plan.dtype.kind == "T":
        return _move_text(plan, ids, _as_rows(inputs[1], plan), np.arange(len(ids)))
    result = np.full(plan.shape, plan.reduction.default, plan.dtype)
    reduce_into(result, ids, _given_rows(inputs[1], plan), plan)
    return result


def scatter_update(
    inputs: tuple[Array, Array, Array], backend: object, plan: UpdatePlan, out: Array | None = None
) -> Array:
    indices, updates, x = inputs
    ids = cell_ids(plan.indexing, indices)
    if plan.dtype.kind == "T":
        cells, winners = _winners(ids, plan.reduction.name)
        kept = np.array("", plan.dtype) if out is x else x
        require_rows(
            plan, _as_rows(updates, plan), winners[cells != DROPPED], plan.width, (kept, 1)
        )
    if out is not x and can_overflow(plan.reduction.name, plan.dtype):
        out = None  # An overflow must leave it as it was.
    result = np.empty(plan.shape, plan.dtype) if out is None else out
    if result is not x:
        result[...] = x
    if not (plan.include_self and plan.reduction.name == "first"):
        reduce_into(result, ids, _given_rows(updates, plan), plan, plan.include_self)
    return result


def sparse_segment_reduce(
    inputs: tuple[Array, ...], backend: object, plan: EmbeddingBagPlan
) -> Array:
    segment_ids, data, indices = inputs[:3]
    rows = cell_ids(plan.source, indices, Problem.BAD_SOURCE_INDEX)
    ids = np.where(rows == DROPPED, DROPPED, cell_ids(plan.indexing, segment_ids))
    if plan.dtype.kind == "T":
        return _move_text(plan, ids, data, rows)
    result = np.full(plan.shape, plan.reduction.default, plan.dtype)
    if result.size == 0:
        return result
    weights = inputs[3].reshape(len(ids), plan.heads) if plan.heads else None

    def fetch(positions: Array) -> Array:
        return _load(rows_at(data, rows[positions], plan.width), plan.reduction)

    reduce_into(result, ids, fetch, plan, weights=weights)
    return result


def _as_rows(updates: Array, plan: ScatterPlan) -> Array:
    return np.broadcast_to(updates, (plan.indexing.count, plan.width)) if plan.scalar else updates


def _given_rows(updates: Array, plan: ScatterPlan) -> Fetch:
    rows = _as_rows(updates, plan)
    return lambda at: _load(rows_at(rows, at, plan.width), plan.reduction)


def _move_text(plan: ScatterPlan, ids: Array, table: Array, rows: Array) -> Array:
    """A StringDType result as a gather, which copies only the text that stays in it."""
    if plan.reduction.name == "raise":
        check_no_repeats(ids)
    if 0 in plan.shape:
        return np.empty(plan.shape, plan.dtype)
    cells, winners = _winners(ids, plan.reduction.name)
    require_blanks(plan, plan.reduction.default, (plan.indexing.cells - len(cells)) * plan.width)
    sources = np.full(plan.indexing.cells, DROPPED)
    sources[cells[cells != DROPPED]] = rows[winners[cells != DROPPED]]
    return take_rows(plan, table, sources, plan.width, plan.reduction.default).reshape(plan.shape)


def _winners(ids: Array, name: str) -> tuple[Array, Array]:
    """The distinct ids, and the position of the first of each or else of the last."""
    if len(ids) and (size := int(ids.max()) + 2) <= 4 * len(ids):  # A table is quicker than a sort.
        table = np.full(size, nowhere := len(ids) if name == "first" else -1)
        (np.minimum if name == "first" else np.maximum).at(table, ids + 1, np.arange(len(ids)))
        cells = np.flatnonzero(table != nowhere)
        return cells - 1, table[cells]
    cells, winners = np.unique(ids if name == "first" else ids[::-1], return_index=True)
    return cells, winners if name == "first" else len(ids) - 1 - winners


def _load(rows: Array, reduction: Reduction) -> Array:
    return convert(convert(rows, reduction.cast), reduction.accumulator)


def reduce_into(
    result: Array,
    ids: Array,
    fetch: Fetch,
    plan: ScatterPlan,
    include_self: bool = False,
    weights: Array | None = None,
) -> None:
    """Set the cells that `ids` reach to the reduction of their updates, and leave the rest."""
    name, accumulator = plan.reduction.name, plan.reduction.accumulator
    if name == "raise":
        check_no_repeats(ids)
    if result.size == 0:
        return
    table = result.reshape(-1, plan.width)

    def terms(chosen: Array, recast: Recast) -> Array:
        values = recast(fetch(chosen))
        if weights is None:
            return values
        by_head = values.reshape(len(chosen), weights.shape[1], plan.width // weights.shape[1])
        return multiply(by_head, recast(weights[chosen, :, None])).reshape(values.shape)

    if REDUCERS[name].moves:
        cells, winners = _winners(ids, name)
        for chosen in chunks(cells, plan.width):
            assign(table, cells[chosen], convert(terms(winners[chosen], unchanged), plan.dtype))
        return
    cells, slots, counts = reached(ids)
    counts += include_self
    averages = name in ("mean", "sqrtn")

    def reduce(recast: Recast) -> Array:
        """The totals of the cells that are reached."""
        first = np.full((len(cells), plan.width), plan.reduction.start, accumulator)
        first = recast(convert(table[cells], accumulator) if include_self else first)
        batches = ((slots[chosen], terms(chosen, recast)) for chosen in chunks(ids, plan.width))
        return total("sum" if averages else name, first, batches, include_self)

    totals = reduce(unchanged)
    if can_overflow(name, accumulator):
        refuse_overflow(overflows(name, totals, reduce), cells)
    if averages and weights is not None:
        _divide_by_weights(totals, slots, weights, name == "sqrtn")
    elif averages:
        divisors = counts[:, None].astype(real(accumulator))
        divide(totals, np.sqrt(divisors) if name == "sqrtn" else divisors)
    table[cells] = convert(totals, plan.dtype)


def _divide_by_weights(totals: Array, slots: Array, weights: Array, root: bool) -> None:
    kept = slots != DROPPED
    weights, heads = convert(weights[kept], real(totals.dtype)), weights.shape[1]
    sums = sum_rows(len(totals), slots[kept], multiply(weights, weights) if root else weights)
    divisors = np.repeat(np.sqrt(sums) if root else sums, totals.shape[1] // heads, axis=1)
    divide(totals, divisors)
    totals[divisors == 0] = 0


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


def one_hot(inputs: tuple[Array], backend: object, plan: OneHotPlan) -> Array:
    ids = cell_ids(plan.indexing, inputs[0])
    ids, cells = ids[ids != DROPPED], plan.indexing.cells
    if plan.dtype.kind == "T":
        require_text(plan.op, plan.nbytes, (plan.on, len(ids)), (plan.off, cells))
    result = np.full(cells, plan.off, plan.dtype)
    assign(result, ids, plan.on)
    return result.reshape(plan.shape)


def multi_hot(inputs: tuple[Array, Array], backend: object, plan: MultiHotPlan) -> Array:
    columns = cell_ids(plan.indexing, inputs[0])
    rows = np.repeat(np.arange(plan.shape[0]), np.diff(inputs[1]))
    result = np.zeros(plan.shape, plan.dtype)
    result[rows[columns != DROPPED], columns[columns != DROPPED]] = plan.on
    return result
