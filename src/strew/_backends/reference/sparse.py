"""Kernels whose results are sparse arrays."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import Array
from ..._base.errors import Fault, Problem
from ..._base.plans import FillEmptyRowsPlan, IndexedPlan, SparseReshapePlan
from .indexing import DROPPED, cell_ids, checked_coordinates
from .rows import require_blanks, take_rows


def fill_empty_rows(
    inputs: tuple[Array, Array], backend: object, plan: FillEmptyRowsPlan
) -> tuple[Array, Array, Array, Array]:
    indices, values = inputs
    indices = np.array(indices).reshape(plan.entries, plan.rank)
    row_count = plan.dense_shape[0]
    _check_rows(indices[:, 0], row_count)
    require_blanks(plan, plan.default, row_count - plan.entries)
    indices = indices.astype(np.int64)

    empty = np.ones(row_count, bool)
    empty[indices[:, 0]] = False
    added = np.zeros((np.count_nonzero(empty), plan.rank), np.int64)
    added[:, 0] = np.flatnonzero(empty)

    indices = np.concatenate([indices, added])
    order = np.argsort(indices[:, 0], kind="stable")
    destination = np.empty(len(order), np.int64)
    destination[order] = np.arange(len(order))
    values = take_rows(
        plan, values, np.where(order < plan.entries, order, DROPPED), 1, plan.default
    )
    return indices[order], values.reshape(-1), empty, destination[: plan.entries]


def _check_rows(rows: Array, row_count: int) -> None:
    bad = (rows < 0) | (rows >= np.int64(row_count))
    if bad.any():
        position = int(bad.argmax())
        raise Fault(Problem.BAD_INDEX, position, rows.item(position))


def sort_indices(inputs: tuple[Array], backend: object, plan: IndexedPlan) -> tuple[Array, ...]:
    coordinates = checked_coordinates(plan.indexing, inputs[0])
    count, rank = coordinates.shape
    order = np.lexsort(coordinates.T[::-1]) if rank else np.arange(count)
    ordered = coordinates[order]
    is_new = np.ones(count, bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    return ordered[is_new], order, np.cumsum(is_new) - 1


def sparse_reshape(inputs: tuple[Array], backend: object, plan: SparseReshapePlan) -> Array:
    flat = cell_ids(plan.indexing, inputs[0])
    result = np.empty(plan.shape, np.int64)
    for axis in reversed(range(len(plan.new_shape))):
        flat, result[:, axis] = np.divmod(flat, plan.new_shape[axis])
    return result
