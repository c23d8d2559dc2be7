"""The graph of a OneHot plan, in which each chunk of the result needs one chunk of indices."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from dask.array.core import blockwise

from ... import one_hot
from ..._backends.reference.helpers import check_labels
from ..._base.dtypes import Array
from ..._base.plans import OneHotPlan
from .arguments import Backend, read_indices
from .chunks import capacity, chunked, placement, refined, region, row_major
from .errors import checked_cells, relocate


def encode(plan: OneHotPlan, indices: Any, axis: int, mode: str, backend: Backend) -> Any:
    size = plan.dtype.itemsize
    (classes,) = row_major(plan.op, plan.indexing.dims, capacity(size))
    indices = chunked(indices, refined(plan.op, indices.chunks, capacity(size * max(classes))))
    grid = (*indices.chunks[:axis], classes, *indices.chunks[axis:])
    axes = tuple(range(len(grid)))
    return blockwise(
        partial(_encode, plan, axis, mode, backend),
        axes,
        *(indices, axes[:axis] + axes[axis + 1 :]),
        *placement(grid, indices, int(axis == 0)),
        token=plan.op,
        align_arrays=False,
        adjust_chunks=dict(enumerate(grid)),
        meta=np.empty((0,) * len(grid), plan.dtype),
    )


def _encode(
    plan: OneHotPlan,
    axis: int,
    mode: str,
    backend: Backend,
    indices: Any,
    slices: Any,
    end: Array | None,
) -> Any:
    op, indexing = plan.op, plan.indexing
    origin, shape = region(slices, end, indices, int(axis == 0))
    try:
        indices = read_indices(op, replace(indexing, mode=mode), indices)
        if mode == "raise":
            check_labels(op, indices, replace(indexing, shape=indices.shape))
        classes = checked_cells(op, indexing, indices, indices.size).reshape(indices.shape)
    except (IndexError, ValueError) as error:
        raise relocate(error, {indexing.name: origin[:axis] + origin[axis + 1 :]}).error from None
    with backend.entered():
        return one_hot(
            classes - origin[axis],
            shape[axis],
            plan.on,
            plan.off,
            axis=axis,
            dtype=plan.dtype,
            mode="drop",
        )
