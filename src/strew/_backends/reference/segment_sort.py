"""SegmentSort."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import FLOAT64, Array, convert
from ..._base.fancy_indexing import pick
from ..._base.order_plans import ScanPlan, SegmentSortPlan
from ..._base.plans import UniquePlan
from .factorize import unique
from .indexing import DROPPED, cell_ids


def elements(
    inputs: tuple[Array, ...], plan: ScanPlan | SegmentSortPlan
) -> tuple[Array, Array, Array]:
    """For each element of the data: its own cell or DROPPED, its value, and whether it counts."""
    ids = cell_ids(plan.indexing, inputs[0])[:, None]
    columns = np.arange(plan.width if len(ids) else 0)
    cells = np.where(ids == DROPPED, DROPPED, ids * plan.width + columns).ravel()
    values = inputs[1].ravel() if len(inputs) > 1 else np.zeros(len(cells), bool)
    values = values.astype(dtypes.native(values.dtype), copy=False)
    if values.dtype == bool:
        values = values.view(np.uint8) != 0
    counts = cells != DROPPED
    if len(inputs) > 2:
        counts &= ~inputs[2].ravel()
    if plan.skip_nan:
        counts &= ~_missing(values)
    return cells, values, counts


def _missing(values: Array) -> Array:
    if not dtypes.can_be_missing(values.dtype):
        return np.zeros(len(values), bool)
    with np.errstate(invalid="ignore"):
        return dtypes.missing(convert(values, FLOAT64) if dtypes.is_half(values.dtype) else values)


def segment_sort(inputs: tuple[Array, ...], backend: object, plan: SegmentSortPlan) -> Any:
    cells, values, counts = elements(inputs, plan)
    if plan.goal != "order" and 0 in plan.shape:
        return np.empty(plan.shape, plan.dtype)
    positions = np.flatnonzero(counts)
    ranks = _ranks(pick(values, positions), plan)
    order = np.lexsort((ranks, cells[positions]))
    positions, ranks = positions[order], ranks[order]
    cells = cells[positions]
    splits = np.searchsorted(cells, np.arange(plan.indexing.cells * plan.width + 1))
    sizes = np.diff(splits)

    if plan.goal == "order":
        return positions.astype(np.int64, copy=False), splits.astype(np.int64, copy=False)
    if plan.goal == "top":
        result = np.full(plan.shape, -1, np.int64)
        places = np.arange(len(cells)) - splits[cells]
        chosen = places < plan.k
        result[cells[chosen], places[chosen]] = positions[chosen]
        return result
    result = np.full(len(sizes), -1 if plan.goal == "most_frequent" else plan.default, plan.dtype)
    starts, filled = splits[:-1][sizes > 0], sizes > 0
    if plan.goal in ("median", "quantile"):
        ordered, fractions = convert(values[positions], FLOAT64), plan.fractions or (plan.q,)
        result = np.tile(result, (len(fractions), 1))
        for row, q in zip(result, fractions, strict=True):
            row[filled] = convert(_quantiles(ordered, starts, sizes[filled], plan, q), plan.dtype)
        return result.reshape(plan.shape)

    # Equal values now lie in runs, and the first of a run is the first to appear.
    runs = np.flatnonzero((np.diff(cells, prepend=-1) != 0) | (np.diff(ranks, prepend=-1) != 0))
    first_runs = np.searchsorted(runs, starts)
    if plan.goal == "nunique":
        result[filled] = np.diff(first_runs, append=len(runs))
    else:
        best = np.lexsort((positions[runs], -np.diff(runs, append=len(cells)), cells[runs]))
        result[filled] = positions[runs[best[first_runs]]]
    return result.reshape(plan.shape)


def _ranks(values: Array, plan: SegmentSortPlan) -> Array:
    """Integers from 0 that sort as the values must. Where only ties matter, they only tie alike."""
    missing = _missing(values)
    known = pick(values, ~missing)
    if plan.goal in ("nunique", "most_frequent"):
        layout = {"outer": 1, "length": len(known), "inner": 1, "counts": False}
        fields: dict[str, Any] = {"shape": known.shape, "dtype": known.dtype, **layout}
        places = unique((known,), None, UniquePlan(kernel="Unique", op=plan.op, **fields))[0]
    else:
        places = np.unique(_comparable(known, plan), return_inverse=True)[1]
    ranks = np.full(len(values), len(values), np.int64)
    ranks[~missing] = len(values) - 1 - places if plan.descending else places
    return ranks


def _comparable(values: Array, plan: SegmentSortPlan) -> Array:
    if dtypes.kind(values.dtype) == "float":
        values = convert(values, FLOAT64)
        bits = (values if plan.goal in ("median", "quantile") else values + 0).view(np.int64)
        return np.where(bits < 0, bits ^ (2**63 - 1), bits)
    if values.dtype.kind not in "OT":
        return values
    return np.array([_utf8(plan.op, item) for item in values.tolist()], object)


def _utf8(op: str, item: Any) -> bytes:
    """UTF-8 sorts by code point."""
    if isinstance(item, str | bytes):
        return item.encode(errors="surrogatepass") if isinstance(item, str) else item
    raise TypeError(
        f"{op}: data holds a {type(item).__name__}, but the only objects that sort are strings."
    )


def _quantiles(
    ordered: Array, starts: Array, sizes: Array, plan: SegmentSortPlan, q: float
) -> Array:
    places = (sizes - 1) * q
    below, lasts = places.astype(np.int64), starts + sizes - 1
    a, b = ordered[starts + below], ordered[np.minimum(starts + below + 1, lasts)]
    with np.errstate(all="ignore"):
        found = between(a, b, places - below, plan.goal == "median")
        return np.where(np.isnan(ordered[lasts]), np.nan, found)


def between(a: Any, b: Any, t: Any, is_median: bool, where: Any = np.where) -> Any:
    """The point a fraction `t` of the way from `a` to `b`.

    It is rounded as in NumPy's `median` or `quantile`, but is right at infinities and overflows.
    """
    step = b - a
    x = (a + b) / 2 if is_median else where(t < 0.5, a + step * t, b - step * (1 - t))
    return where((t == 0) | (a == b), a, where(abs(x) < np.inf, x, a * (1 - t) + b * t))
