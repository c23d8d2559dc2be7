"""Laying a reduction out as tasks: one for each input chunk, and a tree for each output chunk."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, product
from math import nan, prod
from operator import itemgetter
from typing import Any

import numpy as np
from dask.array.core import blockwise
from dask.base import tokenize

from ..._base.dtypes import Array, Shape
from . import chunks as chunking
from . import reach
from .arguments import count_ids, is_lazy
from .chunks import Chunks, blocks, capacity, chunked, largest, row_major
from .errors import checked_cells, span_in_range
from .partials import Job, finish, merge, reduce_chunk, share
from .shuffles import REDUCED

_FAN_IN = 16


def reduction(job: Job, indices: Any, values: Any, weights: Any, size: Any) -> tuple[Any, ...]:
    """The lazy results. `size` is a lazy number of cells, for a plan that could not know it."""
    grid = _input_chunks(job, indices, values, weights, size is None)
    outer, lead, piece = job.parts(grid)
    cell_bytes = job.cell_bytes() * largest(outer + piece)
    dims: Chunks = ((nan,),)
    if size is None:
        dims = row_major(job.op, job.indexing.dims, capacity(cell_bytes))
    reached = None if is_lazy(indices) else _cells_by_chunk(job, indices, grid[job.indexed])
    if reached and dims and not job.by_row and (row := prod(job.indexing.dims[1:])):
        rows = [cells if row == 1 else reach.distinct(cells // row) for cells in reached.values()]
        dims = (reach.cut(dims[0], rows), *dims[1:])
    runs = prod(map(len, dims))
    chunking.require_tasks(job.op, runs * prod(map(len, outer + piece if reached else grid)))
    bounds = chunking.run_bounds(dims) if size is None else None
    targets = None  # The runs of cells that each chunk of the indices reaches, if that is known.
    if reached is not None and bounds is not None:
        targets = {at: reach.chunks_of(cells, bounds[1:-1]) for at, cells in reached.items()}
        links = sum(map(len, targets.values())) * prod(
            map(len, piece if job.by_row else outer + piece)
        )
        chunking.require_tasks(job.op, links)

    partials = _partials(job, indices, values, weights, size, grid, bounds)
    coordinate = (0,) * (partials.ndim - len(grid))
    # The chunk size decides the tree, whose keys would otherwise mean other tasks in another graph.
    token = tokenize(partials.name, dims, capacity(1), targets is None)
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
    origins = [list(accumulate(along, initial=0)) for along in result]
    sized = () if size is None else ((size.name,),)
    spread = runs if targets is None else min(map(len, targets.values()))
    entries = max(1, largest(lead) // max(1, spread))
    for before, after in product(blocks(outer), blocks(piece)):
        inputs: list[list[Any]] = [[] for _ in range(runs)]
        for at in blocks(lead):
            key = (partials.name, *before, *at, *after, *coordinate)
            own = range(runs) if targets is None else targets[(*before, *at)[job.indexed]].tolist()
            for run in own:  # An output chunk is sent only its own share of each input chunk.
                inputs[run].append(add("share", partial(share, run), key) if own[1:] else key)
        for keys, at in zip(inputs, blocks(dims), strict=True):
            block = (*before, *at, *after)
            shape = tuple(along[i] for along, i in zip(result, block, strict=True))
            origin = tuple(starts[i] for starts, i in zip(origins, block, strict=True))
            tasks[name, *block] = (
                partial(finish, job, origin, shape),
                merged(keys, entries),
                *sized,
            )
    needs = [partials] if size is None else [partials, size]
    if len(job.rules) == 1:
        return (chunking.from_tasks(name, tasks, needs, result, job.rules[0].default.dtype),)
    results = []
    for n, rule in enumerate(job.rules):
        label = f"{job.op}-{rule.name}-{token}"
        parts = {(label, *at): (itemgetter(n), (name, *at)) for at in blocks(result)}
        dtype = rule.default.dtype
        results.append(chunking.from_tasks(label, parts, needs, result, dtype, {name: tasks}))
    return tuple(results)


def _cells_by_chunk(job: Job, indices: Array, grid: Chunks) -> dict[Shape, Array] | None:
    """The cells that each chunk of the indices reaches. None if one of them is out of range."""
    places, reached = chunking.slices(grid), {}
    for at in blocks(grid):
        place = chunking.place(places, at)
        chunk, count = (
            np.asarray(indices[place[: indices.ndim]]),
            prod(s.stop - s.start for s in place),
        )
        try:
            if span_in_range(job.indexing, chunk) is None:
                chunk = checked_cells(job.op, job.indexing, chunk, count)
            reached[at] = reach.distinct(chunk)
        except IndexError:
            return None  # As every error in the values, it is raised when the result is computed.
    return reached


def lazy_count(op: str, name: str, ids: Any) -> Any:
    counts, axes = chunking.measured(ids, partial(count_ids, op, name)), tuple(range(ids.ndim))
    return blockwise(np.max, (), counts, axes, concatenate=True, meta=np.empty((), np.int64))


def _input_chunks(job: Job, indices: Any, values: Any, weights: Any, sized: bool) -> Chunks:
    """The chunks of [*outer, *lead, *piece]: the values' own, since those cost most to move."""
    grid: Chunks
    cell_bytes = job.cell_bytes()
    if job.weights == "value" and not is_lazy(values):
        values = weights
    elif job.weights == "entry" and not is_lazy(indices):
        indices = weights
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


def _partials(
    job: Job, indices: Any, values: Any, weights: Any, size: Any, grid: Chunks, bounds: Array | None
) -> Any:
    """The first stage. It is blockwise, so Dask fuses it with whatever loads the chunks."""
    out_axes = axes = tuple(range(len(grid)))
    index_axes, index_chunks = axes[job.indexed], grid[job.indexed]
    if indices.ndim > len(index_axes):  # The coordinates have an axis of their own, in one chunk.
        index_axes, out_axes = (*index_axes, len(grid)), (*axes, len(grid))
        index_chunks += (indices.shape[-1:],)
    indices = chunked(indices, index_chunks[: indices.ndim])
    value_axes = axes[: values.ndim] if values.ndim or is_lazy(values) else None
    weighed = job.indexed if job.weights == "entry" else slice(None)
    return blockwise(
        partial(reduce_chunk, job, bounds),
        out_axes,
        *(indices, index_axes[: indices.ndim]),
        *(chunked(values, grid) if values.ndim else values, value_axes),
        *((chunked(weights, grid[weighed]), axes[weighed]) if job.weights else (None, None)),
        *chunking.placement(grid, indices, job.indexed.start),
        *(size, None if size is None else ()),
        token=job.op + REDUCED,
        align_arrays=False,
        adjust_chunks=dict.fromkeys(out_axes, 1),
        meta=np.empty((0,) * len(out_axes), object),
    )
