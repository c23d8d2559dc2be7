"""The tasks of a reduction: a partial result per chunk, their merges, and the finished chunk."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ... import unique
from ..._arguments.arrays import as_any_array, as_array
from ..._base import dtypes
from ..._base.casting import cast_exactly
from ..._base.dtypes import Array, DType, Shape
from ..._base.errors import Fault
from ..._base.indexing import Indexing
from ..._base.limits import require_memory
from .arguments import Backend, read_indices
from .chunks import region
from .errors import Failure, checked_cells, relocate
from .states import Groups, Once, Rule, State


@dataclass(frozen=True)
class Job:
    """Values [*outer, *lead, *piece] reduced to [*outer, *indexing.dims, *piece].

    The indices are [*lead], or [*lead, coordinates]. If `by_row`, they are [*outer, *lead].
    """

    op: str
    argument: str  # The name of the values.
    indexing: Indexing
    rule: Rule
    cast: DType | None  # What each chunk of the values is cast to.
    backend: Backend
    outer: Shape
    lead: Shape
    piece: Shape
    by_row: bool = False

    @contextmanager
    def on_backend(self) -> Iterator[None]:
        """A backend without float64 may leave widened totals to the host, in strict mode too."""
        strict = self.backend.strict and not self.rule.widened
        with self.backend._replace(strict=strict).entered(), np.errstate(all="ignore"):
            yield

    @property
    def indexed(self) -> slice:
        """The axes of the values that the indices share."""
        return slice(0 if self.by_row else len(self.outer), len(self.outer) + len(self.lead))

    def parts(self, axes: tuple[Any, ...]) -> tuple[Any, Any, Any]:
        """The outer, middle and piece axes of the values or of the result."""
        first, last = len(self.outer), len(axes) - len(self.piece)
        return axes[:first], axes[first:last], axes[last:]

    def flat(self, shape: Shape) -> Shape:
        """A chunk's shape as three axes. With `by_row`, the middle one takes in the rows."""
        outer, middle, piece = map(prod, self.parts(shape))
        return (1, outer * middle, piece) if self.by_row else (outer, middle, piece)


class Partial(NamedTuple):
    """The state of some cells of one chunk of the result."""

    size: int  # The cells in that chunk.
    cells: Array | None  # None is all of them, in order.
    state: State


# None stands for no entries.
Outcome: TypeAlias = Partial | Failure | None


def reduce_chunk(
    job: Job,
    bounds: Array | None,
    indices: Any,
    values: Any,
    slices: tuple[slice, ...],
    end: Array | None,
    size: Any,
) -> list[Outcome]:
    """Reduce one chunk of the input to a partial result for each run of cells between `bounds`.

    Without bounds there is one run, of `size` cells, which were unknown until now.
    """
    origin, shape = region(slices, end, indices, job.indexed.start)
    if bounds is None:
        require_memory(job.op, int(size) * job.rule.default.itemsize)
        job = replace(job, indexing=replace(job.indexing, dims=(int(size),)))
        bounds = np.array([0, int(size)])
    index_origin = (*origin[job.indexed], 0)[: np.ndim(indices)]
    try:
        with job.on_backend():
            indices = read_indices(job.op, job.indexing, indices)
            return _start(job, indices, _load(job, values, shape), bounds, origin)
    except (IndexError, ValueError) as error:
        failure = relocate(error, {job.indexing.name: index_origin, job.argument: origin})
        return [failure] * (len(bounds) - 1)


def _load(job: Job, values: Any, shape: Shape) -> Array:
    array: Array = (as_array if job.cast is None else as_any_array)(job.op, job.argument, values)
    if array.ndim and array.shape != shape:
        raise ValueError(
            f"{job.op}: a chunk of {job.argument} has shape {array.shape}, but its chunk of "
            f"{job.indexing.name} needs {shape}. Call .compute_chunk_sizes() on both first."
        )
    if job.cast is not None:
        array = cast_exactly(job.op, job.argument, array, job.cast)
    return array if array.ndim else np.broadcast_to(array, shape)


