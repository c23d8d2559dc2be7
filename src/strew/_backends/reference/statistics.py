"""SegmentStatistics."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._base.dtypes import FLOAT64, INT64, Array, DType, convert, missing, widest
from ..._base.fancy_indexing import assign, pick
from ..._base.plans import StatisticsPlan
from ..._base.reductions import can_overflow, identity, unknown
from ..._base.statistics import Statistic
from ..._base.text_sizes import require_text
from .combine import divide, multiply
from .elementary import exp_nonpositive, log_of_sum
from .indexing import DROPPED, cell_ids
from .scatter import chunks
from .totals import Recast, overflows, refuse_overflow, total, unchanged

_NAT = np.iinfo(np.int64).min


class Batch(NamedTuple):
    """Some elements that count, in order."""

    cells: Array
    values: Array
    positions: Array  # Along the ids.
    weights: Any  # None without weights.


class Elements:
    """The data as single elements, each with its own cell, which lets NaNs drop out one by one."""

    def __init__(
        self,
        ids: Array,
        cells: int,
        data: Array,
        plan: StatisticsPlan,
        part: Statistic,
        weights: Any,
        mask: Any,
    ) -> None:
        """The weights are [len(ids), width], or else one for each id of an outer slice."""
        self.ids, self.plan, self.part, self.size = ids, plan, part, cells * plan.width
        self.rows, self.weights = data.reshape(len(ids), plan.width), weights
        self.mask = None if mask is None else mask.reshape(self.rows.shape)

    def __iter__(self) -> Iterator[Batch]:
        plan, part, width = self.plan, self.part, self.plan.width
        for chosen in chunks(self.ids, width):
            values = convert(convert(pick(self.rows, chosen), part.cast), part.compute).ravel()
            cells = (self.ids[chosen, None] * width + np.arange(width)).ravel()
            positions, weights = np.repeat(chosen % plan.indexing.group, width), None
            skipped = missing(values) if plan.skip_nan else np.zeros(len(values), bool)
            if self.mask is not None:
                skipped |= self.mask[chosen].ravel()
            if self.weights is not None:
                weights = self.weights[positions if self.weights.ndim == 1 else chosen].ravel()
                weights = convert(weights, values.dtype if values.dtype.kind in "iu" else FLOAT64)
                skipped |= np.isnan(weights) & plan.skip_nan
                if part.name == "sum":  # It keeps its place, as in a sum of data * weights.
                    values = np.where(weights == 0, 0, values)
                else:
                    skipped |= weights == 0
                if part.name in ("var", "std"):
                    weights = np.where(np.isfinite(values), weights, np.nan)
                weights = weights[~skipped]
            yield Batch(cells[~skipped], values[~skipped], positions[~skipped], weights)

    def reduce(self, name: str, dtype: DType, term: Callable[[Batch], Array]) -> Array:
        first = np.full((self.size, 1), identity(name, dtype))
        return total(name, first, ((batch.cells, term(batch)[:, None]) for batch in self))[:, 0]

    def totals(self, recast: Recast = unchanged) -> Array:
        """The plan's sums or products, with any weights. Times are taken as integers."""
        dtype = INT64 if self.part.compute.kind == "m" else self.part.compute

        def term(b: Batch) -> Array:
            values = recast(b.values.view(dtype))
            if b.weights is None:
                return values
            return multiply(values, recast(convert(b.weights, dtype)))

        first = recast(np.full((self.size, 1), identity(self.part.name, dtype)))
        return total(self.part.name, first, ((b.cells, term(b)[:, None]) for b in self))[:, 0]

    def holds_nat(self) -> Array:
        return np.asarray(self.reduce("min", INT64, lambda b: b.values.view(INT64)) == _NAT)

    def values(self, name: str) -> Array:
        if (dtype := self.part.compute).kind not in "mM":
            return self.reduce(name, dtype, lambda b: b.values)
        times = self.reduce(name, INT64, lambda b: b.values.view(INT64))
        times[self.holds_nat()] = _NAT
        return times.view(dtype)


def segment_statistics(inputs: tuple[Array, ...], backend: object, plan: StatisticsPlan) -> Any:
    weights, mask = plan.optional(inputs)
    if plan.weights:
        rows = plan.indexing.count, plan.width
        weights = weights.reshape(rows if plan.weights == "value" else plan.indexing.group)
    results = tuple(_one(inputs, plan, n, weights, mask) for n in range(len(plan.parts)))
    return results if plan.several else results[0]


