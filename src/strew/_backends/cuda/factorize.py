"""Kernels that compare values: Unique, Lookup and DenseToSparse."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ..._base.plans import DenseToSparsePlan, LookupPlan, UniquePlan
from . import casts
from .arrays import DeviceArray, full, of_indices
from .moves import take_rows
from .sparse import sort_rows, unravel


def _keys(x: DeviceArray) -> Tensor:
    """int64 that are equal where the values are. All NaNs are one value, and so are both zeros."""
    if not casts.is_float(x.dtype):
        return casts.integers(x)
    values = casts.floats(x).double()
    return values.masked_fill(values == 0, 0).masked_fill(values.isnan(), np.nan).view(torch.int64)


def unique(plan: UniquePlan, x: DeviceArray) -> tuple[DeviceArray, DeviceArray, DeviceArray | None]:
    slices = _keys(x).reshape(plan.outer, plan.length, plan.inner).transpose(0, 1).flatten(1)
    order, is_new = sort_rows(slices)
    # The sort is stable, so each run of equal slices starts with the first to appear.
    index, by_appearance = order[is_new].sort()
    numbers = by_appearance.argsort()[is_new.cumsum(0) - 1]
    inverse = torch.empty_like(order).scatter_(0, order, numbers)
    counts = of_indices(inverse.bincount()) if plan.counts else None
    return of_indices(inverse), of_indices(index), counts


def lookup(
    plan: LookupPlan, values: DeviceArray, vocabulary: DeviceArray, positions: DeviceArray
) -> DeviceArray:
    if not vocabulary.shape[0]:
        return full(plan.shape, plan.default, values.device)
    (known, order), wanted = _keys(vocabulary).sort(stable=True), _keys(values).reshape(-1)
    places = torch.searchsorted(known, wanted).clamp(max=len(known) - 1)
    found = positions.bits[order[places]].masked_fill(known[places] != wanted, int(plan.default))
    return of_indices(found.reshape(plan.shape))


def dense_to_sparse(plan: DenseToSparsePlan, x: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    differs = _keys(x) != _keys(full((), plan.default, x.device))
    places = differs.reshape(-1).nonzero().reshape(-1)
    return of_indices(unravel(places, x.shape)), take_rows(x, places, 1).reshape(-1)
