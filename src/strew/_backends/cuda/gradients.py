"""The helper kernels for steps of gradients. `reference/gradients.py` says what each gives."""

from __future__ import annotations

from math import prod

import numpy as np
import torch
from torch import Tensor

from . import casts
from .arrays import DeviceArray, empty, full
from .grouping import Groups, group, recall
from .indexing import DROPPED, arange
from .programs import gradients


def _rows(rows: DeviceArray, size: int) -> Tensor:
    values = casts.integers(rows)
    return values.masked_fill((values < 0) | (values >= size), DROPPED)


def _pair(
    targets: DeviceArray | None, cells: int, sources: DeviceArray | None, table: DeviceArray
) -> Groups:
    """The rows of `table` that go to each cell. None stands for 0, 1, 2, ..."""
    size = table.shape[0]
    if sources is None:
        assert targets is not None
        return recall(targets.bits, (cells,), "drop") or group(_rows(targets, cells), cells)
    rows = _rows(sources, size)
    if targets is None:
        places = arange(cells, rows)
        return Groups(rows, torch.stack([places, (rows >= 0).long(), places], 1), cells, size)
    groups = group(_rows(targets, cells).masked_fill(rows < 0, DROPPED), cells)
    return groups._replace(order=rows.index_select(0, groups.order))


def row_dots(
    left: DeviceArray,
    left_rows: DeviceArray,
    right: DeviceArray,
    right_rows: DeviceArray,
    axes: int,
) -> DeviceArray:
    result = empty((*left_rows.shape, *left.shape[1:axes]), left.dtype, left.device)
    gradients.row_dots(
        out=result.typed(),
        left=left.typed(),
        left_rows=_rows(left_rows, left.shape[0]),
        right=right.typed(),
        right_rows=_rows(right_rows, right.shape[0]),
        heads=prod(left.shape[1:axes]),
        width=prod(left.shape[axes:]),
        lanes=prod(result.shape),
    )
    return result


def count_winners(
    left_rows: DeviceArray,
    right: DeviceArray,
    right_rows: DeviceArray | None,
    count: int,
    largest: bool,
) -> tuple[DeviceArray, DeviceArray]:
    shape, device = (count, *right.shape[1:]), right.device
    best = full(shape, np.array(-np.inf if largest else np.inf, right.dtype), device)
    ties = full(shape, np.zeros((), f"i{right.dtype.itemsize}"), device)
    given = _pair(left_rows, count, right_rows, right).arguments(prod(shape[1:]))
    gradients.count_winners(
        out=best.typed(), ties=ties.bits, data=right.typed(), largest=int(largest), **given
    )
    return best, ties


def sum_matches(
    left: DeviceArray,
    left_rows: DeviceArray | None,
    right: DeviceArray,
    right_rows: DeviceArray | None,
    values: DeviceArray,
) -> DeviceArray:
    result = full(left.shape, np.zeros((), left.dtype), left.device)
    given = _pair(left_rows, left.shape[0], right_rows, right).arguments(prod(left.shape[1:]))
    gradients.sum_matches(
        out=result.typed(), own=left.typed(), data=right.typed(), terms=values.typed(), **given
    )
    return result
