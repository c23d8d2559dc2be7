"""`Segments`: segment ids that are checked once, and grouped at most once."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from math import prod
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import columns, labels, libraries
from .._arguments.arrays import as_indices, host
from .._arguments.keys import flat_keys
from .._arguments.options import as_choice, as_flag, as_size
from .._base import imports
from .._base.dtypes import INT32, INT64, Array, DType
from .._base.indexing import MODES, Indexing, check_integers
from .._base.limits import require_memory
from .._base.pickling import pickled
from .._base.plans import plan_sort
from .._declare import OPS
from .._engine import registry
from .._engine.dispatch import Call
from .._engine.runner import Runner
from .._engine.scope import Scope, entered
from . import bins as binning
from .keys import number_combinations

_OP = "Segments"


class Segments:
    """Segment ids, checked once, for ids that are used again and again.

    Pass it in place of `segment_ids` to any segment op, or to `gather`, which then gives each entry
    its segment's slice. The results have the same bits, and take less time. It keeps its own copy
    of the ids, on their device. Its arrays are NumPy's, read-only, and int64 except for `keys`.

    Args:
        segment_ids: Integers in any order and of any shape.
        num_segments: By default the largest id plus one.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip". Every op skips a
            dropped entry.

    >>> edges = strew.Segments([1, 0, 1], 3)
    >>> strew.segment_reduce([1, 2, 3], edges)
    array([2, 4, 0])
    >>> edges.counts, edges.order, edges.row_splits
    (array([1, 2, 0]), array([1, 0, 2]), array([0, 1, 3, 3]))
    """

    __module__ = "strew"
    __slots__ = (
        "_count",
        "_drops",
        "_edges",
        "_firsts",
        "_ids",
        "_keys",
        "_labels",
        "_order",
        "_placed",
        "_shown",
        "_sorted",
        "_traced",
    )
    _ids: Any  # int32 where that is enough, which halves what every later call must read.
    _count: int
    _drops: bool  # Some ids may be -1.
    _keys: tuple[Array, ...] | None
    _edges: tuple[Array, ...] | None
    _firsts: Array  # Where each segment first appears. Only `from_keys` sets it.
    _labels: labels.Labels  # Those of the keys or ids, which the data must share. Never pickled.
    _sorted: Array | None  # The ids that are kept, in order. None until they are first needed.
    _order: Array | None  # Where each of those is among the ids. None if that is where it was.
    _shown: dict[str, Array]  # The public arrays that have been made so far.
    _placed: dict[Any, Any]  # By device: the ids there, whose grouping the backend keeps.
    _traced: Any  # The ids and their number as a trace knows them, if it was made in one.

    def __init__(
        self,
        segment_ids: ArrayLike,
        num_segments: SupportsIndex | None = None,
        *,
        mode: str = "raise",
    ) -> None:
        if (adapter := libraries.grouping_adapter(segment_ids)) is not None:
            adapter.group(self, segment_ids, num_segments, mode)
            return
        _tell_jax()
        with Call(_OP, registry.best_on_host().name) as call:
            count = None if num_segments is None else as_size(_OP, "num_segments", num_segments)
            mode = as_choice(_OP, "mode", mode, MODES)
            if isinstance(source := segment_ids, Segments):
                self._fill(source._ids, count_of(_OP, source, count), source._drops, source._keys)
                self._labels, self._edges = source._labels, source._edges
                return
            ids = host(as_indices(_OP, "segment_ids", source, None if mode == "raise" else mode))
            ids, count, dropped = check_ids(call, ids, count, mode)
            self._fill(call.result(ids), count, dropped > 0)
            self._labels = labels.of(_OP, "segment_ids", source)

    def _fill(self, ids: Any, count: int, drops: bool, keys: Any = None) -> Segments:
        self._ids, self._count, self._drops, self._keys = ids, count, drops, keys
        self._sorted = self._order = self._traced = self._edges = None
        self._shown, self._placed, self._labels = {}, {}, ()
        return self

    @staticmethod
    def from_keys(*keys: ArrayLike, sort: bool = True, dropna: bool = True) -> Segments:
        """One segment for each distinct combination of the keys that occurs: a group-by.

        The result remembers the keys' labels, such as a pandas index, and an op refuses data whose
        labels differ from them.

        Args:
            *keys: Arrays or columns of one shape, each of its own dtype.
            sort: Sort the segments by the first key and then the next: strings by code point, and a
                categorical in the order of its categories. With False they come as they first
                appear.
            dropna: Drop each entry that has a missing key: a null, NaN or NaT. With False that is a
                value of its own, which sorts last. In `keys` it is NaN, NaT or None, or is masked.

        >>> groups = strew.Segments.from_keys([2024, 2023, 2024], [7, 7, 7])
        >>> groups.keys, strew.segment_reduce([1, 2, 4], groups)
        ((array([2023, 2024]), array([7, 7])), array([2, 5]))
        """
        op, again = (
            "Segments.from_keys",
            functools.partial(Segments.from_keys, sort=sort, dropna=dropna),
        )
        advice = "Group the keys beforehand, or make the ids with strew.unique."
        made: Segments = libraries.outside_program(op, again, keys, advice)
        if made is not None:
            return made
        if not keys:
            raise TypeError(f"{op}: at least one key is needed.")
        named = {f"keys[{n}]": key for n, key in enumerate(keys)}
        known = labels.shared(op, named)
        flat, shape = flat_keys(op, libraries.in_memory(op, named))
        with Call(op, "cpu" if registry.best_on_host().name == "cpu" else "reference") as call:
            # This is work for the host on any backend, so strict mode has no say.
            call.scope = Scope(None, False, call.scope.profiles)
            found, values = number_combinations(
                call, flat, as_flag(op, "sort", sort), as_flag(op, "dropna", dropna)
            )
        count, drops = len(found.values), found.missing is not None
        ids = found.codes.astype(_narrow(count), copy=False).reshape(shape)
        zoned = [columns.zoned_rows(key, found.rows) for key in flat]
        own = [
            _read_only(x) if kept is None else kept for x, kept in zip(values, zoned, strict=True)
        ]
        made = unchecked(ids, count, drops, tuple(own))
        made._labels, made._firsts = known, found.rows
        return made

    @staticmethod
    def from_bins(
        *values: ArrayLike,
        bins: ArrayLike | Sequence[ArrayLike],
        range: ArrayLike | Sequence[ArrayLike | None] | None = None,
        right: bool = False,
    ) -> Segments:
        """One segment for each cell of a grid, occupied or not, in row-major order: a histogram.

        Each value lands in the cell that NumPy gives it. Values outside the grid, and missing ones,
        are dropped. `shape` and `edges` describe the grid. Dask's data stays lazy, unless a range
        must be found from them.

        Args:
            *values: The points' coordinates: numbers or times, in arrays of one shape.
            bins: As in `np.histogramdd`, or `np.histogram` for one array: a number of even bins, or
                the edges, or either for each array. Times take edges that are times, with a time
                zone if they have one.
            range: The limits of even bins, or a pair for each array. By default they are the least
                and the greatest finite values.
            right: Close each bin on the right instead, as `pd.cut` does. The lowest edge is then
                outside, unless it was found from the values.

        >>> ages = strew.Segments.from_bins([4, 30, 45, 99], bins=[0, 18, 65])
        >>> ages.counts, strew.segment_reduce([1.0, 2.0, 4.0, 8.0], ages, reduce="mean")
        (array([1, 2]), array([1., 3.]))
        """
        op, named = binning.OP, {f"values[{n}]": x for n, x in enumerate(values)}
        again = functools.partial(Segments.from_bins, bins=bins, range=range, right=right)
        made: Segments = libraries.outside_program(op, again, values, "Make the bins beforehand.")
        if made is not None:
            return made
        known = labels.shared(op, named)
        ids, drops, edges = binning.cells_and_edges(
            libraries.without_labels(named), bins, range, as_flag(op, "right", right)
        )
        made = unchecked(ids, prod(len(own) - 1 for own in edges), drops)
        made._labels, made._edges = known, tuple(map(_read_only, edges))
        return made

    @staticmethod
    def from_row_splits(row_splits: ArrayLike) -> Segments:
        """One segment for each row of a ragged array, empty rows included.

        >>> strew.segment_reduce([1, 2, 3], strew.Segments.from_row_splits([0, 2, 3, 3]))
        array([3, 3, 0])
        """
        if (adapter := libraries.grouping_adapter(row_splits)) is not None:
            made: Segments = adapter.group_rows(row_splits)
            return made
        with Call(op := "Segments.from_row_splits", registry.best_on_host().name) as call:
            splits = call.result(
                call.splits(host(as_indices(op, "row_splits", row_splits)), None)[0]
            )
            rows, total = len(splits) - 1, int(splits[-1])
            require_memory(op, total * _narrow(rows).itemsize)
            ids = call.result(call.helper("RowIds", splits, total=total, dtype=_narrow(rows)))
        made = unchecked(ids, rows, False)
        made._sorted, made._shown = ids, {"row_splits": _read_only(splits)}
        return made

    @property
    def num_segments(self) -> int:
        """The number of segments, empty ones included."""
        return self._count

    @property
    def keys(self) -> tuple[Array, ...] | None:
        """Each segment's keys, as one array for each key. None unless made by `from_keys`.

        A key that has a time zone stays an array of its own library: pandas, Polars or Arrow.
        """
        return self._keys

    @property
    def edges(self) -> tuple[Array, ...] | None:
        """The edges along each axis of the grid. None unless made by `from_bins`.

        Times that had a zone are in UTC.
        """
        return self._edges

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the grid, if made by `from_bins`. Otherwise it is `(num_segments,)`."""
        return (self._count,) if self._edges is None else tuple(len(x) - 1 for x in self._edges)

    @property
    def ids(self) -> Array:
        """Each entry's segment, or -1 for one that is dropped."""
        return self._show("ids", lambda: np.array(libraries.on_host(self._ids), INT64))

    @property
    def counts(self) -> Array:
        """The number of entries in each segment."""
        return self._show("counts", self._count_entries)

    @property
    def order(self) -> Array:
        """The positions of the entries that are kept, by segment and then in input order."""
        ordered, order = self._grouped()
        return self._show("order", lambda: np.arange(len(ordered)) if order is None else order)

    @property
    def row_splits(self) -> Array:
        """Where each segment begins and ends in `order`."""
        return self._show("row_splits", lambda: np.concatenate([[0], self.counts.cumsum()]))

    def _show(self, name: str, make: Any) -> Array:
        if name not in self._shown:
            libraries.refuse_traced(_OP, "segment_ids", self._ids)
            self._shown[name] = _read_only(make().astype(INT64, copy=False))
        return self._shown[name]

    def _count_entries(self) -> Array:
        if "row_splits" in self._shown:
            return np.diff(self._shown["row_splits"])
        require_memory(_OP, 8 * self._count)
        ids = (
            self._ids
            if libraries.framework_of(self._ids) == "dask"
            else libraries.on_host(self._ids)
        )
        ids = ids if ids.ndim == 1 else ids.reshape(-1)
        with entered(Scope(registry.best_on_host().name, False, ())):
            return np.asarray(OPS["bincount"].function(ids, self._count, mode="drop"))

    def _grouped(self) -> tuple[Array, Array | None]:
        """`_sorted` and `_order`."""
        if self._sorted is None:
            libraries.refuse_traced(_OP, "segment_ids", self._ids)
            flat, order = np.reshape(libraries.on_host(self._ids), -1), None
            if self._drops:
                flat = flat[order := np.flatnonzero(flat >= 0)]
            if (flat[1:] < flat[:-1]).any():
                with Call(_OP, registry.best_on_host().name) as call:
                    call.scope = Scope(None, False, ())  # It is no part of the op that comes first.
                    ranks = call.result(call.kernel(plan_sort(_OP, flat, (self._count,)), flat)[1])
                flat, order = flat[ranks], ranks if order is None else order[ranks]
            # Another thread may be looking, so `_sorted` comes last.
            self._order = None if order is None else order.astype(_narrow(prod(self._ids.shape)))
            self._sorted = flat
        return self._sorted, self._order

    def __reduce__(self) -> tuple[Any, ...]:
        if self._edges is not None:
            return binned_v1, (libraries.on_host(self._ids), self._edges)
        if self._drops or self._keys is not None:
            return segments_v2, (libraries.on_host(self._ids), self._count, self._keys)
        return segments_v1, (libraries.on_host(self._ids), self._count)

    def __copy__(self) -> Segments:
        """Unlike a pickle, a copy keeps the labels. It shares the arrays, which never change."""
        copy = unchecked(libraries.on_host(self._ids), self._count, self._drops, self._keys)
        copy._labels, copy._edges = self._labels, self._edges
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Segments:
        return self.__copy__()

    def __repr__(self) -> str:
        size = "lazy" if libraries.framework_of(self._ids) == "dask" else prod(np.shape(self._ids))
        return f"Segments(<{size} ids>, num_segments={self._count})"