def _one(
    inputs: tuple[Array, ...], plan: StatisticsPlan, number: int, weights: Any, mask: Any
) -> Array:
    part = plan.parts[number]
    ids, cells = cell_ids(plan.indexing, inputs[0]), plan.indexing.cells
    if 0 in plan.shape:
        return np.empty(plan.shape, part.dtype)
    if part.dtype.kind == "T":
        empty = max(0, cells - plan.indexing.count) * plan.width
        require_text(plan.op, plan.nbytes, (inputs[1], 1), (part.default, empty))
    used = None
    if cells > 2 * len(ids):  # Only the cells in use get any working memory.
        used = np.unique(ids[ids != DROPPED])
        ids, cells = np.where(ids == DROPPED, DROPPED, np.searchsorted(used, ids)), len(used)
    elements = Elements(ids, cells, inputs[1], plan, part, weights, mask)
    with np.errstate(all="ignore"):
        if weights is None or part.name == "sum":
            counts = elements.reduce("sum", INT64, lambda b: np.ones_like(b.cells))
        else:
            counts = elements.reduce("sum", FLOAT64, lambda b: b.weights)
        if can_overflow(part.name, part.dtype):
            found, overflowed = _integer_totals(elements, part)
            refuse_overflow(overflowed.reshape(cells, plan.width), used, number)
        else:
            found = convert(_statistic(elements, counts, part), part.dtype)
    result = np.full((plan.indexing.cells, plan.width), part.default)
    found = np.where(counts == 0, part.default, found).reshape(cells, plan.width)
    assign(result, slice(None) if used is None else used, found)
    return result.reshape(plan.shape)


def _integer_totals(elements: Elements, part: Statistic) -> tuple[Array, Array]:
    """Sums or products of integers or timedeltas, and which of them do not fit."""
    totals = elements.totals()
    overflowed = overflows(part.name, totals, elements.totals)
    if part.dtype.kind != "m":
        narrow = convert(totals, part.dtype)
        return narrow, overflowed | (narrow != totals)
    unknown = elements.holds_nat()
    overflowed = (overflowed | (totals == _NAT)) & ~unknown
    return np.where(unknown, _NAT, totals).view(part.dtype), overflowed


def _statistic(elements: Elements, counts: Array, part: Statistic) -> Array:
    """With weights, the counts of a mean or a variance are the sums of the weights."""
    name = part.name
    if name == "count":
        return counts
    if name in ("sum", "prod"):
        return elements.totals()
    if name == "mean":
        mean = elements.reduce("sum", widest(part.compute), _weighted_value)
        divide(mean, counts)
        return mean
    if name in ("min", "max"):
        return elements.values(name)
    if name in ("first", "last"):
        return _first_or_last(elements, name)
    if name in ("argmin", "argmax"):
        return _position_of(elements, elements.values(name[3:]))
    if name == "logsumexp":
        top = elements.values("max")
        sums = elements.reduce("sum", top.dtype, lambda b: exp_nonpositive(b.values - top[b.cells]))
        return np.where(np.isfinite(top), top + log_of_sum(sums), top)
    if name in ("var", "std"):
        variance = _variance(elements, counts, elements.plan.ddof)
        return np.sqrt(variance) if name == "std" else variance
    raise unknown(name, "The reference backend")


def _weighted_value(b: Batch) -> Array:
    wide = b.values.astype(widest(b.values.dtype))
    return wide if b.weights is None else multiply(wide, b.weights)


def _variance(elements: Elements, counts: Array, ddof: float) -> Array:
    """Measured from the segment's first value, so that a large mean swamps nothing.

    Where that value lies so far out that over five bits cancel, it is measured again from the mean.
    """
    origin = _first_or_last(elements, "first")

    def term(b: Batch) -> Array:
        distances: Array = b.values - origin[b.cells]
        return distances if b.weights is None else multiply(distances, b.weights)

    def square(b: Batch) -> Array:
        return _dot(term(b), b.values - origin[b.cells])

    for _ in range(2):
        sums = elements.reduce("sum", origin.dtype, term)
        squares = elements.reduce("sum", FLOAT64, square)
        divide(mean := sums.copy(), counts)
        spread = squares - _dot(sums, mean)
        sound = (squares / 32 <= spread) & (squares < np.inf)
        if not (again := ~sound & ~np.isnan(sums) & (counts != 0)).any():
            break
        origin[again] += mean[again]
    spread[(spread < 0) & (spread >= squares * -(2.0**-40))] = 0
    spread[(squares == np.inf) & ~np.isnan(sums)] = np.inf
    variance: Array = spread / (np.maximum(counts - ddof, 0) if ddof else counts)
    return variance


def _dot(a: Array, b: Array) -> Array:
    dot: Array = a.real * b.real + a.imag * b.imag if a.dtype.kind == "c" else a * b
    return dot


def _position_of(elements: Elements, best: Array) -> Array:
    def where_best(b: Batch) -> Array:
        return np.where((b.values == best[b.cells]) | np.isnan(b.values), b.positions, 2**63 - 1)

    return elements.reduce("min", INT64, where_best)


def _first_or_last(elements: Elements, name: str) -> Array:
    winners = elements.reduce("min" if name == "first" else "max", INT64, lambda b: b.positions)
    result = np.zeros(elements.size, elements.part.compute)
    for batch in elements:
        won = batch.positions == winners[batch.cells]
        assign(result, batch.cells[won], batch.values[won])
    return result
