"""SegmentScan."""

from __future__ import annotations

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import FLOAT32, INT64, Array, convert
from ..._base.fancy_indexing import assign, pick
from ..._base.order_plans import ScanPlan
from ..._base.reductions import can_overflow, unknown
from ..._base.text_sizes import require_text
from .combine import multiply
from .indexing import DROPPED
from .segment_sort import elements
from .totals import overflows, refuse_overflow, running_sums


def segment_scan(inputs: tuple[Array, ...], backend: object, plan: ScanPlan) -> Array:
    cells, values, counts = elements(inputs, plan)
    # The elements that are kept, one cell after another, each in the order of the scan.
    order = np.flatnonzero(cells != DROPPED)[:: -1 if plan.reverse else 1]
    order = order[np.argsort(cells[order], kind="stable")]
    cells, counts = cells[order], counts[order]
    # Among the values that count: where an element's cell starts, and where its result ends.
    starts = np.searchsorted(cells[counts], cells)
    ends = np.cumsum(counts) - (counts & plan.exclusive)

    result = np.full(len(values), plan.dropped, plan.dtype)
    assign(result, order, plan.nothing)
    if plan.name == "count":
        result[order] = ends - starts
        return result.reshape(plan.shape)
    if plan.decay != 1:
        result[order] = _fading_sums(plan, np.where(counts, values[order], 0), cells)
        return result.reshape(plan.shape)
    running, sources = pick(values, order[counts]), ends[ends > starts] - 1
    if can_overflow(plan.name, plan.dtype):
        running, overflowed = _running_integers(plan, running, cells[counts])
        in_result = np.zeros(len(result), bool)
        in_result[order[ends > starts]] = overflowed[sources]
        refuse_overflow(in_result)
    elif plan.name != "last":
        running = convert(running, FLOAT32) if dtypes.is_half(plan.dtype) else running
        running = convert(_accumulate(plan.name, running, cells[counts]), plan.dtype)
    if plan.dtype.kind == "T":
        require_text(plan.op, plan.nbytes, (running, np.bincount(sources, minlength=len(running))))
    assign(result, order[ends > starts], pick(running, sources))
    return result.reshape(plan.shape)


def _fading_sums(plan: ScanPlan, terms: Array, cells: Array) -> Array:
    """Of values in order of their cells. Each step takes the next entry of every cell."""
    places = np.flatnonzero(np.diff(cells, prepend=-1))
    ends, totals, result = np.append(places[1:], len(cells)), np.zeros(len(places)), terms.copy()
    with np.errstate(all="ignore"):
        while len(places):
            faded = totals * plan.decay if plan.decay else np.zeros_like(totals)
            totals = faded + terms[places]
            result[places] = faded if plan.exclusive else totals
            goes_on = places + 1 < ends
            places, ends, totals = places[goes_on] + 1, ends[goes_on], totals[goes_on]
    return result


def _running_integers(plan: ScanPlan, values: Array, cells: Array) -> tuple[Array, Array]:
    """Running sums or products of integers or timedeltas, and which of them do not fit."""
    integers = values.view(INT64) if plan.dtype.kind == "m" else convert(values, plan.dtype)
    running = _accumulate(plan.name, integers, cells)
    overflowed = overflows(
        plan.name, running, lambda recast: _accumulate(plan.name, recast(integers), cells)
    )
    if plan.dtype.kind != "m":
        return running, overflowed
    times, unknown = running.view(plan.dtype), _accumulate("max", np.isnat(values), cells)
    overflowed = (overflowed | np.isnat(times)) & ~unknown
    times[unknown] = "NaT"
    return times, overflowed


def _accumulate(name: str, values: Array, cells: Array) -> Array:
    """The inclusive scan of values in order of their cells.

    Cells of about the same length are padded into the rows of a matrix, which NumPy can scan.
    """
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    lengths, result = np.diff(starts, append=len(cells)), np.empty_like(values)
    classes = np.frexp(lengths)[1]
    for chosen in (classes == size for size in np.unique(classes)):
        columns = np.arange(lengths[chosen].max())
        inside = columns < lengths[chosen, None]
        places = starts[chosen, None] + columns * inside
        with np.errstate(all="ignore"):
            result[places[inside]] = _scan_rows(name, values[places])[inside]
    return result


def _scan_rows(name: str, rows: Array) -> Array:
    if name in ("min", "max"):
        return _extremes(np.minimum if name == "min" else np.maximum, rows)
    if name == "sum":
        is_float = rows.dtype.kind in "fc"
        return running_sums(rows) if is_float else np.add.accumulate(rows, axis=1, out=rows)
    if name != "prod":
        raise unknown(name, "The reference backend")
    if rows.dtype.kind != "c":
        return np.multiply.accumulate(rows, axis=1, out=rows)
    product = np.ones(len(rows), rows.dtype)
    for column in rows.T:
        column[:] = product = multiply(product, column)
    return rows


def _extremes(ufunc: np.ufunc, rows: Array) -> Array:
    """NaN and NaT propagate, and -0.0 is below 0.0."""
    best: Array = ufunc.accumulate(rows, axis=1)
    if rows.dtype.kind != "f":
        return best
    return np.copysign(best, ufunc.accumulate(np.copysign(1, rows), axis=1))