def _start(job: Job, indices: Array, values: Array, bounds: Array, origin: Shape) -> list[Outcome]:
    corner, lead = job.parts(origin)[1], job.parts(values.shape)[1]
    rows = len(values) if job.by_row else 1
    values, bounds = values.reshape(job.flat(values.shape)), bounds * rows
    count, size = values.shape[1], int(bounds[-1])

    def locate(local: Array) -> Array:
        if len(lead) == 1:
            return local + int(corner[0])
        position = np.zeros_like(local)
        for axis in range(len(lead)):
            along = local // prod(lead[axis + 1 :]) % lead[axis]
            position = position * job.lead[axis] + corner[axis] + along
        return position

    # A table of every cell is worth having only if it is no longer than the chunk.
    dense = len(bounds) == 2 and 0 < size <= count
    if dense and rows == len(job.indexing.dims) == 1 and not isinstance(job.rule, Once):
        groups = Groups(indices.reshape(-1), size, job.indexing.mode)
        try:
            return [Partial(size, None, job.rule.start(values, groups, locate))]
        except IndexError:
            pass  # `checked_cells` finds it again, and words it for this op.
    ids = checked_cells(job.op, job.indexing, indices, count, rows)
    if not (size and values.size):
        return [None] * (len(bounds) - 1)
    if dense:
        return [Partial(size, None, job.rule.start(values, Groups(ids, size), locate))]
    cells, ids = unique(ids)
    return _deal(cells, job.rule.start(values, Groups(ids, len(cells)), locate), bounds)


def _deal(cells: Array, state: State, bounds: Array) -> list[Outcome]:
    """Share a state out among the runs. The cell of dropped entries, -1, is before them all."""
    runs = np.searchsorted(bounds, cells, "right").astype(np.min_scalar_type(len(bounds)))
    ends = np.cumsum(np.bincount(runs, minlength=len(bounds)))
    shares = np.split(np.argsort(runs, kind="stable"), ends[:-1])[1:]
    return [
        Partial(int(stop - start), cells[share] - start, tuple(t.take(share, 1) for t in state))
        if len(share)
        else None
        for start, stop, share in zip(bounds[:-1], bounds[1:], shares, strict=True)
    ]


def merge(job: Job, groups: list[list[Outcome]]) -> list[Outcome]:
    """Combine neighbouring partial results, in order. Each comes in a list of one."""
    outcomes = [outcome for (outcome,) in groups]
    if failures := [outcome for outcome in outcomes if isinstance(outcome, Failure)]:
        return [min(failures, key=lambda failure: failure.rank)]
    partials = [outcome for outcome in outcomes if isinstance(outcome, Partial)]
    if len(partials) < 2:
        return [partials[0] if partials else None]
    size, cells = partials[0].size, None
    ids = np.concatenate([np.arange(size) if p.cells is None else p.cells for p in partials])
    tables = zip(*(partial.state for partial in partials), strict=True)
    state = tuple(np.concatenate(parts, axis=1) for parts in tables)
    with job.on_backend():
        if len(ids) < size:
            cells, ids = unique(ids)
        merged = job.rule.merge(state, Groups(ids, size if cells is None else len(cells)))
    return [Partial(size, cells, merged)]


def finish(job: Job, shape: Shape, groups: list[list[Outcome]], size: Any = None) -> Array:
    """One chunk of the result. `size` is the number of cells, if that was unknown until now."""
    (outcome,) = merge(job, groups)
    if isinstance(outcome, Failure):
        raise copy(outcome.error)
    if size is not None:
        outer, _, piece = job.parts(shape)
        shape = (*outer, int(size), *piece)
    default = job.rule.default
    require_memory(job.op, prod(shape) * default.itemsize, "a chunk of the result")
    result = np.full(shape, default, default.dtype)
    if outcome is None:
        return result
    try:
        with np.errstate(all="ignore"):
            values, reached = job.rule.finish(outcome.state)
    except Fault as fault:
        raise job.indexing.repeated(job.op, fault) from None
    values = dtypes.convert(values, default.dtype)
    if reached is not None:
        values = values.copy()
        np.copyto(values, default, where=~reached)
    table = result.reshape(job.flat(shape))
    table[:, slice(None) if outcome.cells is None else outcome.cells] = values
    return result
