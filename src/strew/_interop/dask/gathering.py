"""The graph of a Gather plan. A chunk of the result takes its slices from the chunks of `x`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np
from dask.base import tokenize

from ... import gather, gather_nd
from ..._base.dtypes import Array, DType, Shape
from ..._base.fancy_indexing import assign
from ..._base.indexing import Indexing
from ..._base.plans import GatherPlan
from . import chunks as chunking
from . import reach
from .arguments import Backend, StandIn, is_lazy, read_indices, read_values
from .chunks import Chunks, blocks, capacity, chunked, largest
from .errors import checked_cells, relocate


@dataclass(frozen=True)
class Job:
    """A gather from x [*batch, *outer, rows, *piece] at indices [*batch, *own].

    The result is [*batch, *outer, *own, *piece].
    """

    op: str
    indexing: Indexing
    default: Array
    cast: DType | None  # What each chunk of x is cast to.
    backend: Backend
    batch: int  # The number of batch axes.
    rows_known: bool  # If not, the rows of x are in one chunk, which tells their number.


def gathered(
    plan: GatherPlan, indices: StandIn, x: StandIn, cast: DType | None, backend: Backend
) -> Any:
    op, axis = plan.op, plan.indexing.axis
    batch = len(x.shape) - 1 + len(indices.shape) - len(plan.shape)
    indices.require_sizes(op, None if batch else 0)
    x.require_sizes(op, axis if is_lazy(x.array) and x.array.numblocks[axis] == 1 else None)
    job = Job(op, plan.indexing, plan.default, cast, backend, batch, not x.unknown)

    if is_lazy(x.array):
        grid = x.array.chunks
    else:
        grid = indices.array.chunks[:batch] + chunking.whole(x.shape[batch:])
    sources = None if is_lazy(indices.array) else _sources(job, indices.array, grid[axis])
    own = _own_chunks(job, indices.array, grid, sources)
    result, index_grid = grid[:axis] + own + grid[axis + 1 :], grid[:batch] + own
    links = len(grid[axis]) if sources is None else 1
    chunking.require_tasks(op, links * prod(map(len, result)))

    table, lazy_indices = chunked(x.array, grid), chunked(indices.array, index_grid)
    needs = [table, lazy_indices]
    if indices.unknown:
        needs.append(ends := chunking.chunk_ends(lazy_indices))
    token = tokenize(job, table.name, lazy_indices.name)
    name, x_places, index_places = f"{op}-{token}", *map(chunking.slices, (grid, index_grid))
    tasks: dict[Any, Any] = {}
    for at in blocks(index_grid):
        place = chunking.place(index_places, at)
        rows = range(len(grid[axis])) if sources is None else np.unique(sources[place]).tolist()
        end = (ends.name, at[0]) if indices.unknown else None
        given = (lazy_indices.name, *at), end
        for outer, piece in product(blocks(grid[batch:axis]), blocks(grid[axis + 1 :])):
            before = (*at[:batch], *outer)
            parts = [(*before, row, *piece) for row in rows if row >= 0]
            task = partial(_pick if len(parts) > 1 else _take, job, place)
            calls = [
                (partial(task, chunking.place(x_places, part)), (table.name, *part), *given)
                for part in parts
            ]
            block = (*before, *at[batch:], *piece)
            if len(calls) == 1:
                tasks[name, *block] = calls[0]
                continue
            picks = {(f"{op}-pick-{token}", len(tasks) + n): call for n, call in enumerate(calls)}
            shape = tuple(along[i] for along, i in zip(result, block, strict=True))
            tasks |= picks
            tasks[name, *block] = (partial(_assemble, job, shape), list(picks), given[0])
    return chunking.from_tasks(name, tasks, needs, result, plan.dtype)


def _sources(job: Job, indices: Array, rows: tuple[int, ...]) -> Array | None:
    """The chunk of rows that each index reads, or -1. None if the tasks have to find out."""
    if not job.rows_known:
        return None
    try:
        cells = checked_cells(job.op, job.indexing, indices, indices.size)
    except IndexError:
        return None  # As every error in the values, it is raised when the result is computed.
    sources = np.searchsorted(np.cumsum([0, *rows]), cells, "right") - 1
    return sources.reshape(indices.shape)


def _own_chunks(job: Job, indices: Any, grid: Chunks, sources: Array | None) -> Chunks:
    batch, axis = job.batch, job.indexing.axis
    own = indices.chunks[batch:] if is_lazy(indices) else chunking.whole(indices.shape[batch:])
    if sources is not None and sources.size and own and len(grid[axis]) > 1:
        by_place = np.moveaxis(sources, batch, 0).reshape(indices.shape[batch], -1)
        order = np.argsort(by_place, axis=None, kind="stable")
        splits = np.searchsorted(by_place.reshape(-1)[order], np.arange(len(grid[axis])))
        reached = np.split(order // by_place.shape[1], splits)[1:]
        own = (reach.cut(own[0], list(map(reach.distinct, reached))), *own[1:])
    slice_bytes = job.default.itemsize * largest(grid[:axis] + grid[axis + 1 :])
    return chunking.refined(job.op, own, capacity(slice_bytes))


def _read(
    job: Job, place: Any, x_place: Any, x: Any, indices: Any, end: Array | None
) -> tuple[Array, Array]:
    """A chunk of x, and the indices as rows of it. The rows of other chunks are out of range."""
    indexing, axis = job.indexing, job.indexing.axis
    origin, x_origin = chunking.region(place, end, indices, 0)[0], tuple(s.start for s in x_place)
    try:
        indices = read_indices(job.op, indexing, indices)
        x = read_values(job.op, "x", x, job.cast)
        if not job.rows_known:
            shape = (*indexing.bound[:axis], x.shape[axis], *indexing.bound[axis + 1 :])
            indexing = replace(indexing, dims=(x.shape[axis],), bound=shape)
        cells = checked_cells(job.op, indexing, indices, indices.size)
    except (IndexError, ValueError) as error:
        raise relocate(error, {indexing.name: origin, "x": x_origin}).error from None
    return x, (cells - x_origin[axis]).reshape(indices.shape)


def _take(job: Job, *chunks: Any) -> Any:
    """A chunk of the result that reads only this chunk of x."""
    x, rows = _read(job, *chunks)
    options: Any = {"axis": job.indexing.axis, "batch_dims": job.batch, "mode": "drop"}
    with job.backend.entered():
        return gather(x, rows, default_value=job.default, **options)


def _pick(job: Job, *chunks: Any) -> tuple[Array, Array, Array]:
    """For the indices that read this chunk of x: their batches, their places, and their slices."""
    x, rows = _read(job, *chunks)
    x = _by_rows(job, x, 1)
    rows = rows.reshape(len(x), prod(rows.shape[job.batch :]))
    batches, places = np.nonzero((rows >= 0) & (rows < x.shape[1]))
    with job.backend.entered():
        return batches, places, gather_nd(x, np.stack([batches, rows[batches, places]], axis=1))


def _assemble(job: Job, shape: Shape, picks: list[Any], indices: Any) -> Array:
    own, axis = np.shape(indices)[job.batch :], job.indexing.axis
    shape = (*shape[:axis], *own, *shape[axis + len(own) :])
    result = np.full(shape, job.default, job.default.dtype)
    table = _by_rows(job, result, len(own))
    for batches, places, slices in picks:
        assign(table, (batches, places), slices)
    return result


def _by_rows(job: Job, x: Array, rank: int) -> Array:
    """As [batch, rows, outer, piece], where `rank` axes are rows. A view if `x` is contiguous."""
    batch, axis, shape = job.batch, job.indexing.axis, x.shape
    parts = shape[:batch], shape[batch:axis], shape[axis : axis + rank], shape[axis + rank :]
    return x.reshape(tuple(map(prod, parts))).swapaxes(1, 2)