def count_of(op: str, segments: Segments, count: int | None) -> int:
    if count is not None and count != segments._count:
        raise ValueError(f"{op}: num_segments is {count}, but the Segments has {segments._count}.")
    return segments._count


def check_ids(
    call: Runner, ids: Any, count: int | None, mode: str, dtype: DType | None = None
) -> tuple[Any, int, int]:
    """A copy of the ids with `mode` applied, the number of segments, and that of ids dropped."""
    check_integers(_OP, "segment_ids", ids.dtype)
    count = call.count_ids("segment_ids", ids, "num_segments") if count is None else count
    if count >= 2**63:
        raise ValueError(f"{_OP}: num_segments is {count}, but must be below 2^63.")
    errors = {"name": "segment_ids", "mode": mode, "bound": "num_segments"}
    rule = Indexing.of(ids, dims=(count,), group=prod(ids.shape), **errors)
    dtype = _narrow(count) if dtype is None else dtype
    require_memory(_OP, rule.count * dtype.itemsize)
    resolved, dropped = call.helper("ResolveIds", ids, indexing=rule, dtype=dtype)
    return resolved, count, dropped


def unchecked(ids: Any, count: int, drops: bool, keys: Any = None) -> Segments:
    """From ids that need no checking, and that no one else will change."""
    _tell_jax()
    return object.__new__(Segments)._fill(ids, count, drops, keys)


def _tell_jax() -> None:
    """`jit` takes its arguments apart before any op runs, so JAX must know the class by then."""
    if sys.modules.get("jax") is not None:
        libraries.adapter("jax")
    else:
        imports.once_imported("jax", _tell_jax)


@pickled
def segments_v1(ids: Array, num_segments: int) -> Segments:
    return Segments(ids, num_segments)


@pickled
def segments_v2(ids: Array, num_segments: int, keys: tuple[Array, ...] | None) -> Segments:
    segments = Segments(ids, num_segments, mode="drop")
    segments._keys = keys and tuple(_read_only(x) if isinstance(x, np.ndarray) else x for x in keys)
    return segments


@pickled
def binned_v1(ids: Array, edges: tuple[Array, ...]) -> Segments:
    segments = Segments(ids, prod(len(own) - 1 for own in edges), mode="drop")
    segments._edges = tuple(map(_read_only, edges))
    return segments


def _narrow(bound: int) -> DType:
    return INT32 if bound < 2**31 else INT64


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
