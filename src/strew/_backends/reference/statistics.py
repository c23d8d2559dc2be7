"""SegmentStatistic and SegmentSoftmax."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ..._base.dtypes import FLOAT64, INT64, Array, DType, convert, missing, widest
from ..._base.plans import SoftmaxPlan, StatisticPlan
from ..._base.reductions import LONG_SEGMENT, identity, unknown
from .combine import combine, divide
from .elementary import exp_nonpositive, log_of_sum
from .indexing import DROPPED, cell_ids
from .scatter import chunks


class Elements:
    """The data as single elements, each with its own cell, which lets NaNs drop out one by one."""

    def __init__(self, ids: Array, data: Array, plan: StatisticPlan) -> None:
        self.ids, self.plan = ids, plan
        self.rows = data.reshape(len(ids), plan.width)
        self.size = plan.indexing.cells * plan.width

    def __iter__(self) -> Iterator[tuple[Array, Array, Array]]:
        """Cells, values and positions along the ids, in order, a few at a time."""
        plan, width = self.plan, self.plan.width
        for chosen in chunks(self.ids, width):
            values = convert(convert(self.rows[chosen], plan.cast), plan.compute).ravel()
            cells = (self.ids[chosen, None] * width + np.arange(width)).ravel()
            positions = np.repeat(chosen % plan.indexing.group, width)
            kept = ~missing(values) if plan.skip_nan else slice(None)
            yield cells[kept], values[kept], positions[kept]

    def reduce(self, name: str, dtype: DType, term: Callable[..., Array]) -> Array:
        """Reduce `term(cells, values, positions)` by cell."""
        table = np.full((self.size, 1), identity(name, dtype))
        for cells, values, positions in self:
            combine(name, table, cells, term(cells, values, positions)[:, None])
        return table[:, 0]

    def values(self, name: str) -> Array:
        return self.reduce(name, self.plan.compute, lambda cells, values, positions: values)


def segment_statistic(inputs: tuple[Array, Array], backend: object, plan: StatisticPlan) -> Array:
    ids = cell_ids(plan.indexing, inputs[0])
    if 0 in plan.shape:
        return np.empty(plan.shape, plan.dtype)
    elements = Elements(ids, inputs[1], plan)
    counts = elements.reduce("sum", INT64, lambda cells, *_: np.ones_like(cells))
    with np.errstate(all="ignore"):
        result = np.array(convert(_statistic(elements, counts, plan), plan.dtype))
        if plan.name in ("mean", "logsumexp") and (long := counts > LONG_SEGMENT).any():
            wide = _from_total(elements, counts, plan.name, widest(plan.compute))
            result[long] = convert(wide, plan.dtype)[long]
    result[counts == 0] = plan.default
    return result.reshape(plan.shape)


def _statistic(elements: Elements, counts: Array, plan: StatisticPlan) -> Array:
    name = plan.name
    if name == "count":
        return counts
    if name in ("sum", "prod", "min", "max"):
        return elements.values(name)
    if name in ("first", "last"):
        return _first_or_last(elements, name)
    if name in ("argmin", "argmax"):
        return _position_of(elements, elements.values(name[3:]))
    if name in ("mean", "logsumexp"):
        return _from_total(elements, counts, name, plan.compute)
    if name not in ("var", "std"):
        raise unknown(name, "The reference backend")

    # Two passes, both measuring from the segment's first value, so a large mean swamps neither.
    origin = _first_or_last(elements, "first")
    mean = elements.reduce("sum", plan.compute, lambda cells, values, _: values - origin[cells])
    divide(mean, counts)
    squares = elements.reduce(
        "sum", FLOAT64, lambda cells, values, _: _square(values - origin[cells] - mean[cells])
    )
    variance: Array = squares / np.maximum(counts - plan.ddof, 0)
    return np.sqrt(variance) if name == "std" else variance


def _from_total(elements: Elements, counts: Array, name: str, dtype: DType) -> Array:
    """A mean or a logsumexp, from a total of this dtype."""
    if name == "mean":
        mean = elements.reduce("sum", dtype, lambda cells, values, _: values.astype(dtype))
        divide(mean, counts)
        return mean
    top = elements.values("max")
    total = elements.reduce(
        "sum", dtype, lambda cells, values, _: exp_nonpositive(values - top[cells]).astype(dtype)
    )
    return np.where(np.isfinite(top), top + log_of_sum(total), top)


def _square(x: Array) -> Array:
    square: Array = x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x
    return square


def _position_of(elements: Elements, best: Array) -> Array:
    def where_best(cells: Array, values: Array, positions: Array) -> Array:
        return np.where((values == best[cells]) | np.isnan(values), positions, 2**63 - 1)

    return elements.reduce("min", INT64, where_best)


def _first_or_last(elements: Elements, name: str) -> Array:
    winners = elements.reduce("min" if name == "first" else "max", INT64, lambda c, v, at: at)
    result = np.zeros(elements.size, elements.plan.compute)
    for cells, values, positions in elements:
        won = positions == winners[cells]
        result[cells[won]] = values[won]
    return result


def segment_softmax(inputs: tuple[Array, Array], backend: object, plan: SoftmaxPlan) -> Array:
    ids = cell_ids(plan.indexing, inputs[0])
    if 0 in plan.shape:
        return np.empty(plan.shape, plan.dtype)
    kept = ids != DROPPED
    x, ids = convert(inputs[1], plan.compute).reshape(len(ids), plan.width)[kept], ids[kept]
    result = np.full((len(kept), plan.width), -np.inf if plan.log else 0, plan.compute)
    with np.errstate(all="ignore"):
        top = np.full((plan.indexing.cells, plan.width), -np.inf, plan.compute)
        combine("max", top, ids, x)
        shifted = x - np.where(top == -np.inf, 0, top)[ids]
        weights = exp_nonpositive(shifted)
        total = _total(ids, weights, len(top))
        total[total == 0] = 1  # All -inf: the weights are 0, and stay so.
        result[kept] = shifted - log_of_sum(total)[ids] if plan.log else weights / total[ids]
    return convert(result, plan.dtype).reshape(plan.shape)


def _total(ids: Array, rows: Array, cells: int) -> Array:
    """Each cell's sum. That of a long segment is made in float64, and then rounded."""
    total = np.zeros((cells, rows.shape[1]), rows.dtype)
    combine("sum", total, ids, rows)
    if (long := np.bincount(ids, minlength=cells) > LONG_SEGMENT).any():
        wide = np.zeros(total.shape, FLOAT64)
        combine("sum", wide, ids, rows.astype(FLOAT64))
        total[long] = wide[long]
    return total
