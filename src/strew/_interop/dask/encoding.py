"""The lazy form of `one_hot`, in which each chunk of the result needs one chunk of indices."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from dask.array.core import blockwise

from ..._base.dtypes import Array
from ..._base.indexing import Indexing
from ..._ops import one_hot as eager
from ..._arguments.options import as_int, freeze
from . import chunks as chunking
from .arguments import Backend, as_inputs, read_indices, shape_of
from .errors import checked_cells, relocate

_OP = "one_hot"


def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any,
    off_value: Any,
    axis: Any,
    dtype: Any,
    mode: str,
    backend: str | None,
) -> Any:
    (indices,) = as_inputs(_OP, mode, indices=indices)
    on, off = freeze(_OP, "on_value", on_value), freeze(_OP, "off_value", off_value)
    depth, axis = as_int(_OP, "depth", depth), as_int(_OP, "axis", axis)
    shape = shape_of(_OP, "indices", indices)
    plan = eager._plan(shape, indices.dtype, depth, on, off, axis, dtype, mode)
    axis %= len(plan.shape)

    (classes,) = chunking.row_major(_OP, (depth,), chunking.capacity(plan.dtype.itemsize))
    indices = _refined(indices, chunking.capacity(plan.dtype.itemsize * max(classes)))
    grid = (*indices.chunks[:axis], classes, *indices.chunks[axis:])
    axes = tuple(range(len(grid)))
    return blockwise(
        partial(_encode, plan.indexing, plan.on, plan.off, axis, Backend.chosen(backend)),
        axes,
        *(indices, axes[:axis] + axes[axis + 1 :]),
        *chunking.placement(grid, indices, int(axis == 0)),
        token=_OP,
        align_arrays=False,
        adjust_chunks=dict(enumerate(grid)),
        meta=np.empty((0,) * len(grid), plan.dtype),
    )


def _refined(indices: Any, limit: int) -> Any:
    """Split the chunks, leading axes first, until none has more than `limit` indices."""
    grid = list(indices.chunks)
    for axis, along in enumerate(grid):
        if not chunking.is_unknown(along):
            step = max(1, limit // max(1, chunking.largest(tuple(grid[axis + 1 :]))))
            chunking.require_tasks(_OP, sum(along) // step)
            grid[axis] = tuple(part for size in along for part in chunking.split(size, step))
    return chunking.chunked(indices, tuple(grid))


def _encode(
    indexing: Indexing,
    on: Array,
    off: Array,
    axis: int,
    backend: Backend,
    indices: Any,
    slices: tuple[slice, ...],
    end: Array | None,
) -> Any:
    origin, shape = chunking.region(slices, end, indices, int(axis == 0))
    try:
        indices = read_indices(_OP, indexing, indices)
        classes = checked_cells(_OP, indexing, indices, indices.size).reshape(indices.shape)
    except (IndexError, ValueError) as error:
        raise relocate(error, {"indices": origin[:axis] + origin[axis + 1 :]}).error from None
    with backend.entered():
        return eager.one_hot(
            classes - origin[axis], shape[axis], on, off, axis=axis, dtype=on.dtype
        )
