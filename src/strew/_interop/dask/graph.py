"""Laying a reduction out as tasks: one for each input chunk, and a tree for each output chunk."""

from __future__ import annotations

from functools import partial
from itertools import product
from math import nan, prod
from operator import itemgetter
from typing import Any

import numpy as np
from dask.array.core import Array as GraphArray
from dask.array.core import blockwise
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from ..._arguments.arrays import as_indices
from ..._arguments.columns import is_column
from ..._base.indexing import check_integers
from . import chunks as chunking
from .arguments import is_lazy
from .chunks import Chunks, capacity, chunked, largest, row_major
from .partials import Job, finish, merge, reduce_chunk

_FAN_IN = 16


def reduction(job: Job, indices: Any, values: Any, size: Any = None) -> Any:
    """The lazy result. `size` is a lazy number of cells, for a plan that could not know it."""
    grid = _input_chunks(job, indices, values, size is None)
    outer, lead, piece = job.parts(grid)
    cell_bytes = job.rule.cell_bytes() * largest(outer + piece)
    dims: Chunks = ((nan,),)
    if size is None:
        dims = row_major(job.op, job.indexing.dims, capacity(cell_bytes))
    runs = prod(map(len, dims))
    chunking.require_tasks(job.op, runs * prod(map(len, grid)))

    partials = _partials(job, indices, values, size, grid, dims)
    coordinate = (0,) * (partials.ndim - len(grid))
    # The chunk size decides the tree, whose keys would otherwise mean other tasks in another graph.
    token = tokenize(partials.name, dims, capacity(1))
    name = f"{job.op}-{token}"
    tasks: dict[Any, Any] = {}
    room, cells = 2 * capacity(cell_bytes), largest(dims)

    def add(stage: str, *task: Any) -> Any:
        key = f"{job.op}-{stage}-{token}", len(tasks)
        tasks[key] = task
        return key

    def merged(keys: list[Any], entries: int) -> list[Any]:
        """Merge neighbours until one task can take the rest. Each takes about two chunks' worth."""
        fan_in = min(_FAN_IN, max(2, room // max(1, min(cells, entries))))
        if len(keys) <= fan_in:
            return keys
        groups = (keys[i : i + fan_in] for i in range(0, len(keys), fan_in))
        keys = [add("merge", partial(merge, job), group) for group in groups]
        return merged(keys, entries * fan_in)

    result = outer + dims + piece
    sized = () if size is None else ((size.name,),)
    entries = max(1, largest(lead) // runs)
    for before, after in product(_blocks(outer), _blocks(piece)):
        keys = inputs = [(partials.name, *before, *at, *after, *coordinate) for at in _blocks(lead)]
        for run, at in enumerate(_blocks(dims)):
            if runs > 1:  # An output chunk is sent only its own share of each input chunk.
                keys = [add("share", itemgetter(slice(run, run + 1)), key) for key in inputs]
            block = (*before, *at, *after)
            shape = tuple(along[i] for along, i in zip(result, block, strict=True))
            tasks[name, *block] = (partial(finish, job, shape), merged(keys, entries), *sized)
    needs = [partials] if size is None else [partials, size]
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=needs)
    meta = np.empty((0,) * len(result), job.rule.default.dtype)
    return GraphArray(graph, name, result, meta=meta)


def count_ids(op: str, name: str, ids: Any) -> int:
    """The largest id plus one, or 0. It is capped to fit int64, far beyond any result's size."""
    ids = as_indices(op, name, ids, "drop") if is_column(ids) else np.asarray(ids)
    check_integers(op, name, ids.dtype)
    return min(max(0, int(ids.max()) + 1), 2**63 - 1) if ids.size else 0


def lazy_count(op: str, name: str, ids: Any) -> Any:
    counts, axes = chunking.measured(ids, partial(count_ids, op, name)), tuple(range(ids.ndim))
    return blockwise(np.max, (), counts, axes, concatenate=True, meta=np.empty((), np.int64))


def _blocks(chunks: Chunks) -> Any:
    return np.ndindex(*map(len, chunks))


def _input_chunks(job: Job, indices: Any, values: Any, sized: bool) -> Chunks:
    """The chunks of [*outer, *lead, *piece]: the values' own, since those cost most to move."""
    grid: Chunks
    cell_bytes = job.rule.cell_bytes()
    if is_lazy(values) and values.ndim:
        grid = values.chunks
    elif not (is_lazy(indices) and indices.ndim):
        grid = row_major(job.op, job.outer + job.lead + job.piece, capacity(cell_bytes))
    elif job.by_row:
        grid = indices.chunks
    else:
        lead = indices.chunks[: len(job.lead)]
        rest = row_major(job.op, job.outer + job.piece, capacity(cell_bytes * largest(lead)))
        grid = rest[: len(job.outer)] + lead + rest[len(job.outer) :]
    if job.by_row and sized:
        # Rows are split before bins are, so that a chunk of the result is one run of cells.
        grid = (chunking.split(grid[0], capacity(cell_bytes * job.indexing.dims[0])), *grid[1:])
    return grid


def _partials(job: Job, indices: Any, values: Any, size: Any, grid: Chunks, dims: Chunks) -> Any:
    """The first stage. It is blockwise, so Dask fuses it with whatever loads the chunks."""
    out_axes = axes = tuple(range(len(grid)))
    index_axes, index_chunks = axes[job.indexed], grid[job.indexed]
    if indices.ndim > len(index_axes):  # The coordinates have an axis of their own, in one chunk.
        index_axes, out_axes = (*index_axes, len(grid)), (*axes, len(grid))
        index_chunks += (indices.shape[-1:],)
    indices = chunked(indices, index_chunks[: indices.ndim])
    value_axes = axes[: values.ndim] if values.ndim or is_lazy(values) else None
    return blockwise(
        partial(reduce_chunk, job, chunking.run_bounds(dims) if size is None else None),
        out_axes,
        *(indices, index_axes[: indices.ndim]),
        *(chunked(values, grid) if values.ndim else values, value_axes),
        *chunking.placement(grid, indices, job.indexed.start),
        *(size, None if size is None else ()),
        token=f"{job.op}-partial",
        align_arrays=False,
        adjust_chunks=dict.fromkeys(out_axes, 1),
        meta=np.empty((0,) * len(out_axes), object),
    )
