"""The helper kernels of `reference/helpers.py`, on the device.

Where the values are wrong, these raise `Fault`, and the version there words the error.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import torch
from torch import Tensor

from ..._base.casting import always_fits
from ..._base.dtypes import INT32, Array, DType, Shape
from ..._base.errors import Fault, Problem
from ..._base.indexing import Indexing
from ..._base.plans import CustomPlan
from . import casts, gradients
from .arrays import DeviceArray, bits_of, full, of_indices, on_device_of
from .coverage import can_move, is_real
from .grouping import ids_of
from .indexing import (
    DROPPED,
    arange,
    cell_ids,
    coordinates,
    first_repeat,
    places_in_runs,
    splits_of,
)
from .sparse import unravel


def run(name: str, plan: CustomPlan, inputs: tuple[Any, ...]) -> Any:
    _require(all(x is None or (isinstance(x, DeviceArray) and can_move(x.dtype)) for x in inputs))
    with on_device_of(plan.op, *inputs):
        return HELPERS[name](*inputs, **plan.attrs)


def _require(condition: bool | Tensor) -> None:
    if not condition:
        raise Fault(Problem.UNSURE)


def check_cast(x: DeviceArray, name: str, dtype: DType) -> None:
    _require(is_real(x.dtype) and is_real(dtype))
    _require(always_fits(x.dtype, dtype) or casts.fits(x, dtype).all())


def cast(x: DeviceArray, name: str, dtype: DType) -> DeviceArray:
    check_cast(x, name, dtype)
    return casts.convert(x, dtype)


def check_indices(indices: DeviceArray, indexing: Indexing) -> DeviceArray:
    return of_indices(torch.stack(coordinates(indexing, indices), 1))


def check_labels(labels: DeviceArray, indexing: Indexing) -> None:
    values, lowest = casts.integers(labels), 0 if labels.dtype.kind == "u" else -1
    _require(((values >= lowest) & (values <= min(indexing.dims[0], 2**63) - 1)).all())


def comparable(vocabulary: DeviceArray, dtype: DType) -> tuple[DeviceArray, DeviceArray]:
    _require(vocabulary.dtype == dtype)
    return vocabulary, of_indices(arange(vocabulary.shape[0], vocabulary))


def count_ids(ids: DeviceArray, name: str, instead: str) -> int:
    largest = int(casts.ordered_integers(ids).max())
    return max(0, largest + 1 + (2**63 if ids.dtype == "u8" else 0))


def resolve_ids(ids: DeviceArray, indexing: Indexing, dtype: DType) -> tuple[DeviceArray, int]:
    resolved = cell_ids(indexing, ids).reshape(ids.shape)
    dropped = int((resolved < 0).sum()) if indexing.mode == "drop" else 0
    return casts.of_integers(resolved, dtype).copy(), dropped


def renumber_ids(ids: DeviceArray, indexing: Indexing) -> tuple[DeviceArray, int]:
    """Each id's first place among the sorted ids, which needs no count of those in use."""
    _require(indexing.dims[0] < 2**63)
    flat, _ = ids_of(indexing, ids)
    places = torch.searchsorted(flat.sort().values, flat)
    return of_indices(places.masked_fill(flat < 0, DROPPED)), len(flat)


def check_splits(
    x: DeviceArray, name: str, total: int | None, of: str, copy: bool
) -> tuple[DeviceArray, int]:
    splits = casts.integers(x).clone()
    shortest, longest = splits.diff(prepend=splits[:1]).aminmax()
    facts = torch.stack([splits[0], splits[-1], splits.min(), shortest, longest]).tolist()
    _require(facts[0] == 0 and total in (None, facts[1]) and min(facts) >= 0)
    return of_indices(splits), facts[-1]


def select_rows(
    splits: DeviceArray, indices: DeviceArray, indexing: Indexing, size: int
) -> tuple[DeviceArray, DeviceArray, int]:
    rows = cell_ids(indexing, indices)
    _require(size * len(rows) < 2**63)
    starts = splits.bits[rows]
    new_splits = splits_of(splits.bits[rows + 1] - starts)
    return of_indices(starts), of_indices(new_splits), int(new_splits[-1])


def row_bounds(*levels: DeviceArray, rows: Shape) -> tuple[DeviceArray, DeviceArray]:
    starts = levels[0].bits.new_zeros(1)
    ends = starts + (levels[0].shape[0] - 1)
    for splits, size in zip(levels, rows, strict=True):
        # A row past its parent's end is padding: it starts and ends in one place.
        edges = splits.bits[(starts[:, None] + arange(size + 1, starts)).minimum(ends[:, None])]
        starts, ends = edges[:, :-1].reshape(-1), edges[:, 1:].reshape(-1)
    return of_indices(starts), of_indices(ends)


