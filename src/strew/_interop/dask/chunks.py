"""Choosing the chunks of a result, and telling each task where its chunk lies."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, pairwise
from math import isnan, prod
from typing import Any, TypeAlias

import dask
import numpy as np
from dask.array.core import Array as GraphArray
from dask.array.core import from_array
from dask.base import tokenize
from dask.hashing import hash_buffer_hex
from dask.highlevelgraph import HighLevelGraph
from dask.layers import ArraySliceDep
from dask.utils import parse_bytes

from ..._base.dtypes import Array, DType, Shape
from ..._base.limits import require_memory
from .arguments import is_lazy

Chunks: TypeAlias = tuple[tuple[Any, ...], ...]

# A low estimate of what a task costs the client, for refusing a graph that could never be built.
_TASK_BYTES = 256


def capacity(item_bytes: int) -> int:
    """How many items of this size make a chunk."""
    return max(1, int(parse_bytes(dask.config.get("array.chunk-size"))) // max(1, item_bytes))


def require_tasks(op: str, count: int) -> None:
    require_memory(op, count * _TASK_BYTES, "the task graph, at this array.chunk-size,")


def whole(shape: Shape) -> Chunks:
    return tuple((size,) for size in shape)


def blocks(chunks: Chunks) -> Any:
    return np.ndindex(*map(len, chunks))


def slices(chunks: Chunks) -> list[list[slice]]:
    """Where each chunk of each axis lies. Along an axis of unknown length, all start at 0."""
    edges = [[0] * (len(a) + 1) if is_unknown(a) else accumulate(a, initial=0) for a in chunks]
    return [[slice(*pair) for pair in pairwise(along)] for along in edges]


def place(slices: list[list[slice]], block: Shape) -> tuple[slice, ...]:
    return tuple(along[i] for along, i in zip(slices, block, strict=True))


def from_tasks(
    name: str,
    tasks: dict[Any, Any],
    needs: Iterable[Any],
    chunks: Chunks,
    dtype: DType,
    shared: dict[str, dict[Any, Any]] | None = None,
) -> Any:
    """An array whose tasks read the arrays in `needs`, or a layer that several results share."""
    ((first, layer),) = (shared or {name: tasks}).items()
    graph = HighLevelGraph.from_collections(first, layer, dependencies=list(needs))
    if shared:
        graph = HighLevelGraph(graph.layers | {name: tasks}, graph.dependencies | {name: {first}})
    return GraphArray(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def split(along: tuple[int, ...], step: int) -> tuple[int, ...]:
    """Cut each chunk of an axis into chunks of at most `step`."""
    return tuple(min(step, size - at) for size in along for at in range(0, max(size, 1), step))


def row_major(op: str, shape: Shape, limit: int) -> Chunks:
    """Chunks of at most `limit` cells, each of which is one run of the flattened shape."""
    if 0 in shape:
        return whole(shape)
    require_tasks(op, prod(shape) // limit)
    return refined(op, whole(shape), limit)


def refined(op: str, chunks: Chunks, limit: int) -> Chunks:
    """Split the chunks, leading axes first, until none has more than `limit` elements."""
    grid = list(chunks)
    for axis, along in enumerate(chunks):
        if not is_unknown(along):
            step = max(1, limit // max(1, largest(chunks[axis + 1 :])))
            require_tasks(op, sum(along) // step)
            grid[axis] = split(along, step)
    return tuple(grid)


def run_bounds(chunks: Chunks) -> Array:
    """Where each of `row_major`'s chunks starts in the flattened shape, and where the last ends."""
    sizes = np.ones(1, np.int64)
    for along in chunks:
        sizes = np.multiply.outer(sizes, along).ravel()
    return np.concatenate([[0], np.cumsum(sizes)])


def largest(chunks: Chunks) -> int:
    """The elements in the largest chunk. An unknown length counts as one."""
    return int(prod(1 if is_unknown(along) else max(along) for along in chunks))


def is_unknown(along: tuple[Any, ...]) -> bool:
    return any(map(isnan, along))


def chunked(x: Any, chunks: Chunks) -> Any:
    """A NumPy or Dask array in these chunks. An axis of unknown length stays as it is."""
    if is_lazy(x) and x.size == 0 and x.chunks != chunks:  # Dask leaves an empty array as it is.
        x = np.empty(x.shape, x.dtype)
    if not is_lazy(x):
        return from_array(x, chunks, name=f"array-{tokenize(_contents(x), chunks)}")
    changes = {
        axis: along
        for axis, along in enumerate(chunks)
        if not is_unknown(along) and along != x.chunks[axis]
    }
    return x.rechunk(changes) if changes else x


def _contents(x: Array) -> Any:
    """What tells two arrays apart. Dask alone would join strings with "-", and read numbers in the
    order of their memory, so that ["a-b", "c"] is ["a", "b-c"] and a matrix is its transpose.
    """
    if x.dtype.hasobject or isinstance(x, np.ma.MaskedArray):
        return hash_buffer_hex(pickle.dumps(x))
    return x, x.strides


def measured(x: Any, measure: Callable[[Any], int]) -> Any:
    """An array with one integer for each chunk of `x`."""
    ones = tuple((1,) * count for count in x.numblocks)
    meta = np.empty((0,) * x.ndim, np.int64)
    return x.map_blocks(partial(_measure, measure), chunks=ones, meta=meta)


def _measure(measure: Callable[[Any], int], block: Any) -> Array:
    return np.full((1,) * np.ndim(block), measure(block), np.int64)


def placement(chunks: Chunks, indices: Any, axis: int) -> tuple[Any, ...]:
    """Two arguments for `blockwise` over `chunks`, which `region` turns into a chunk's place.

    `axis` is where the first axis of `indices` lies. If its length is unknown, a chunk's end is a
    running total, which waits only for the chunks before it.
    """
    known = tuple((1,) * len(along) if is_unknown(along) else along for along in chunks)
    slices = ArraySliceDep(known), tuple(range(len(chunks)))
    if not indices.ndim or not is_unknown(indices.chunks[0]):
        return *slices, None, None
    return *slices, chunk_ends(indices), (axis,)


def chunk_ends(x: Any) -> Any:
    """Where each chunk of the first axis of `x` ends, as a lazy array with a chunk for each."""
    column = x.blocks[(slice(None), *[0] * (x.ndim - 1))]
    return measured(column, len).ravel().cumsum(axis=0)


def region(
    slices: tuple[slice, ...], end: Array | None, indices: Array, axis: int
) -> tuple[Shape, Shape]:
    """The origin and the shape of a task's chunk."""
    if end is not None:
        slices = (*slices[:axis], slice(end[0] - len(indices), end[0]), *slices[axis + 1 :])
    return tuple(int(s.start) for s in slices), tuple(int(s.stop - s.start) for s in slices)
