"""Dask arrays in, lazy Dask arrays out. Nothing here computes before the user does.

An op's own body runs on a `LazyCall`, which takes its plan. A plan that reduces becomes a `Job`,
which `graph` lays out as the tasks of `partials`, whose arithmetic is in `rules`. An op that needs
each segment whole goes to `whole_segments` instead.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.core import Array as GraphArray

from ..._arguments.keys import read_sortable
from ..._arguments.libraries import unlabelled
from ..._base.reductions import ORDERING, names
from ..._declare import OPS, Arguments, Op
from ..._ops.segments import Segments
from .arguments import is_frame, refuse_lazy
from .runner import ARITHMETIC as ARITHMETIC
from .runner import LazyCall
from .shuffles import require_one_order
from .whole_segments import map_chunks


def supports(op: Op) -> bool:
    """An op that has `segment_ids` takes any chunks along the axes that the ids do not cover."""
    return op.traits.any_chunks or "segment_ids" in op.roles


def shares_passes(given: Arguments) -> bool:
    """A tuple of reductions is one graph, in which each chunk is read once."""
    return True


def call(op: Op, given: Arguments) -> Any:
    """Build the graph of an op that was given a Dask array."""
    if not supports(op):
        offered = ", ".join(name for name, other in OPS.items() if other.traits.any_chunks)
        raise TypeError(
            f"{op.title}: Dask arrays work only in {offered} and the other segment "
            f"ops. Call .compute() on the array first, or apply {op.title} to each chunk with "
            "map_blocks."
        )
    if given.get("out") is not None:
        raise ValueError(
            f"{op.title}: out cannot be used with Dask arrays, whose result is lazy. "
            "To write the result into an array, call its .store(out)."
        )
    for name, value in given.items():
        if name not in op.arrays:
            refuse_lazy(op.title, name, value)
        elif is_frame(value) and op.roles[name].kind == "values":
            _refuse_ranked(op, name, value, given)
    if da.Array is GraphArray:
        return _build(op, given)
    from .expressions import from_graph_array, to_graph_array

    given = {name: to_graph_array(value) for name, value in given.items()}
    return from_graph_array(op.title, _build(op, given))


def _refuse_ranked(op: Op, name: str, column: Any, given: Arguments) -> None:
    """The chunks are decoded, and would then compare by their values."""
    reduce = given.get("reduce")
    orders = any(n in ORDERING for n in (reduce if isinstance(reduce, list | tuple) else [reduce]))
    if getattr(getattr(column, "dtype", None), "ordered", False) and (
        orders or op.roles[name].read is read_sortable
    ):
        raise TypeError(
            f"{op.title}: {name} is an ordered categorical, whose order a Dask array cannot keep. "
            "Pass its .cat.codes, or call .compute() on it first."
        )


def computed(op: str, given: Arguments) -> Arguments:
    """For what holds its inputs in memory: NumPy and pandas objects in place of Dask's."""
    frames = {name: x for name, x in given.items() if is_frame(x)}
    others = {name: x for name, x in given.items() if name not in frames}
    lazy = {name: x for name, x in others.items() if dask.is_dask_collection(x)}
    require_one_order(op, {name: unlabelled(x) for name, x in lazy.items()})
    if frames:
        from .frames import compute_together

        given = given | compute_together(op, frames, list(others))
    return given | dict(zip(lazy, dask.compute(*lazy.values()), strict=True))


def cells_by_chunk(op: str, find: Any, arrays: Arguments) -> Any:
    """The lazy ids that `find(*chunks)` gives, as the first of its results."""
    require_one_order(op, {name: x for name, x in arrays.items() if dask.is_dask_collection(x)})
    axes = tuple(range(next(iter(arrays.values())).ndim))
    pairs = [item for x in arrays.values() for item in (da.asanyarray(x), axes)]
    meta = np.empty((0,) * len(axes), np.int64)
    return da.blockwise(partial(_cells, find), axes, *pairs, meta=meta)


def cells_by_partition(find: Any, series: list[Any]) -> Any:
    """The same as a Series, which stays in line with the other columns of its frame."""
    return series[0].map_partitions(partial(_cells_of_rows, find), *series[1:], meta=(None, "i8"))


def _cells_of_rows(find: Any, *columns: Any) -> Any:
    return type(columns[0])(_cells(find, *columns), columns[0].index)


def _cells(find: Any, *chunks: Any) -> Any:
    return find(*chunks)[0].astype(np.int64)


def _has_whole_segments(given: Arguments) -> bool:
    """Whether each chunk can be reduced on its own, to a result that is no larger."""
    data, groups, axis = given["data"], given["segment_ids"], given.get("axis", 0)
    if not (isinstance(groups, Segments) and isinstance(data, GraphArray) and type(axis) is int):
        return False
    if not (
        isinstance(groups._ids, np.ndarray)
        and 0 < groups.num_segments <= groups._ids.size <= data.size
    ):
        return False
    covered = data.numblocks[axis % max(data.ndim, 1) :][: groups._ids.ndim]
    return set(covered) == {1} and given.get("other") is None


def _build(op: Op, given: Arguments) -> Any:
    if not op.traits.any_chunks:
        return map_chunks(op, given, "this op")
    reduce = given.get("reduce")
    for name in reduce if isinstance(reduce, list | tuple) else [reduce]:
        if "segment_ids" in op.roles and isinstance(name, str) and name in names("order"):
            return map_chunks(op, given, f'reduce="{name}"')
    if op.name == "segment_reduce" and _has_whole_segments(given):
        return map_chunks(op, given, "")
    runner = LazyCall(op, given)
    return op.body(runner, **runner.arguments)
