"""Ops that need each segment whole, such as a scan or a median.

The axes that the ids cover must be in one chunk. The op then runs as it is on each chunk of the
other axes, and its body, run on stand-ins, tells the shapes and dtypes of the results.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from functools import partial
from math import nan
from operator import itemgetter
from typing import Any, NamedTuple, get_args

import numpy as np
from dask.base import tokenize

from ..._arguments.roles import Movable, Sortable
from ..._base.dtypes import INT64, Array, DType, Shape
from ..._base.indexing import check_integers
from ..._base.order_plans import SegmentSortPlan
from ..._base.plans import Plan, StatisticsPlan
from ..._declare import OPS, Arguments, Op
from ..._engine.runner import Runner
from ..._ops.segments import Segments
from . import chunks as chunking
from .arguments import (
    Backend,
    StandIn,
    Unknown,
    cast_dtype,
    chunk_dtype,
    count_ids,
    is_lazy,
    read_arguments,
    read_values,
)
from .chunks import Chunks, blocks, chunked
from .errors import checked_cells, relocate

_TAKE_NULLS = tuple(get_args(role)[1].read for role in (Movable, Sortable))


class Described(NamedTuple):
    """An array that a kernel would make."""

    shape: Shape
    dtype: DType
    by_slice: bool = True  # It has the axes of the data that the ids do not cover.


class Describer(Runner):
    """Checks an op's arguments and describes its results, and runs no kernel."""

    def __init__(self, op: str) -> None:
        self.op = op

    def cast(self, name: str, x: Any, dtype: DType) -> Any:
        return Described(x.shape, cast_dtype(self.op, name, x.dtype, dtype))

    def check_cast(self, name: str, x: Any, dtype: DType) -> None:
        """The tasks check the values."""

    def count_ids(self, name: str, ids: Any, instead: str) -> int:
        check_integers(self.op, name, ids.dtype)
        return Unknown(1) if is_lazy(ids.array) else count_ids(self.op, name, ids.array)

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        if kernel != "Copy":
            raise NotImplementedError(
                f"{self.op}: the kernel {kernel} has no form for Dask arrays."
            )
        return inputs[0]

    def require_values(self, marks: Any, blank: int, dtype: DType, name: str = "result") -> None:
        """The tasks check the values."""

    def finish_with_values(
        self, plan: Plan, inputs: tuple[Any, ...], placeholders: Any, count: Any
    ) -> Any:
        return self.finish(plan, *inputs)

    def compose(self, plan: Plan, compute: Any, **inputs: Any) -> Any:
        return Described(plan.shape, plan.dtype)

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        if type(plan) is StatisticsPlan and plan.several:
            return tuple(Described(plan.shape, part.dtype) for part in plan.parts)
        if type(plan) is SegmentSortPlan and plan.goal == "order":
            (count,) = plan.indexing.dims
            splits = count if isinstance(count, Unknown) else count + 1
            return Described(_kept(plan, inputs[0].array), INT64), Described(
                (splits,), INT64, False
            )
        return Described(plan.shape, plan.dtype)


def _kept(plan: SegmentSortPlan, ids: Any) -> Shape:
    """The shape of the entries that are not dropped."""
    if plan.indexing.mode != "drop":
        return plan.shape
    if is_lazy(ids):
        return (Unknown(1),)
    return (int((checked_cells(plan.op, plan.indexing, ids, ids.size) >= 0).sum()),)


@dataclass(frozen=True)
class Job:
    op: str  # Its name in `OPS`.
    options: Arguments
    casts: dict[str, DType | None]  # What the chunks of each array are cast to, by its name.
    backend: Backend


