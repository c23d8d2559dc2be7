"""Grouping entries by their cells with a stable sort, and remembering that for a `Segments`."""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from ..._base.indexing import Indexing
from .arrays import DeviceArray
from .indexing import arange, flat_ids, spread_out


class Groups(NamedTuple):
    """Which rows of data, [repeat, entries, width], go to each row of [repeat, cells, width]."""

    order: Tensor  # The rows of the data, by cell and then in input order.
    bounds: Tensor  # [groups, 3]: where each group starts in `order`, its length, and its cell.
    cells: int
    entries: int
    repeat: int = 1

    @property
    def is_dense(self) -> bool:
        """Whether every cell has a group. If not, the cell of an empty group means nothing."""
        return len(self.bounds) == self.cells

    def reversed(self) -> Groups:
        """The same groups, each from its last entry to its first."""
        starts, lengths, cells = self.bounds.unbind(1)
        bounds = torch.stack([len(self.order) - starts - lengths, lengths, cells], 1)
        return self._replace(order=self.order.flip(0), bounds=bounds)

    def arguments(self, width: int) -> dict[str, Any]:
        """What `programs.walk.locate` needs, for rows of this width."""
        groups = len(self.bounds)
        sizes = {"groups": groups, "cells": self.cells, "entries": self.entries, "width": width}
        lanes = self.repeat * groups * width
        return {"order": self.order, "bounds": self.bounds, **sizes, "lanes": lanes}


def group(ids: Tensor, cells: int) -> Groups:
    """From int64 ids that are below `cells`, or are -1 and so in no group."""
    count = len(ids)
    # A radix sort takes time for each byte of its keys.
    narrow = torch.int16 if cells < 2**15 else torch.int32 if cells < 2**31 else torch.int64
    ordered, order = ids.to(narrow).sort(stable=True)
    if cells <= 4 * count:
        targets = arange(cells + 1, ids)
        splits = torch.searchsorted(ordered, targets.to(narrow))
        return Groups(
            order, torch.stack([splits[:-1], splits.diff(), targets[:-1]], 1), cells, count
        )
    # Most cells are empty. The number in use would take a read, so each entry gets a group, which
    # is empty unless the entry is the first of its cell.
    starts, ends = arange(count, ids), torch.searchsorted(ordered, ordered, right=True)
    is_first = (torch.searchsorted(ordered, ordered) == starts) & (ordered >= 0)
    bounds = torch.stack([starts, (ends - starts) * is_first, ordered.long()], 1)
    return Groups(order, bounds, cells, count)


class _Checked(NamedTuple):
    drops: bool
    groups: Groups


# By the storage of a `Segments`' ids, which nothing writes to. The storage is the one thing that
# stays the same as the ids are reshaped, saved by autograd and passed through compiled graphs.
_checked: Any = WeakIdKeyDictionary()


def remember(ids: Tensor, count: int, drops: bool) -> None:
    """Take note that these int64 ids are checked and will never change, and group them."""
    _checked[ids.untyped_storage()] = _Checked(drops, group(ids.reshape(-1), count))


def recall(ids: Tensor, dims: tuple[int, ...], mode: str) -> Groups | None:
    """The groups of remembered ids, if `mode` would leave those ids as they are."""
    found: _Checked | None = _checked.get(ids.untyped_storage())
    if found is None or (found.drops and mode != "drop") or dims != (found.groups.cells,):
        return None
    is_whole = ids.numel() == found.groups.entries and ids.is_contiguous()
    return found.groups if is_whole and ids.dtype == torch.int64 else None


def ids_of(rule: Indexing, indices: DeviceArray) -> tuple[Tensor, int]:
    """The cell ids, and how many blocks of cells and of data they apply to, one after another."""
    is_checked = recall(indices.bits, rule.dims, rule.mode) is not None
    flat = indices.bits.reshape(-1) if is_checked else flat_ids(rule, indices)
    return (flat, rule.repeat) if rule.batches == rule.lanes == 1 else (spread_out(rule, flat), 1)


def groups_of(rule: Indexing, indices: DeviceArray) -> Groups:
    if rule.batches == rule.lanes == 1:
        known = recall(indices.bits, rule.dims, rule.mode)
        found = known or group(flat_ids(rule, indices), prod(rule.dims))
        return found._replace(repeat=rule.repeat)
    return group(ids_of(rule, indices)[0], rule.cells)
