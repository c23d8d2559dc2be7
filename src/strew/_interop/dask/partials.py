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
from ..._base import dtypes
from ..._base.dtypes import Array, DType, Shape
from ..._base.errors import Fault, Problem, at_element, moved, overflow
from ..._base.fancy_indexing import assign
from ..._base.indexing import Indexing
from ..._base.limits import require_memory
from ..._base.no_value import advice
from .arguments import FIND_SIZES, Backend, read_indices, read_values
from .chunks import region
from .entries import Entries, EntryCells
from .errors import Failure, checked_cells, relocate, span_in_range
from .states import Once, Rule, State

_WIDE = 64  # Values for each cell.


@dataclass(frozen=True)
class Job:
    """Values [*outer, *lead, *piece] reduced to [*outer, *indexing.dims, *piece].

    The indices are [*lead], or [*lead, coordinates]. If `by_row`, they are [*outer, *lead].
    """

    op: str
    argument: str  # The name of the values.
    indexing: Indexing
    rules: tuple[Rule, ...]  # One for each result.
    cast: DType | None  # What each chunk of the values is cast to.
    backend: Backend
    outer: Shape
    lead: Shape
    piece: Shape
    by_row: bool = False
    skip_nan: bool | None = None  # None for an op that lacks the option.
    weights: str | None = None  # Their layout, as in `StatisticsPlan`.
    weight_dtype: DType | None = None

    def cell_bytes(self) -> int:
        return sum(rule.cell_bytes() for rule in self.rules)

    @contextmanager
    def on_backend(self) -> Iterator[None]:
        """A backend without float64 may leave widened totals to the host, in strict mode too."""
        strict = self.backend.strict and not any(rule.widened for rule in self.rules)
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
    states: tuple[State, ...]  # One for each rule.


# The partial results for those runs of cells that have any, by the number of the run.
Outcome: TypeAlias = dict[int, Partial] | Failure


def reduce_chunk(
    job: Job,
    bounds: Array | None,
    indices: Any,
    values: Any,
    weights: Any,
    slices: tuple[slice, ...],
    end: Array | None,
    size: Any,
) -> Outcome:
    """Reduce one chunk of the input to a partial result for each run of cells between `bounds`.

    Without bounds there is one run, of `size` cells, which were unknown until now.
    """
    origin, shape = region(slices, end, indices, job.indexed.start)
    if bounds is None:
        require_memory(job.op, int(size) * sum(rule.default.itemsize for rule in job.rules))
        job = replace(job, indexing=replace(job.indexing, dims=(int(size),)))
        bounds = np.array([0, int(size)])
    weighed = job.indexed if job.weights == "entry" else slice(None)
    origins = {job.indexing.name: (*origin[job.indexed], 0)[: np.ndim(indices)]}
    origins |= {job.argument: origin, "weights": origin[weighed]}
    try:
        with job.on_backend():
            indices = read_indices(job.op, job.indexing, indices)
            values = _load(job, job.argument, values, job.cast, shape)
            if job.weights:
                weights = _load(job, "weights", weights, job.weight_dtype, shape[weighed])
            return _start(job, indices, values, weights, bounds, origin)
    except (IndexError, ValueError) as error:
        return relocate(error, origins)


def _load(job: Job, name: str, chunk: Any, cast: DType | None, shape: Shape) -> Array:
    array: Array = read_values(job.op, name, chunk, cast, job.skip_nan)
    if array.ndim and array.shape != shape:
        raise ValueError(
            f"{job.op}: a chunk of {name} has shape {array.shape}, but its chunk of "
            f"{job.indexing.name} needs {shape}. {FIND_SIZES}"
        )
    return array if array.shape == shape else np.broadcast_to(array, shape)