def last_row_bounds(
    *levels: DeviceArray, rows: Shape, length: int
) -> tuple[DeviceArray, DeviceArray]:
    starts, ends = (x.bits for x in row_bounds(levels[0], rows=rows[:1]))
    for splits, size in zip(levels[1:], rows[1:], strict=True):
        edges = splits.bits[
            (ends[:, None] - size + arange(size + 1, ends)).maximum(starts[:, None])
        ]
        starts, ends = edges[:, :-1].reshape(-1), edges[:, 1:].reshape(-1)
    return of_indices(starts.maximum(ends - length)), of_indices(ends)


def left_padded_runs(
    starts: DeviceArray, ends: DeviceArray, rows: Shape, length: int
) -> DeviceArray:
    positions = ends.bits[:, None] - length + arange(length, ends)
    positions = positions.masked_fill(positions < starts.bits[:, None], DROPPED)
    return of_indices(positions.reshape(*rows, length))


def row_ids(splits: DeviceArray, total: int | None, dtype: DType) -> DeviceArray:
    total = int(splits.bits[-1]) if total is None else total
    return casts.of_integers(places_in_runs(splits.dense(), total)[0], dtype)


def resize(values: DeviceArray, piece: Shape, default: Array) -> DeviceArray:
    common = (slice(None), *(slice(size) for size in map(min, piece, values.shape[1:])))
    resized = full((values.shape[0], *piece), default, values.device)
    resized.bits[common] = values.bits[common]
    return resized


def rearrange(x: DeviceArray, broadcast: Shape, order: list[int], shape: Shape) -> DeviceArray:
    return DeviceArray(x.bits.expand(broadcast).permute(order).reshape(shape), x.dtype)


def sorted_splits(distinct: DeviceArray, ranks: DeviceArray, rows: int) -> DeviceArray:
    return of_indices(torch.searchsorted(distinct.bits[ranks.bits, 0], arange(rows + 1, ranks)))


def ragged_coordinates(splits: DeviceArray, inner: Shape) -> DeviceArray:
    outer = torch.stack(places_in_runs(splits.dense(), int(splits.bits[-1])), 1)
    within = unravel(arange(prod(inner), outer), inner)
    parts = outer[:, None].expand(-1, len(within), -1), within.expand(len(outer), -1, -1)
    return of_indices(torch.cat(parts, 2).flatten(0, 1))


def range_ids(pointers: DeviceArray, length: int) -> DeviceArray:
    bounds = pointers.dense()
    is_good = ((bounds >= 0) & (bounds <= length)).all() & (bounds.diff() >= 0).all()
    torch._assert_async(
        is_good, "strew: indptr must ascend, and lie within src."
    )  # It never waits.
    *batch, count = pointers.shape
    positions = arange(length, bounds).expand(*batch, length).contiguous()
    ranges = torch.searchsorted(bounds, positions, right=True) - 1
    ids = ranges + arange(prod(batch), bounds).reshape(*batch, 1) * (count - 1)
    return casts.of_integers(ids.masked_fill((ranges < 0) | (ranges >= count - 1), -1), INT32)


def take_winners(
    data: DeviceArray, picks: DeviceArray, axis: int, dim: int, end: int, shape: Shape
) -> tuple[DeviceArray, DeviceArray]:
    chosen, length = picks.bits.reshape(shape), data.shape[dim]
    if not (length and chosen.numel()):
        zeros = data.bits.new_zeros(shape)
        return DeviceArray(zeros, data.dtype), of_indices(chosen.new_full(shape, length))
    positions = chosen // prod(shape[dim + 1 : end]) % length
    values = data.bits.gather(dim, positions).masked_fill(chosen < 0, 0)
    return DeviceArray(values, data.dtype), of_indices(positions.masked_fill(chosen < 0, length))


HELPERS: dict[str, Callable[..., Any]] = {
    "Cast": cast,
    "CheckCast": check_cast,
    "CheckIndices": check_indices,
    "CheckLabels": check_labels,
    "CheckSplits": check_splits,
    "Comparable": comparable,
    "Contains": lambda x, value: int((x.bits == bits_of(value)).any()),
    "Copy": DeviceArray.copy,
    "CountIds": count_ids,
    "CountWinners": gradients.count_winners,
    "FirstRepeat": lambda order, ranks: first_repeat(order.bits, ranks.bits),
    "Flatten": lambda x, dtype: x.copy().reshape(-1),
    "LastRowBounds": last_row_bounds,
    "LeftPaddedRuns": left_padded_runs,
    "OrderedSplits": lambda indices, shape: None,  # The op then sorts, which is always right.
    "RaggedCoordinates": ragged_coordinates,
    "RangeIds": range_ids,
    "Rearrange": rearrange,
    "RenumberIds": renumber_ids,
    "Resize": resize,
    "ResolveIds": resolve_ids,
    "RowBounds": row_bounds,
    "RowIds": row_ids,
    "SelectRows": select_rows,
    "SortedSplits": sorted_splits,
    "SumMatches": gradients.sum_matches,
    "TakeWinners": take_winners,
}
