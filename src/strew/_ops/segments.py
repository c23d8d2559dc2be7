"""Segment ids: as an array, or checked and grouped once as `Segments`."""

from __future__ import annotations

import importlib
from math import prod
from typing import Any

import numpy as np

from .._base.dtypes import Array, DType, Shape
from .._base.indexing import Indexing
from .._base.limits import require_memory
from .._engine import registry
from .._engine.dispatch import Call
from . import frameworks
from .arrays import as_indices, host
from .options import as_size, check_indices
from .sparse import plan_sort
from .splits import as_splits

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
        if frameworks.is_compiled(segment_ids):
            frameworks.adapter("torch").group(self, segment_ids, num_segments)
            return
        op = "Segments"
        ids, self._count = as_segment_ids(op, segment_ids, num_segments)
        check_indices(op, "segment_ids", ids.dtype)
        ids = np.array(host(ids), order="C")
        flat = ids.reshape(-1)
        self._order = None
        ascends = not (flat[1:] < flat[:-1]).any()
        if not ascends or (flat.size and not 0 <= flat[0] <= int(flat[-1]) < self._count):
            plan = plan_sort(op, flat.shape, flat.dtype, (self._count,))
            plan.indexing.name, plan.indexing.shape = "segment_ids", ids.shape
            plan.indexing.bound = "num_segments"
            with Call(op, registry.best_on_host().name) as call:
                self._order = _narrow(call.kernel(plan, flat)[1].host(), flat.size)
        self._ids = _narrow(ids, self._count)
        flat = self._ids.reshape(-1)
        self._sorted = flat if self._order is None else flat[self._order]

    @staticmethod
    def from_row_splits(row_splits: Any) -> Segments:
        """One segment for each row of a ragged array, empty rows included.

        >>> strew.segment_reduce([1, 2, 3], strew.Segments.from_row_splits([0, 2, 3, 3]))
        array([3, 3, 0])
        """
        if frameworks.is_compiled(row_splits):
            made: Segments = frameworks.adapter("torch").outside_graph(
                Segments.from_row_splits, row_splits
            )
            return made
        op = "Segments.from_row_splits"
        splits = as_splits(op, as_indices(op, "row_splits", row_splits), None)
        rows = len(splits) - 1
        require_memory(op, 8 * int(splits[-1]))
        return Segments(np.repeat(_narrow(np.arange(rows), rows), np.diff(splits)), rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module("strew._pickles").segments_v1, (self._ids, self._count)

    def __repr__(self) -> str:
        return f"Segments(<{self._ids.size} ids>, num_segments={self._count})"


def _narrow(array: Array, bound: int) -> Array:
    """int32 where that is enough, which halves what every later call must read."""
    return array.astype(np.int32 if bound < 2**31 else np.int64, copy=False)


def as_segment_ids(
    op: str, segment_ids: Any, num_segments: Any, mode: str | None = None
) -> tuple[Any, int]:
    """The ids as an array or `Tensor`, and the number of segments."""
    count = None if num_segments is None else as_size(op, "num_segments", num_segments)
    if isinstance(segment_ids, Segments):
        if count not in (None, segment_ids._count):
            raise ValueError(
                f"{op}: num_segments is {count}, but the Segments has {segment_ids._count}."
            )
        return segment_ids._ids, segment_ids._count
    ids = as_indices(op, "segment_ids", segment_ids, mode)
    return ids, default_size(op, "segment_ids", ids) if count is None else count


def default_size(op: str, name: str, ids: Any) -> int:
    """The largest id plus one, or 0."""
    check_indices(op, name, ids.dtype)
    return max(0, int(host(ids).max()) + 1) if prod(ids.shape) else 0


def grouping(segment_ids: Any, row_bytes: int) -> tuple[Array, Array] | None:
    """A `Segments`' sorted ids and their positions, if rows this wide are best read that way."""
    if isinstance(segment_ids, Segments) and segment_ids._order is not None and row_bytes >= 64:
        return segment_ids._sorted, segment_ids._order
    return None


def index_segments(
    op: str,
    ids: Shape,
    dtype: DType,
    segments: int,
    mode: str,
    outer: int = 1,
) -> Indexing:
    """The same ids applied to each of `outer` blocks of data."""
    check_indices(op, "segment_ids", dtype, mode)
    group = prod(ids)
    indexing = Indexing(
        "segment_ids",
        ids,
        dtype,
        mode,
        (segments,),
        outer * group,
        outer * segments,
        group,
        "num_segments",
    )
    indexing.advice, indexing.repeat = SKIP_ADVICE, outer
    return indexing


def split_data(op: str, data: Shape, ids: Shape, axis: int) -> tuple[Shape, Shape]:
    """The data's axes before and after those that the ids cover."""
    if data[axis : axis + len(ids)] != ids:
        raise ValueError(
            f"{op}: segment_ids has shape {ids}, "
            f"which must match data's shape {data} from axis {axis} on."
        )
    return data[:axis], data[axis + len(ids) :]