def _flatten(job: Job, values: Array, weights: Any) -> tuple[Array, Any, Any]:
    """The values, the mask and the weights, as `Entries` has them."""
    shape = job.flat(values.shape)
    mask = values.mask.reshape(shape) if isinstance(values, np.ma.MaskedArray) else None
    if weights is not None:
        if isinstance(weights, np.ma.MaskedArray):
            weights = np.where(weights.mask, _missing_weight(weights.dtype), weights.data)
        weights = weights.reshape((1, shape[1], 1) if job.weights == "entry" else shape)
        if job.skip_nan and (missing := np.isnan(weights)).any():
            mask = np.broadcast_to(missing if mask is None else missing | mask, shape)
    return np.asarray(values).reshape(shape), mask, weights


def _missing_weight(dtype: DType) -> Array:
    return np.array(np.nan if dtypes.kind(dtype) == "float" else 0, dtype)


def _start(
    job: Job, indices: Array, values: Array, weights: Any, bounds: Array, origin: Shape
) -> Outcome:
    corner, lead = job.parts(origin)[1], job.parts(values.shape)[1]
    rows = len(values) if job.by_row else 1
    values, mask, weights = _flatten(job, values, weights)
    bounds = bounds if rows == 1 else bounds * rows
    count, size = values.shape[1], int(bounds[-1])

    def locate(local: Array) -> Array:
        if len(lead) == 1:
            return local + int(corner[0])
        position = np.zeros_like(local)
        for axis in range(len(lead)):
            along = local // prod(lead[axis + 1 :]) % lead[axis]
            position = position * job.lead[axis] + corner[axis] + along
        return position

    def states(*groups: Any) -> tuple[State, ...]:
        entries = Entries(values, EntryCells(*groups), locate, bool(job.skip_nan), mask, weights)
        return tuple(rule.start(entries) for rule in job.rules)

    # A table of every cell is worth having only if it is no longer than the chunk.
    dense = len(bounds) == 2 and 0 < size <= count
    if dense and rows == len(job.indexing.dims) == 1 and not isinstance(job.rules[0], Once):
        try:
            return {0: Partial(size, None, states(indices.reshape(-1), size, job.indexing.mode))}
        except IndexError:
            pass  # `checked_cells` finds it again, and words it for this op.
    # Sorted ids reach a short stretch of the cells, which serves as well.
    span = span_in_range(job.indexing, indices) if rows == 1 and values.size and not dense else None
    if span is not None and len(span) <= count:
        local = np.subtract(indices.reshape(-1), span.start, dtype=np.int64, casting="unsafe")
        return _deal(np.arange(span.start, span.stop), states(local, len(span)), bounds)
    ids = checked_cells(job.op, job.indexing, indices, count, rows)
    if not (size and values.size):
        return {}
    if dense:
        return {0: Partial(size, None, states(ids, size))}
    cells, ids = unique(ids)
    return _deal(cells, states(ids, len(cells)), bounds)


def _deal(cells: Array, states: tuple[State, ...], bounds: Array) -> Outcome:
    """Share the states out among the runs. The cell of dropped entries, -1, is before them all."""
    runs = np.searchsorted(bounds, cells, "right").astype(np.min_scalar_type(len(bounds)))
    order = np.argsort(runs, kind="stable")
    shares = {}
    for chosen in np.split(order, np.flatnonzero(np.diff(runs[order])) + 1):
        if (run := int(runs[chosen[0]]) - 1) >= 0:
            # A view would keep the other runs' shares in memory.
            is_all = len(chosen) == len(cells)
            tables = tuple(
                tuple(x if is_all else x.take(chosen, 1) for x in state) for state in states
            )
            start, stop = bounds[run : run + 2]
            shares[run] = Partial(int(stop - start), cells[chosen] - start, tables)
    return shares


def share(run: int, outcome: Outcome) -> Outcome:
    """What one run of cells needs of a chunk's outcome."""
    if isinstance(outcome, Failure):
        return outcome
    return {run: outcome[run]} if run in outcome else {}


