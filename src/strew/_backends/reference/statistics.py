"""SegmentStatistic and SegmentStatistics."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._base.dtypes import FLOAT64, INT64, Array, DType, convert, missing, widest
from ..._base.picking import assign, pick
from ..._base.plans import StatisticPlan, StatisticsPlan
from ..._base.reductions import LONG_SEGMENT, identity, unknown
from ..._base.text_sizes import require_text
from .combine import combine, divide, multiply
from .elementary import exp_nonpositive, log_of_sum
from .indexing import DROPPED, cell_ids
from .scatter import chunks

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
        self, ids: Array, cells: int, data: Array, plan: StatisticPlan, weights: Any, mask: Any
    ) -> None:
        """The weights are [len(ids), width], or else one for each id of an outer slice."""
        self.ids, self.plan, self.size = ids, plan, cells * plan.width
        self.rows, self.weights = data.reshape(len(ids), plan.width), weights
        self.mask = None if mask is None else mask.reshape(self.rows.shape)

    def __iter__(self) -> Iterator[Batch]:
        plan, width = self.plan, self.plan.width
        for chosen in chunks(self.ids, width):
            values = convert(convert(pick(self.rows, chosen), plan.cast), plan.compute).ravel()
            cells = (self.ids[chosen, None] * width + np.arange(width)).ravel()
            positions, weights = np.repeat(chosen % plan.indexing.group, width), None
            skipped = missing(values) if plan.skip_nan else np.zeros(len(values), bool)
            if self.mask is not None:
                skipped |= self.mask[chosen].ravel()
            if self.weights is not None:
                weights = self.weights[positions if self.weights.ndim == 1 else chosen].ravel()
                weights = convert(weights, INT64 if values.dtype.kind in "iu" else FLOAT64)
                skipped |= np.isnan(weights) & plan.skip_nan
                if plan.name in ("var", "std"):
                    weights = np.where(np.isfinite(values), weights, np.nan)
                    skipped |= weights == 0
                weights = weights[~skipped]
            yield Batch(cells[~skipped], values[~skipped], positions[~skipped], weights)

    def reduce(self, name: str, dtype: DType, term: Callable[[Batch], Array]) -> Array:
        table = np.full((self.size, 1), identity(name, dtype))
        for batch in self:
            combine(name, table, batch.cells, term(batch)[:, None])
        return table[:, 0]

    def values(self, name: str) -> Array:
        if (dtype := self.plan.compute).kind not in "mM":
            return self.reduce(name, dtype, lambda b: b.values)
        times = self.reduce(name, INT64, lambda b: b.values.view(INT64))
        times[self.reduce("min", INT64, lambda b: b.values.view(INT64)) == _NAT] = _NAT
        return times.view(dtype)


def segment_statistics(inputs: tuple[Array, ...], backend: object, plan: StatisticsPlan) -> Any:
    weights, mask = plan.optional(inputs)
    if plan.weights:
        rows = plan.indexing.count, plan.parts[0].width
        weights = weights.reshape(rows if plan.weights == "value" else plan.indexing.group)
    results = tuple(_one(inputs, part, weights, mask) for part in plan.parts)
    return results if plan.several else results[0]


def segment_statistic(inputs: tuple[Array, Array], backend: object, plan: StatisticPlan) -> Array:
    return _one(inputs, plan, None, None)


def _one(inputs: tuple[Array, ...], plan: StatisticPlan, weights: Any, mask: Any) -> Array:
    ids, cells = cell_ids(plan.indexing, inputs[0]), plan.indexing.cells
    if 0 in plan.shape:
        return np.empty(plan.shape, plan.dtype)
    if plan.dtype.kind == "T":
        empty = max(0, cells - plan.indexing.count) * plan.width
        require_text(plan.op, plan.nbytes, (inputs[1], 1), (plan.default, empty))
    used: Any = slice(None)
    if cells > 2 * len(ids):  # Only the cells in use get any working memory.
        used = np.unique(ids[ids != DROPPED])
        ids, cells = np.where(ids == DROPPED, DROPPED, np.searchsorted(used, ids)), len(used)
    elements = Elements(ids, cells, inputs[1], plan, weights, mask)
    with np.errstate(all="ignore"):
        if weights is None or plan.name == "sum":
            counts = elements.reduce("sum", INT64, lambda b: np.ones_like(b.cells))
        else:
            counts = elements.reduce("sum", FLOAT64, lambda b: b.weights)
        found = np.array(convert(_statistic(elements, counts, plan), plan.dtype))
        long = counts > LONG_SEGMENT
        if plan.name in ("mean", "logsumexp") and weights is None and long.any():
            wide = _from_total(elements, counts, plan.name, widest(plan.compute))
            found[long] = convert(wide, plan.dtype)[long]
    result = np.full((plan.indexing.cells, plan.width), plan.default)
    assign(result, used, np.where(counts == 0, plan.default, found).reshape(cells, plan.width))
    return result.reshape(plan.shape)


def _statistic(elements: Elements, counts: Array, plan: StatisticPlan) -> Array:
    """With weights, the counts of a mean or a variance are the sums of the weights."""
    name, compute, weighted = plan.name, plan.compute, elements.weights is not None
    if name == "count":
        return counts
    if name == "sum" and weighted:
        return elements.reduce(
            name, compute, lambda b: multiply(b.values, convert(b.weights, compute))
        )
    if name == "mean" and weighted:
        wide = widest(compute)
        mean = elements.reduce("sum", wide, lambda b: multiply(b.values.astype(wide), b.weights))
        divide(mean, counts)
        return mean
    if name in ("sum", "prod", "min", "max"):
        return elements.values(name)
    if name in ("first", "last"):
        return _first_or_last(elements, name)
    if name in ("argmin", "argmax"):
        return _position_of(elements, elements.values(name[3:]))
    if name in ("mean", "logsumexp"):
        return _from_total(elements, counts, name, compute)
    if name in ("var", "std"):
        variance = _variance(elements, counts, plan.ddof)
        return np.sqrt(variance) if name == "std" else variance
    raise unknown(name, "The reference backend")


def _from_total(elements: Elements, counts: Array, name: str, dtype: DType) -> Array:
    """A mean or a logsumexp, from a total of this dtype."""
    if name == "mean":
        mean = elements.reduce("sum", dtype, lambda b: b.values.astype(dtype))
        divide(mean, counts)
        return mean
    top = elements.values("max")
    total = elements.reduce(
        "sum", dtype, lambda b: exp_nonpositive(b.values - top[b.cells]).astype(dtype)
    )
    return np.where(np.isfinite(top), top + log_of_sum(total), top)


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
        total = squares - _dot(sums, mean)
        sound = (squares / 32 <= total) & (squares < np.inf)
        if not (again := ~sound & ~np.isnan(sums) & (counts != 0)).any():
            break
        origin[again] += mean[again]
    total[(total < 0) & (total >= squares * -(2.0**-40))] = 0
    total[(squares == np.inf) & ~np.isnan(sums)] = np.inf
    variance: Array = total / (np.maximum(counts - ddof, 0) if ddof else counts)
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
    result = np.zeros(elements.size, elements.plan.compute)
    for batch in elements:
        won = batch.positions == winners[batch.cells]
        assign(result, batch.cells[won], batch.values[won])
    return result
