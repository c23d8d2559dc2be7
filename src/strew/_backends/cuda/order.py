"""SegmentSort. The sorts are torch's, which are stable and exact."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._base.dtypes import FLOAT64
from ..._base.order_plans import SegmentSortPlan
from ..reference.segment_sort import between
from . import casts
from .arrays import DeviceArray, bits_of, full, of_indices
from .grouping import ids_of, require_sortable
from .indexing import DROPPED, arange
from .moves import take_rows
from .statistics import skipped_among

_LAST = 2**63 - 1


def _keys(plan: SegmentSortPlan, data: DeviceArray) -> Tensor:
    """int64 that sort as the values must."""
    if not casts.is_float(data.dtype):
        keys = casts.ordered_integers(data).reshape(-1)
        return ~keys if plan.descending else keys
    values = casts.floats(data).double().reshape(-1)
    if plan.goal not in ("median", "quantile"):
        values = values.masked_fill(values == 0, 0)
    bits = values.view(torch.int64)
    keys = torch.where(bits < 0, bits ^ _LAST, bits)
    return (~keys if plan.descending else keys).masked_fill(values.isnan(), _LAST)


def segment_sort(
    plan: SegmentSortPlan,
    ids: DeviceArray,
    data: DeviceArray | None = None,
    mask: DeviceArray | None = None,
) -> Any:
    rule, size = plan.indexing, plan.indexing.cells * plan.width
    require_sortable(rule.count * plan.width)
    flat, repeat = ids_of(rule, ids)
    rows = arange(repeat, flat)[:, None, None] * prod(rule.dims) + flat[:, None]
    # An element that does not count goes to one more cell, past the last.
    cells = (rows * plan.width + arange(plan.width, flat)).masked_fill(flat[:, None] < 0, size)
    cells = cells.reshape(-1)
    if data is None:
        cells, positions = cells.sort(stable=True)
        keys = cells
    else:
        keys, positions = _keys(plan, data).sort(stable=True)
        if (skipped := skipped_among(plan.skip_nan, mask, data)) is not None:
            cells = cells.masked_fill(skipped, size)
        cells, order = cells[positions].sort(stable=True)
        keys, positions = keys[order], positions[order]
    splits = torch.searchsorted(cells, arange(size + 1, cells))

    if plan.goal == "order":
        keeps_all = rule.mode != "drop" and not plan.skip_nan
        return of_indices(positions if keeps_all else positions[: int(splits[-1])]), of_indices(
            splits
        )
    if plan.goal == "top":
        places = splits[:-1, None] + arange(plan.k, splits)
        places = places.masked_fill(places >= splits[1:, None], DROPPED).reshape(-1)
        return take_rows(of_indices(positions), places, 1, np.array(-1)).reshape(*plan.shape)
    default = np.array(-1) if plan.goal == "most_frequent" else plan.default
    if data is None or not len(cells):
        return full(plan.shape, default, flat.device)
    if plan.goal in ("median", "quantile"):
        ordered = casts.convert(data, FLOAT64).typed().reshape(-1)[positions]
        tables = [_quantiles(plan, ordered, splits, q) for q in plan.fractions or (plan.q,)]
        found = casts.convert(casts.of_floats(torch.stack(tables)), plan.dtype).bits
    else:
        found = _from_runs(plan, cells, keys, positions, size)
    found = found.masked_fill(splits.diff() == 0, bits_of(default))
    return DeviceArray(found.reshape(plan.shape), plan.dtype)


def _quantiles(plan: SegmentSortPlan, ordered: Tensor, splits: Tensor, q: float) -> Tensor:
    """An empty segment gets some other segment's value."""
    lasts = (splits[1:] - 1).clamp(min=0)
    places = (splits.diff() - 1).clamp(min=0).double() * q
    below = (splits[:-1] + places.long()).minimum(lasts)
    a, b = ordered[below], ordered[(below + 1).minimum(lasts)]
    found: Tensor = between(a, b, places - places.floor(), plan.goal == "median", torch.where)
    return found.masked_fill(ordered[lasts].isnan(), np.nan)


def _from_runs(
    plan: SegmentSortPlan, cells: Tensor, keys: Tensor, positions: Tensor, size: int
) -> Tensor:
    """Equal values lie in runs, and the first of a run is the first to appear."""
    begins = torch.ones_like(cells, dtype=torch.bool)
    begins[1:] = (cells[1:] != cells[:-1]) | (keys[1:] != keys[:-1])
    table = cells.new_zeros(size + 1)
    if plan.goal == "nunique":
        return table.scatter_add_(0, cells, begins.long())[:size]
    runs = begins.cumsum(0)
    lengths = torch.searchsorted(runs, runs, right=True) - torch.searchsorted(runs, runs)
    longest = table.scatter_reduce(0, cells, lengths, "amax")
    candidates = positions.masked_fill(lengths < longest[cells], _LAST)
    return table.fill_(_LAST).scatter_reduce_(0, cells, candidates, "amin")[:size]