def merge(job: Job, outcomes: list[Outcome]) -> Outcome:
    """Combine neighbouring partial results of one run, in order."""
    if failures := [outcome for outcome in outcomes if isinstance(outcome, Failure)]:
        return min(failures, key=lambda failure: failure.rank)
    partials = [p for outcome in outcomes if isinstance(outcome, dict) for p in outcome.values()]
    if len(partials) < 2:
        return dict(enumerate(partials))
    size, cells = partials[0].size, None
    ids = np.concatenate([np.arange(size) if p.cells is None else p.cells for p in partials])
    merged = []
    with job.on_backend():
        if len(ids) < size:
            cells, ids = unique(ids)
        groups = EntryCells(ids, size if cells is None else len(cells))
        for n, rule in enumerate(job.rules):
            tables = zip(*(partial.states[n] for partial in partials), strict=True)
            if type(rule).merge is Rule.merge and partials[0].states[n][-1][:, 0].size >= _WIDE:
                merged.append(
                    tuple(
                        _added(parts, ids, size if cells is None else len(cells))
                        for parts in tables
                    )
                )
            else:
                merged.append(rule.merge(tuple(np.concatenate(t, axis=1) for t in tables), groups))
    return {0: Partial(size, cells, tuple(merged))}


def _added(tables: tuple[Array, ...], ids: Array, size: int) -> Array:
    """Wide tables are added where they lie, since joining them would cost more than the sum."""
    total = np.zeros((len(tables[0]), size, tables[0].shape[2]), tables[0].dtype)
    for table, own in zip(
        tables, np.split(ids, np.cumsum([x.shape[1] for x in tables])[:-1]), strict=True
    ):
        is_stretch = (np.diff(own) == 1).all()
        total[:, slice(own[0], own[-1] + 1) if is_stretch else own] += table
    return total


def finish(job: Job, origin: Shape, shape: Shape, outcomes: list[Outcome], size: Any = None) -> Any:
    """One chunk of the result, or a tuple with one of each of several results.

    `size` is the number of cells, if that was unknown until now.
    """
    if isinstance(outcome := merge(job, outcomes), Failure):
        raise copy(outcome.error)
    if size is not None:
        outer, _, piece = job.parts(shape)
        shape = (*outer, int(size), *piece)
    try:
        results = tuple(_finish(job, n, shape, outcome.get(0)) for n in range(len(job.rules)))
    except (OverflowError, ValueError) as error:
        raise (
            moved(error, origin) if getattr(error, "argument", "") == "result" else error
        ) from None
    return results if results[1:] else results[0]


def _finish(job: Job, number: int, shape: Shape, partial: Partial | None) -> Array:
    rule = job.rules[number]
    default, flat = rule.default, job.flat(shape)
    require_memory(job.op, prod(shape) * default.itemsize, "a chunk of the result")
    result = np.full(shape, default, default.dtype)
    is_blank = np.full(flat if rule.needs_values else 0, True)
    if partial is not None:
        cells = slice(None) if partial.cells is None else partial.cells
        try:
            with np.errstate(all="ignore"):
                values, reached = rule.finish(partial.states[number])
        except Fault as fault:
            if fault.problem is not Problem.OVERFLOW:
                raise job.indexing.repeated(job.op, fault) from None
            position = np.arange(prod(flat)).reshape(flat)[:, cells].item(fault.position)
            raise overflow(job.op, shape, default.dtype, position) from None
        values = dtypes.convert(values, default.dtype)
        if reached is not None:
            values = values.copy()
            np.copyto(values, default, where=~reached)
        assign(result.reshape(flat), np.s_[:, cells], values)
        if rule.needs_values:
            is_blank[:, cells] = reached is not None and ~reached
    if is_blank.any():
        fact = f"has no value, and {advice(default.dtype)}"
        raise at_element(ValueError, job.op, "result", shape, int(is_blank.argmax()), None, fact)
    return result
