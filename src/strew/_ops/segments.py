"""Segment ids: as an array, or checked and grouped once as `Segments`."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Annotated, Any

import numpy as np

from .._arguments import libraries, roles
from .._arguments.arrays import as_indices, host
from .._arguments.options import as_size
from .._arguments.roles import Role
from .._base.dtypes import Array, Shape
from .._base.indexing import Indexing, check_integers
from .._base.limits import require_memory
from .._base.pickling import pickled
from .._base.shapes import normal_axis
from .._engine import registry
from .._engine.dispatch import Call
from .._engine.runner import Runner
from .containers import plan_sort

SKIP_ADVICE = 'To skip such entries, pass mode="drop".'


class Segments:
    """Segment ids, checked and grouped once, for ids that are used again and again.

    Pass it in place of `segment_ids` to `segment_reduce`, `segment_softmax` or
    `sparse_segment_reduce`. The results have the same bits, and take less time. It keeps its own
    copy of the ids, on the host. `num_segments` defaults to the largest id plus one.

    >>> edges = strew.Segments([1, 0, 1], 3)
    >>> strew.segment_reduce([1, 2, 3], edges)
    array([2, 4, 0])
    """

    __module__ = "strew"
    __slots__ = ("_count", "_ids", "_order", "_sorted")
    _order: Array | None  # The positions of the ids in sorted order; None if they ascend already.
    _sorted: Array

    def __init__(self, segment_ids: Any, num_segments: Any = None) -> None:
        if libraries.is_compiled(segment_ids):
            libraries.adapter("torch").group(self, segment_ids, num_segments)
            return
        with Call(op := "Segments", registry.best_on_host().name) as call:
            count = None if num_segments is None else as_size(op, "num_segments", num_segments)
            ids = _read_ids(op, "segment_ids", segment_ids, {})
            ids, self._count = ids_and_count(call, ids, count)
            check_integers(op, "segment_ids", ids.dtype)
            ids = np.array(host(ids), order="C")
            flat, self._order = ids.reshape(-1), None
            ascends = not (flat[1:] < flat[:-1]).any()
            if not ascends or (flat.size and not 0 <= flat[0] <= int(flat[-1]) < self._count):
                plan = plan_sort(op, flat, (self._count,))
                plan.indexing.name, plan.indexing.shape = "segment_ids", ids.shape
                plan.indexing.bound = "num_segments"
                self._order = _narrow(call.kernel(plan, flat)[1], flat.size)
        self._ids = _narrow(ids, self._count)
        flat = self._ids.reshape(-1)
        self._sorted = flat if self._order is None else flat[self._order]

    @staticmethod
    def from_row_splits(row_splits: Any) -> Segments:
        """One segment for each row of a ragged array, empty rows included.

        >>> strew.segment_reduce([1, 2, 3], strew.Segments.from_row_splits([0, 2, 3, 3]))
        array([3, 3, 0])
        """
        if libraries.is_compiled(row_splits):
            outside_graph = libraries.adapter("torch").outside_graph
            made: Segments = outside_graph(Segments.from_row_splits, row_splits)
            return made
        with Call(op := "Segments.from_row_splits", registry.best_on_host().name) as call:
            splits, _ = call.splits(as_indices(op, "row_splits", row_splits), None)
        rows = len(splits) - 1
        require_memory(op, 8 * int(splits[-1]))
        return Segments(np.repeat(_narrow(np.arange(rows), rows), np.diff(splits)), rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return segments_v1, (self._ids, self._count)

    def __repr__(self) -> str:
        return f"Segments(<{self._ids.size} ids>, num_segments={self._count})"


@pickled
def segments_v1(ids: Array, num_segments: int) -> Segments:
    return Segments(ids, num_segments)


def _narrow(array: Array, bound: int) -> Array:
    """int32 where that is enough, which halves what every later call must read."""
    return array.astype(np.int32 if bound < 2**31 else np.int64, copy=False)


def _read_ids(op: str, name: str, ids: Any, arguments: Mapping[str, Any]) -> Any:
    return ids if isinstance(ids, Segments) else roles.read_indices(op, name, ids, arguments)


SegmentIds = Annotated[Any, Role("indices", "ArrayLike | Segments", _read_ids)]


def ids_and_count(call: Runner, ids: Any, count: int | None) -> tuple[Any, int]:
    """The array of ids and the number of segments, from `segment_ids` and `num_segments`."""
    if not isinstance(ids, Segments):
        return ids, call.count_ids("segment_ids", ids, "num_segments") if count is None else count
    if count is not None and count != ids._count:
        raise ValueError(f"{call.op}: num_segments is {count}, but the Segments has {ids._count}.")
    return ids._ids, ids._count


def grouping(segment_ids: Any, row_bytes: int) -> tuple[Array, Array] | None:
    """A `Segments`' sorted ids and their positions, if rows this wide are best read that way."""
    if isinstance(segment_ids, Segments) and segment_ids._order is not None and row_bytes >= 64:
        return segment_ids._sorted, segment_ids._order
    return None


def index_segments(ids: Any, segments: int, mode: str = "raise", outer: int = 1) -> Indexing:
    """The same ids applied to each of `outer` blocks of data."""
    errors = {"name": "segment_ids", "mode": mode, "bound": "num_segments", "advice": SKIP_ADVICE}
    return Indexing.of(ids, dims=(segments,), group=prod(ids.shape), repeat=outer, **errors)


def split_data(op: str, data: Shape, ids: Shape, axis: int) -> tuple[Shape, Shape]:
    """The data's axes before and after those that the ids cover."""
    axis = normal_axis(op, axis, max(len(data), 1), "data")
    if data[axis : axis + len(ids)] != ids:
        raise ValueError(
            f"{op}: segment_ids has shape {ids}, "
            f"which must match data's shape {data} from axis {axis} on."
        )
    return data[:axis], data[axis + len(ids) :]
