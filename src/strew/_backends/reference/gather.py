"""Kernels that only copy rows: the gather, and those of ragged arrays."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import Array, convert
from ..._base.plans import GatherPlan, Plan, RaggedRowsPlan
from .indexing import DROPPED, cell_ids


def gather(inputs: tuple[Array, Array], backend: object, plan: GatherPlan) -> Array:
    indices, x = inputs
    ids = cell_ids(plan.indexing, indices)
    rows, kept = x.reshape(plan.indexing.cells, plan.width), ids != DROPPED
    if kept.all():
        return rows[ids].astype(plan.dtype, copy=False).reshape(plan.shape)
    result = np.full((len(ids), plan.width), plan.default, plan.dtype)
    result[kept] = rows[ids[kept]]
    return result.reshape(plan.shape)


def _places(lengths: Array) -> tuple[Array, Array]:
    """For each element of runs of these lengths, its run and its place in that run."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - (np.cumsum(lengths) - lengths)[runs]


def ragged_to_dense(
    inputs: tuple[Array, Array, Array], backend: object, plan: RaggedRowsPlan
) -> Array:
    values, starts, ends = inputs
    runs, places = _places(np.minimum(ends - starts, plan.length))
    result = np.full((len(starts), plan.length, plan.width), plan.default, plan.dtype)
    result[runs, places] = values.reshape(len(values), plan.width)[starts[runs] + places]
    return result.reshape(plan.shape)


def ragged_gather(
    inputs: tuple[Array, Array, Array], backend: object, plan: RaggedRowsPlan
) -> Array:
    values, starts, splits = inputs
    runs, places = _places(np.diff(splits))
    result: Array = values[starts[runs] + places].astype(plan.dtype, order="C", copy=False)
    return result


def ragged_range(inputs: tuple[Array, Array, Array], backend: object, plan: Plan) -> Array:
    starts, deltas, splits = inputs
    runs, places = _places(np.diff(splits))
    return convert(starts[runs] + places * deltas[runs], plan.dtype)
