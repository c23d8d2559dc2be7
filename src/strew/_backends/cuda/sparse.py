"""Kernels whose results are sparse arrays. Most read the size of their result from the device."""

from __future__ import annotations

import torch
from torch import Tensor

from ..._base.errors import Problem
from ..._base.plans import FillEmptyRowsPlan, IndexedPlan, SparseReshapePlan
from . import casts
from .arrays import DeviceArray, of_flags, of_indices
from .indexing import DROPPED, arange, coordinates, flat_ids, require_within
from .moves import take_rows


def fill_empty_rows(
    plan: FillEmptyRowsPlan, indices: DeviceArray, values: DeviceArray
) -> tuple[DeviceArray, ...]:
    given = casts.integers(indices).reshape(plan.entries, plan.rank)
    require_within(given[:, :1], plan.dense_shape[:1], Problem.BAD_INDEX)
    is_empty = torch.ones(plan.dense_shape[0], dtype=torch.bool, device=given.device)
    is_empty.scatter_(0, given[:, 0], False)
    added = torch.nn.functional.pad(is_empty.nonzero(), (0, plan.rank - 1))
    joined = torch.cat([given, added])
    order = joined[:, 0].argsort(stable=True)
    destination = torch.empty_like(order).scatter_(0, order, arange(len(order), order))
    filled = take_rows(values, order.masked_fill(order >= plan.entries, DROPPED), 1, plan.default)
    reverse_map = of_indices(destination[: plan.entries])
    return of_indices(joined[order]), filled.reshape(-1), of_flags(is_empty), reverse_map


def sort_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The stable order of a matrix's rows, and which in that order differ from the one before."""
    order = arange(len(rows), rows)
    for column in reversed(rows.unbind(1)):
        order = order[column[order].argsort(stable=True)]
    ordered, is_new = rows[order], torch.ones_like(order, dtype=torch.bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(1)
    return order, is_new


def sort_indices(plan: IndexedPlan, indices: DeviceArray) -> tuple[DeviceArray, ...]:
    coordinates(plan.indexing, indices)  # This checks them.
    rows = casts.integers(indices).reshape(plan.indexing.count, len(plan.indexing.dims))
    order, is_new = sort_rows(rows)
    return of_indices(rows[order[is_new]]), of_indices(order), of_indices(is_new.cumsum(0) - 1)


def unravel(flat: Tensor, shape: tuple[int, ...]) -> Tensor:
    result = flat.new_empty((len(flat), len(shape)))
    for axis in reversed(range(len(shape) if len(flat) else 0)):
        result[:, axis], flat = flat % shape[axis], flat // shape[axis]
    return result


def sparse_reshape(plan: SparseReshapePlan, indices: DeviceArray) -> DeviceArray:
    return of_indices(unravel(flat_ids(plan.indexing, indices), plan.new_shape))