def map_chunks(op: Op, given: Arguments, why: str) -> Any:
    """The op's lazy results. `why` names what needs whole segments."""
    arguments, arrays = read_arguments(op, given)
    data, ids = arguments[op.arrays[0]], arguments["segment_ids"]
    first = arguments.get("axis", 0) % max(len(data.shape), 1)
    last = first + len(ids.shape)
    grid = _input_chunks(op.title, why, data, range(first, last))
    for x in arrays:
        one_chunk = (
            is_lazy(x.array) and x.shape and x.array.numblocks[first if x is data else 0] == 1
        )
        x.require_sizes(op.title, (first if x is data else 0) if one_chunk else None)
    described = op.body(Describer(op.title), **arguments)

    # The other arrays have an axis for the entries. Any more of a weight's are the data's, or 1.
    lazy, shared = {}, {}
    for x in arrays:
        own = 0 if x is data else len(ids.shape)
        shared[x.name] = [
            x is data or (n >= own and size == data.shape[n]) for n, size in enumerate(x.shape)
        ]
        whole = chunking.whole(x.array.shape)
        lazy[x.name] = chunked(
            x.array, tuple(grid[n] if own else whole[n] for n, own in enumerate(shared[x.name]))
        )
    options = {name: x for name, x in given.items() if name not in (*op.arrays, "backend", "out")}
    if isinstance(segments := given["segment_ids"], Segments):
        if "indices" in op.roles:  # `mode` is for those too, and so cannot drop the ids alone.
            options["segment_ids"] = copy(segments) if is_lazy(segments._ids) else segments
            del lazy["segment_ids"]
        else:
            options |= {"num_segments": segments.num_segments, "mode": arguments["mode"]}
    casts = {
        x.name: chunk_dtype(x.dtype) if op.roles[x.name].kind == "values" else None for x in arrays
    }
    job = Job(op.name, options, casts, Backend.chosen(given.get("backend")))

    token = tokenize(job, [x.name for x in lazy.values()])
    name, places, tasks = f"{op.name}-chunk-{token}", chunking.slices(grid), {}
    for at in blocks(grid):
        origin = [s.start for s in chunking.place(places, at)]
        origins = {n: _along(origin, shared[n]) for n in lazy}
        keys = [(x.name, *_along(at, shared[n])) for n, x in lazy.items()]
        tasks[name, *at[:first], *at[last:]] = (partial(_run, job, origins), *keys)

    def result(number: int, part: Described) -> Any:
        outer, piece = (grid[:first], grid[last:]) if part.by_slice else ((), ())
        middle = part.shape[len(outer) : len(part.shape) - len(piece)]
        chunks = (*outer, *((nan if isinstance(n, Unknown) else n,) for n in middle), *piece)
        label, end = f"{op.name}-{number}-{token}", len(outer) + len(middle)
        parts = {}
        for at in blocks(chunks):
            source = (name, *at[: len(outer)], *at[end:]) if part.by_slice else next(iter(tasks))
            parts[label, *at] = (itemgetter(number), source)
        return chunking.from_tasks(label, parts, lazy.values(), chunks, part.dtype, {name: tasks})

    if isinstance(described, Described):
        return result(0, described)
    make = getattr(described, "_make", tuple)
    return make([result(number, part) for number, part in enumerate(described)])


def _input_chunks(op: str, why: str, data: StandIn, covered: range) -> Chunks:
    if not is_lazy(data.array) or data.array.size == 0:
        return chunking.whole(data.shape)
    grid: Chunks = data.array.chunks
    if split := [axis for axis in covered if axis < len(grid) and len(grid[axis]) > 1]:
        axes = ", ".join(f"{axis}: -1" for axis in split)
        dims = ", ".join(f"x.dims[{axis}]: -1" for axis in split)
        advice = f"Call .rechunk({{{axes}}}) on it first, or x.chunk({{{dims}}}) on a DataArray x"
        if data.unknown:
            advice = (
                f"Call .compute_chunk_sizes().rechunk({{{axes}}}) on it first, or "
                ".repartition(npartitions=1) on a DataFrame"
            )
        raise ValueError(
            f"{op}: {why} needs each segment whole, but axis {split[0]} of {data.name} is in "
            f"{len(grid[split[0]])} chunks. {advice}. Its other axes may have any chunks."
        )
    return grid


def _along(values: Any, shared: list[bool]) -> Shape:
    """The values for the axes that an array shares with the data, and zeros for its own."""
    return tuple(values[n] if is_shared else 0 for n, is_shared in enumerate(shared))


def _run(job: Job, origins: dict[str, Shape], *chunks: Any) -> tuple[Array, ...]:
    op, arrays = OPS[job.op], dict(zip(origins, chunks, strict=True))
    try:
        for name, chunk in arrays.items():
            if (cast := job.casts[name]) is not None:
                arrays[name] = read_values(
                    op.title,
                    name,
                    chunk,
                    cast,
                    (op.defaults | job.options).get(
                        "skip_nan", op.roles[name].read in _TAKE_NULLS or None
                    ),
                )
        with job.backend.entered():
            results = op.function(**arrays, **job.options)
    except (IndexError, ValueError) as error:
        raise relocate(error, origins).error from None
    return tuple(results) if isinstance(results, tuple) else (np.asarray(results),)
