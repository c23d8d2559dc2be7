"""Kernels that only copy rows: the gather, and those of ragged arrays."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import Array, convert
from ..._base.plans import GatherPlan, Plan, RaggedRowsPlan
from ..._base.text_sizes import require_text
from .indexing import DROPPED, cell_ids, checked_coordinates
from .rows import require_blanks, rows_at, take_rows


def gather(inputs: tuple[Array, Array], backend: object, plan: GatherPlan) -> Array:
    indices, x = inputs
    if 0 in plan.shape and plan.indexing.dims:
        checked_coordinates(plan.indexing, indices)  # There may be far more ids than indices.
        return np.empty(plan.shape, plan.dtype)
    ids = cell_ids(plan.indexing, indices)
    return take_rows(plan, x, ids, plan.width, plan.default).reshape(plan.shape)


def places_in_runs(lengths: Array) -> tuple[Array, Array]:
    """For each element of runs of these lengths, its run and its place in that run."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - (np.cumsum(lengths) - lengths)[runs]


def ragged_to_dense(
    inputs: tuple[Array, Array, Array], backend: object, plan: RaggedRowsPlan
) -> Array:
    values, starts, ends = inputs
    runs, places = places_in_runs(np.minimum(ends - starts, plan.length))
    if plan.dtype.kind == "T":
        require_blanks(plan, plan.default, (len(starts) * plan.length - len(runs)) * plan.width)
        ids = np.full((len(starts), plan.length), DROPPED)
        ids[runs, places] = starts[runs] + places
        return take_rows(plan, values, ids.ravel(), plan.width, plan.default).reshape(plan.shape)
    result = np.full((len(starts), plan.length, plan.width), plan.default, plan.dtype)
    result[runs, places] = rows_at(values, starts[runs] + places, plan.width)
    return result.reshape(plan.shape)


def ragged_gather(
    inputs: tuple[Array, Array, Array], backend: object, plan: RaggedRowsPlan
) -> Array:
    values, starts, splits = inputs
    if plan.dtype.kind == "T" and plan.shape[0] > (size := len(values)):
        # Counted from the runs' ends, so that too much text is refused before any id is made.
        changes = np.bincount(starts, None, size + 1)
        changes -= np.bincount(starts + np.diff(splits), None, size + 1)
        uses = np.cumsum(changes)[:size].reshape(size, *[1] * (values.ndim - 1))
        require_text(plan.op, plan.nbytes, (values, uses))
    runs, places = places_in_runs(np.diff(splits))
    rows = take_rows(plan, values, starts[runs] + places, plan.width, plan.default)
    return rows.reshape(plan.shape)


def ragged_range(inputs: tuple[Array, Array, Array], backend: object, plan: Plan) -> Array:
    starts, deltas, splits = inputs
    runs, places = places_in_runs(np.diff(splits))
    return convert(starts[runs] + places * deltas[runs], plan.dtype)
