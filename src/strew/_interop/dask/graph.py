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

from . import chunks as chunking
from .arguments import is_lazy
from .chunks import Chunks, capacity, chunked, largest, row_major
from .partials import Job, finish, merge, reduce_chunk

_FAN_IN = 16


def reduction(job: Job, indices: Any, values: Any, size: Any = None) -> Any:
    """The lazy result. `size` is a lazy number of cells, for a plan that could not know it."""
    first, last = len(job.outer), len(job.outer) + len(job.lead)
    grid = _input_chunks(job, indices, values, size is None)
    outer, lead, piece = grid[:first], grid[first:last], grid[last:]
    cell_bytes = job.rule.cell_bytes() * largest(outer + piece)
    dims: Chunks = ((nan,),)
    if size is None:
        dims = row_major(job.op, job.indexing.dims, capacity(cell_bytes))
    runs = prod(map(len, dims))
    chunking.require_tasks(job.op, runs * prod(map(len, grid)))

    partials = _partials(job, indices, values, size, grid, dims)
    coordinate = (0,) * (partials.ndim - len(grid))
    # The chunk size decides the tree, whose keys would otherwise mean other tasks in another graph.
    name = f"{job.op}-{tokenize(partials.name, dims, chunking.chunk_bytes())}"
    tasks: dict[Any, Any] = {}
    tree = _Tree(job, tasks, name, cell_bytes, largest(dims), largest(lead) // runs)
    for before, after in product(_blocks(outer), _blocks(piece)):
        inputs = [(partials.name, *before, *at, *after, *coordinate) for at in _blocks(lead)]
        for run, at in enumerate(_blocks(dims)):
            block = (*before, *at, *after)
            shape = tuple(c[i] for c, i in zip(outer + dims + piece, block, strict=True))
            keys = inputs if runs == 1 else tree.shares(inputs, run)
            sized = () if size is None else ((size.name,),)
            tasks[name, *block] = (partial(finish, job, shape), tree.merges(keys), *sized)
    needs = [partials] if size is None else [partials, size]
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=needs)
    result = outer + dims + piece
    meta = np.empty((0,) * len(result), job.rule.default.dtype)
    return GraphArray(graph, name, result, meta=meta)


def _blocks(chunks: Chunks) -> list[tuple[int, ...]]:
    return list(product(*(range(len(along)) for along in chunks)))


def _input_chunks(job: Job, indices: Any, values: Any, sized: bool) -> Chunks:
    """The chunks of [*outer, *lead, *piece]: the values' own, since those cost most to move."""
    first, last = len(job.outer), len(job.outer) + len(job.lead)
    grid: Chunks
    if is_lazy(values) and values.ndim:
        grid = values.chunks
    elif not (is_lazy(indices) and indices.ndim):
        grid = row_major(job.op, job.outer + job.lead + job.piece, capacity(job.rule.cell_bytes()))
    elif job.by_row:
        grid = indices.chunks
    else:
        lead = indices.chunks[: len(job.lead)]
        limit = capacity(job.rule.cell_bytes() * largest(lead))
        rest = row_major(job.op, job.outer + job.piece, limit)
        grid = rest[:first] + lead + rest[first:]
    if job.by_row and sized:
        # Rows are split before bins are, so that a chunk of the result is one run of cells.
        step = capacity(job.rule.cell_bytes() * job.indexing.dims[0])
        rows = tuple(part for length in grid[0] for part in chunking.split(length, step))
        grid = (rows, *grid[1:last])
    return grid


def _partials(job: Job, indices: Any, values: Any, size: Any, grid: Chunks, dims: Chunks) -> Any:
    """The first stage. It is blockwise, so Dask fuses it with whatever loads the chunks."""
    first, last = 0 if job.by_row else len(job.outer), len(job.outer) + len(job.lead)
    axes, index_axes = tuple(range(len(grid))), tuple(range(first, last))
    index_chunks = grid[first:last]
    if indices.ndim > len(index_axes):
        index_axes, index_chunks = (*index_axes, len(grid)), (*index_chunks, indices.shape[-1:])
    indices = chunked(indices, index_chunks[: indices.ndim])
    value_axes = axes[: values.ndim] if values.ndim or is_lazy(values) else None
    out_axes = axes + index_axes[last - first :]
    return blockwise(
        partial(reduce_chunk, job, chunking.run_bounds(dims) if size is None else None),
        out_axes,
        *(indices, index_axes[: indices.ndim]),
        *(chunked(values, grid) if values.ndim else values, value_axes),
        *chunking.placement(grid, indices, first),
        *(size, None if size is None else ()),
        token=f"{job.op}-partial",
        align_arrays=False,
        adjust_chunks=dict.fromkeys(out_axes, 1),
        meta=np.empty((0,) * len(out_axes), object),
    )


class _Tree:
    """Adds the tasks that lie between the first stage and the finished chunks."""

    def __init__(
        self, job: Job, tasks: dict[Any, Any], name: str, cell_bytes: int, cells: int, entries: int
    ) -> None:
        self.merge = partial(merge, job)
        self.tasks = tasks
        self.op, _, self.token = name.partition("-")
        self.room = 2 * capacity(cell_bytes)
        self.cells, self.entries = cells, entries

    def shares(self, keys: list[Any], run: int) -> list[Any]:
        """What each input chunk has for one output chunk, so that only that much is sent to it."""
        return [self._add("share", itemgetter(slice(run, run + 1)), key) for key in keys]

    def merges(self, keys: list[Any]) -> list[Any]:
        """Merge neighbours until one task can take the rest. Each takes about two chunks' worth."""
        entries = max(1, self.entries)
        while True:
            fan_in = min(_FAN_IN, max(2, self.room // max(1, min(self.cells, entries))))
            if len(keys) <= fan_in:
                return keys
            starts = range(0, len(keys), fan_in)
            keys = [self._add("merge", self.merge, keys[i : i + fan_in]) for i in starts]
            entries *= fan_in

    def _add(self, stage: str, *task: Any) -> Any:
        key = f"{self.op}-{stage}-{self.token}", len(self.tasks)
        self.tasks[key] = task
        return key
