"""Grouping entries by their cells with a stable sort, and remembering that for a `Segments`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from ..._base.errors import Declined
from ..._base.indexing import Indexing
from ..._base.reductions import RUN_LENGTH
from .arrays import DeviceArray
from .indexing import DROPPED, arange, flat_ids, spread_out
from .programs.walk import split_into_runs

_ANY_LENGTH = 2**62


@dataclass
class Grouping:
    """Which rows of data, [repeat, entries, width], go to each row of [repeat, cells, width]."""

    order: Tensor  # The rows of the data, by cell and then in input order.
    bounds: Tensor  # [groups, 3]: where each group starts in `order`, its length, and its cell.
    group_at: Tensor  # The group at each place in `order`, or -1.
    ids: Tensor  # The cell of each entry, or -1.
    cells: int
    entries: int
    longest: int  # No group is longer.
    repeat: int = 1
    # Whether group n is that of cell n. If not, the cell of an empty group means nothing.
    is_dense: bool = False

    def measure(self) -> None:
        """Read the longest group's length, which spares later calls any search for long ones."""
        self.longest = int(self.bounds[:, 1].max()) if len(self.bounds) else 0

    def reversed(self) -> Grouping:
        """The same groups, each from its last entry to its first."""
        starts, lengths, cells = self.bounds.unbind(1)
        bounds = torch.stack([len(self.order) - starts - lengths, lengths, cells], 1)
        return replace(
            self, order=self.order.flip(0), bounds=bounds, group_at=self.group_at.flip(0)
        )

    def compact(self) -> Grouping:
        """The same groups, with a cell for each."""
        if self.is_dense:
            return self
        bounds = torch.cat([self.bounds[:, :2], arange(len(self.bounds), self.bounds)[:, None]], 1)
        return replace(self, bounds=bounds, cells=len(bounds), is_dense=True)

    def by_element(self, width: int, skipped: Tensor) -> Grouping:
        """Groups of the single elements of the data, but for those that are skipped."""
        rows = arange(self.repeat, self.ids)[:, None, None] * self.cells + self.ids[:, None]
        ids = rows * width + arange(width, rows)
        ids = ids.masked_fill((self.ids[:, None] < 0) | skipped.reshape(ids.shape), DROPPED)
        return group(ids.reshape(-1), self.repeat * self.cells * width)

    def runs(self, lead: int = 0) -> Runs | None:
        """None if no group can be longer than a run. Each has `lead` values before its first."""
        if self.longest + lead <= RUN_LENGTH:
            return None
        slots = len(self.order) // (RUN_LENGTH // 2)
        runs, totals = self.bounds.new_empty((2, slots, 3))
        first_slots = self.bounds.new_empty(slots)
        given = {"bounds": self.bounds, "group_at": self.group_at, "size": len(self.order)}
        split_into_runs(
            runs=runs, totals=totals, first_slots=first_slots, **given, lead=lead, lanes=slots
        )
        places, longest = arange(slots, runs), -(-(self.longest + lead) // RUN_LENGTH)
        return Runs(
            replace(self, bounds=runs, cells=slots, longest=RUN_LENGTH - lead, is_dense=True),
            Grouping(
                places, totals, first_slots, totals[:, 2], self.cells, slots, longest, self.repeat
            ),
        )

    def arguments(self, width: int, most: int = _ANY_LENGTH) -> dict[str, Any]:
        """What `programs.walk.locate` needs, for rows of this width."""
        groups = len(self.bounds)
        sizes = {"groups": groups, "cells": self.cells, "entries": self.entries, "width": width}
        lanes = self.repeat * groups * width
        return {"order": self.order, "bounds": self.bounds, **sizes, "lanes": lanes, "most": most}


class Runs(NamedTuple):
    """The runs of the long groups, each of which has a slot for its total.

    There is a slot for every half run of the order. A long group's runs take the slots from the one
    in which it starts, and cannot reach the next group's. So they are found with no count.
    """

    runs: Grouping  # From the data to the slots.
    totals: Grouping  # From the slots to the cells. A group stands at its first slot.

    def are_first(self) -> Tensor:
        return self.totals.bounds[:, 1:2] > 0


def require_sortable(count: int) -> None:
    if count >= 2**31:
        raise Declined(f"torch cannot sort 2^31 elements or more on a GPU, and these are {count}")


def group(ids: Tensor, cells: int, order: Tensor | None = None) -> Grouping:
    """From int64 ids that are below `cells`, or are -1 and so in no group, and any known order."""
    count = len(ids)
    require_sortable(count)
    # A radix sort takes time for each byte of its keys.
    narrow = torch.int16 if cells < 2**15 else torch.int32 if cells < 2**31 else torch.int64
    keys = ids.to(narrow)
    ordered, order = keys.sort(stable=True) if order is None else (keys[order], order)
    if cells <= 4 * count:
        targets = arange(cells + 1, ids)
        splits = torch.searchsorted(ordered, targets.to(narrow))
        bounds = torch.stack([splits[:-1], splits.diff(), targets[:-1]], 1)
        return Grouping(order, bounds, ordered.long(), ids, cells, count, count, is_dense=True)
    # Most cells are empty. The number in use would take a read, so each entry gets a group, which
    # is empty unless the entry is the first of its cell.
    starts, ends = arange(count, ids), torch.searchsorted(ordered, ordered, right=True)
    firsts = torch.searchsorted(ordered, ordered).masked_fill(ordered < 0, DROPPED)
    lengths = (ends - starts) * (firsts == starts)
    bounds = torch.stack([starts, lengths, ordered.long().clamp(min=0)], 1)
    return Grouping(order, bounds, firsts, ids, cells, count, count)


class _Checked(NamedTuple):
    drops: bool
    groups: Grouping
    streams: set[Any]  # Those on which the groups are known to be ready, and to be in use.
    ready: Any  # An event, or None in the interpreter.


# By the storage of a `Segments`' ids, which nothing writes to. The storage is the one thing that
# stays the same as the ids are reshaped, saved by autograd and passed through compiled graphs.
_checked: Any = WeakIdKeyDictionary()


def remember(ids: Tensor, count: int, drops: bool, groups: Grouping | None = None) -> Grouping:
    """Take note that these int64 ids are checked and will never change, and group them."""
    # The entry must not keep its key alive.
    groups = groups or group(ids.reshape(-1).clone(), count)
    stream = torch.cuda.current_stream(ids.device) if _has_streams(ids) else None
    _checked[ids.untyped_storage()] = _Checked(
        drops, groups, {stream}, stream and stream.record_event()
    )
    return groups


@contextmanager
def in_order(ids: Tensor, order: Tensor, count: int, drops: bool) -> Iterator[None]:
    """`remember`, for one call in a compiled graph, which may then use the memory for other ids."""
    if ids.untyped_storage() in _checked:
        yield
        return
    remember(ids, count, drops, group(ids.reshape(-1), count, order))
    try:
        yield
    finally:
        del _checked[ids.untyped_storage()]


def remember_ranges(ids: Tensor, pointers: Tensor) -> None:
    """For ids that come from pointers, [..., ranges + 1], and so need no sort."""
    length, bounds = ids.shape[-1], pointers.long().reshape(-1, pointers.shape[-1])
    bounds = bounds.clamp(0, length).cummax(1).values  # Whatever the assertion will find.
    starts = (bounds[:, :-1] + arange(len(bounds), ids)[:, None] * length).reshape(-1)
    table = torch.stack([starts, bounds.diff().reshape(-1), arange(len(starts), ids)], 1)
    flat, size = ids.reshape(-1).clone(), ids.numel()
    groups = Grouping(
        arange(size, ids), table, flat, flat, len(starts), size, length, is_dense=True
    )
    remember(ids, len(starts), True, groups)


def recall(ids: Tensor, dims: tuple[int, ...], mode: str) -> Grouping | None:
    """The groups of remembered ids, if `mode` would leave those ids as they are."""
    found: _Checked | None = _checked.get(ids.untyped_storage())
    if found is None or (found.drops and mode != "drop") or dims != (found.groups.cells,):
        return None
    is_whole = ids.numel() == found.groups.entries and ids.is_contiguous()
    if not is_whole or ids.dtype != torch.int64:
        return None
    if found.ready and (stream := torch.cuda.current_stream(ids.device)) not in found.streams:
        if torch.cuda.is_current_stream_capturing():  # A capture begins with the device idle.
            return found.groups
        stream.wait_event(found.ready)
        groups = found.groups
        for x in ids, groups.order, groups.bounds, groups.group_at, groups.ids:
            x.record_stream(stream)  # Or torch could reuse its memory while that stream reads it.
        found.streams.add(stream)
    return found.groups


def _has_streams(x: Tensor) -> bool:
    return x.is_cuda and type(x) is Tensor  # A fake tensor has none.


def ids_of(rule: Indexing, indices: DeviceArray) -> tuple[Tensor, int]:
    """The cell ids, and how many blocks of cells and of data they apply to, one after another."""
    is_checked = recall(indices.bits, rule.dims, rule.mode) is not None
    flat = indices.bits.reshape(-1) if is_checked else flat_ids(rule, indices)
    return (flat, rule.repeat) if rule.batches == rule.lanes == 1 else (spread_out(rule, flat), 1)


def groups_of(rule: Indexing, indices: DeviceArray) -> Grouping:
    if rule.batches == rule.lanes == 1:
        known = recall(indices.bits, rule.dims, rule.mode)
        found = known or group(flat_ids(rule, indices), prod(rule.dims))
        return found if rule.repeat == 1 else replace(found, repeat=rule.repeat)
    return group(ids_of(rule, indices)[0], rule.cells)
