"""The helper kernels: all that an op must learn of its values, or do to them, beside its kernels.

Each takes the op's name, its arrays and its attributes. These versions word the errors. Another
backend's version may raise `Fault` for any input, and so leave it to the one here.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from ..._base import dtypes
from ..._base.casting import cast_exactly, check_cast, representable
from ..._base.dtypes import INT64, Array, DType, Shape
from ..._base.errors import Fault, Problem, at_element
from ..._base.fancy_indexing import pick
from ..._base.indexing import Indexing
from ..._base.limits import require_memory
from ..._base.shapes import splits_from_lengths
from ..._base.text_sizes import require_text
from . import gradients, shrinking, torch_scatter
from .indexing import cell_ids
from .indexing import check_indices as check_indices
from .ranges import range_splits

_SPLITS_AT_ONCE = 1 << 14


def check_splits(
    op: str, x: Array, name: str, total: int | None, of: str, copy: bool
) -> tuple[Array, int]:
    splits = np.array(x) if copy else x
    longest = scan_splits(op, splits, name, total, of)
    return splits.astype(INT64, copy=False), longest


def scan_splits(op: str, splits: Array, name: str, total: int | None, of: str) -> int:
    """Check splits of any dtype and layout a few at a time, and give their longest row."""

    def error(position: int, rule: str) -> Exception:
        value = splits.item(position)
        fact = f"is {value}, but {rule}."
        return at_element(ValueError, op, name, splits.shape, position, value, fact)

    if splits[0] != 0:
        raise error(0, "must be 0")
    longest = 0
    for start in range(0, len(splits) - 1, _SPLITS_AT_ONCE):
        part = splits[start : start + _SPLITS_AT_ONCE + 1]
        if (falls := part[1:] < part[:-1]).any():
            bad = start + int(falls.argmax()) + 1
            raise error(bad, f"may not be below the {splits[bad - 1]} before it")
        longest = max(longest, int((part[1:] - part[:-1]).max()))
    if (last := int(splits[-1])) != total and (total is not None or last >= 2**63):
        rule = "no array is that long" if total is None else f"there are {total} {of}"
        raise error(len(splits) - 1, rule)
    return longest


def scan_and_select_rows(
    op: str, splits: Array, indices: Array, indexing: Indexing, size: int
) -> tuple[Array, Array, int]:
    """CheckSplits and SelectRows in one, which reads the splits where they lie."""
    scan_splits(op, splits, "row_splits", size, "values")
    return select_rows(op, splits, indices, indexing, size)


def select_rows(
    op: str, splits: Array, indices: Array, indexing: Indexing, size: int
) -> tuple[Array, Array, int]:
    """Where each chosen row starts, the splits of those rows end to end, and their length."""
    rows = check_indices(op, indices, indexing)[:, 0]
    starts, ends = splits[rows].astype(INT64), splits[rows + 1].astype(INT64)
    if ((starts < 0) | (starts > ends) | (ends > size)).any():
        raise ValueError(f"{op}: another thread changed an input during the call.")
    new_splits = splits_from_lengths(op, ends - starts)
    return starts, new_splits, int(new_splits[-1])


def row_bounds(op: str, *levels: Array, rows: Shape) -> tuple[Array, Array]:
    """Where each innermost row starts and ends in the values, once padded or cut to `rows`."""
    if rows == (levels[0].shape[0] - 1,):
        return levels[0][:-1], levels[0][1:]
    starts, ends = np.zeros(1, np.int64), np.array([len(levels[0]) - 1])
    for splits, size in zip(levels, rows, strict=True):
        # A row past its parent's end is padding: it starts and ends in one place.
        edges = splits[np.minimum(starts[:, None] + np.arange(size + 1), ends[:, None])]
        starts, ends = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    return starts, ends


def last_row_bounds(op: str, *levels: Array, rows: Shape, length: int) -> tuple[Array, Array]:
    """RowBounds with each ragged axis padded or cut at its start, the innermost to `length`."""
    starts, ends = row_bounds(op, levels[0], rows=rows[:1])
    for splits, size in zip(levels[1:], rows[1:], strict=True):
        edges = splits[np.maximum(ends[:, None] + np.arange(-size, 1), starts[:, None])]
        starts, ends = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    return np.maximum(starts, ends - length), ends


def left_padded_runs(op: str, starts: Array, ends: Array, rows: Shape, length: int) -> Array:
    """[*rows, length]: the positions in each run, after as many -1 as it takes to fill the row."""
    dtype: Any = np.int32 if max(int(ends.max()), length) < 2**31 else np.int64
    positions: Array = ends.astype(dtype)[:, None] + np.arange(-length, 0, dtype=dtype)
    np.putmask(positions, positions < starts.astype(dtype)[:, None], -1)
    return positions.reshape(*rows, length)


def resize(op: str, values: Array, piece: Shape, default: Array) -> Array:
    """Pad or cut each value to the shape `piece`."""
    require_memory(op, len(values) * prod(piece) * default.itemsize)
    common = (slice(None), *(slice(size) for size in map(min, piece, values.shape[1:])))
    if default.dtype.kind == "T":
        size = len(values) * prod(piece)
        require_text(op, size * default.itemsize, (values[common], 1), (default, size))
    resized = np.full((len(values), *piece), default)
    resized[common] = values[common]
    return resized


def rearrange(op: str, x: Array, broadcast: Shape, order: list[int], shape: Shape) -> Array:
    require_memory(op, prod(shape) * x.itemsize, "broadcasting")
    arranged = np.broadcast_to(x, broadcast).transpose(order)
    if x.dtype.kind == "T":
        require_text(op, arranged.nbytes, (arranged, 1), what="broadcasting")
    return arranged.reshape(shape)


def flatten(op: str, x: Array, dtype: DType) -> Array:
    if dtype.kind == "T" and 0 in x.strides:
        require_text(op, x.nbytes, (x, 1))
    return np.array(x, dtype, order="C").reshape(-1)


def comparable(op: str, vocabulary: Array, dtype: DType) -> tuple[Array, Array]:
    """The entries that a value of `dtype` could equal, as that dtype, and their positions."""
    if dtypes.is_string(dtype) or dtypes.native(vocabulary.dtype) == dtype:
        return vocabulary, np.arange(len(vocabulary))
    positions = np.flatnonzero(representable(vocabulary, dtype))
    return dtypes.convert(vocabulary[positions], dtype), positions


def take_strings(op: str, x: Array, rows: Array, axis: int) -> Array:
    """The slices of `x` at `rows`, which are in range."""
    taken = pick(x, (*[slice(None)] * axis, rows) if axis else rows)
    return taken.astype(dtypes.native(x.dtype), "C", copy=False)


def order_strings(op: str, x: Array, name: str) -> Array:
    """The order of distinct strings: by code point, or by byte if any of them are bytes."""
    items = x.tolist()  # Python sorts a list faster than NumPy, and does not stop at a NUL.
    if {str, bytes} <= set(map(type, items)):
        items = [s.encode(errors="surrogatepass") if type(s) is str else s for s in items]
    try:
        return np.array(sorted(range(len(items)), key=items.__getitem__), INT64)
    except TypeError as error:
        raise TypeError(f"{op}: {name} has values that cannot be sorted: {error}.") from None


def first_repeat(op: str, order: Array, ranks: Array) -> tuple[int, int]:
    """From SortIndices: the first entry whose index has come before, and that earlier entry."""
    repeats = np.flatnonzero(ranks[1:] == ranks[:-1]) + 1
    first = repeats[order[repeats].argmin()]
    return int(order[first]), int(order[first - 1])


def ordered_splits(op: str, indices: Array, shape: Shape) -> Array | None:
    """The row splits of entries that are in range and in row-major order, or else None."""
    rows, columns = (np.array(part) for part in indices.reshape(-1, 2).T)
    if not len(rows) or min(rows[0], columns.min()) < 0:
        return None
    if int(rows[-1]) >= shape[0] or int(columns.max()) >= shape[1]:
        return None
    falls = (rows[1:] < rows[:-1]) | ((rows[1:] == rows[:-1]) & (columns[1:] < columns[:-1]))
    if falls.any():
        return None
    return np.searchsorted(rows.astype(np.int64, copy=False), np.arange(shape[0] + 1))


def split_entries(
    op: str, indices: Array, values: Array, indexing: Indexing
) -> tuple[Array, Array, bool]:
    """New int64 coordinates [rank, N], a copy of the values, and whether the entries ascend."""
    columns = np.array(check_indices(op, indices, indexing).T, INT64, order="C")
    rises = np.zeros(max(indexing.count - 1, 0), bool)
    for column in columns[::-1]:
        rises = np.where(column[1:] == column[:-1], rises, column[1:] > column[:-1])
    return columns, values.astype(dtypes.native(values.dtype)), bool(rises.all())


def sorted_splits(op: str, distinct: Array, ranks: Array, rows: int) -> Array:
    """The row splits of the entries of a matrix, from SortIndices."""
    return splits_from_lengths(op, np.bincount(distinct[ranks, 0], minlength=rows))


def ragged_coordinates(op: str, splits: Array, inner: Shape) -> Array:
    """The row, the column and the inner position of each element of a ragged array."""
    lengths, count = splits[1:] - splits[:-1], int(splits[-1])
    indices = np.empty((count, prod(inner), 2 + len(inner)), np.int64)
    indices[..., 0] = np.arange(len(lengths)).repeat(lengths)[:, None]
    indices[..., 1] = (np.arange(count) - splits[:-1].repeat(lengths))[:, None]
    if inner:
        indices[..., 2:] = np.indices(inner).reshape(len(inner), prod(inner)).T
    return indices.reshape(-1, 2 + len(inner))


def resolve_ids(op: str, ids: Array, indexing: Indexing, dtype: DType) -> tuple[Array, int]:
    """A copy of the ids with `mode` applied and -1 for those it drops, and how many those are."""
    try:
        resolved = cell_ids(indexing, ids).astype(dtype).reshape(ids.shape)
    except Fault as fault:
        raise indexing.out_of_range(op, fault) from None
    return resolved, int((resolved < 0).sum())


def bin_ids(
    op: str, *arrays: Array, right: bool, closed: tuple[bool, ...], dtype: DType
) -> tuple[Array, int]:
    """Each point's cell or -1, and whether any is -1. The arrays are each axis's values and edges.

    Edges are float64, or else of their values' 64-bit dtype. Where `closed`, the outermost edge
    that would be open belongs to its bin.
    """
    ids, inside = np.zeros(arrays[0].shape, dtype), np.ones(arrays[0].shape, bool)
    for x, edges, shut in zip(arrays[::2], arrays[1::2], closed, strict=True):
        x, count = dtypes.convert(x, edges.dtype), len(edges) - 1
        bins = np.searchsorted(edges, x, "left" if right else "right") - 1
        if shut:
            bins = np.where(x == edges[0 if right else -1], 0 if right else count - 1, bins)
        inside &= (bins >= 0) & (bins < count)
        ids = ids * count + bins.astype(dtype)
    return np.where(inside, ids, -1), int(not inside.all())


def refuse_value(op: str, x: Array, value: Array, name: str, fact: str) -> None:
    """Raise for the first element that is `value`."""
    raise at_element(ValueError, op, name, x.shape, int((x == value).argmax()), None, fact)


def check_labels(op: str, labels: Array, indexing: Indexing) -> None:
    """Raise unless each label is in range, or is the -1 that stands for no class."""
    # NumPy 2.0 can crash on comparing with a Python int that the dtype cannot hold.
    bad = (labels < np.int64(-1)) | (labels >= np.int64(indexing.dims[0]))
    if bad.any():
        position = int(bad.argmax())
        raise indexing.out_of_range(op, Fault(Problem.BAD_INDEX, position, labels.item(position)))


def row_ids(op: str, splits: Array, total: int, dtype: DType) -> Array:
    return np.repeat(np.arange(len(splits) - 1, dtype=dtype), np.diff(splits))


HELPERS: dict[str, Callable[..., Any]] = {
    "BinIds": bin_ids,
    "Cast": lambda op, x, name, dtype: cast_exactly(op, name, x, dtype),
    "CheckCast": lambda op, x, name, dtype: check_cast(op, name, x, dtype),
    "CheckIndices": check_indices,
    "CheckLabels": check_labels,
    "CheckSplits": check_splits,
    "Comparable": comparable,
    "Contains": lambda op, x, value: int((x == value).any()),
    "Copy": lambda op, x: x.copy(),
    "CountIds": lambda op, ids, **_: max(0, int(ids.max()) + 1),
    "CountWinners": gradients.count_winners,
    "FirstRepeat": first_repeat,
    "Flatten": flatten,
    "LastRowBounds": last_row_bounds,
    "LeftPaddedRuns": left_padded_runs,
    "OrderStrings": order_strings,
    "OrderedSplits": ordered_splits,
    "PickCutRuns": shrinking.pick_cut_runs,
    "PickRows": shrinking.pick_rows,
    "PickRuns": shrinking.pick_runs,
    "RaggedCoordinates": ragged_coordinates,
    "RangeIds": torch_scatter.range_ids,
    "RangeSplits": range_splits,
    "Rearrange": rearrange,
    "RefuseValue": refuse_value,
    "RenumberIds": shrinking.renumber_ids,
    "Resize": resize,
    "ResolveIds": resolve_ids,
    "RowBounds": row_bounds,
    "RowIds": row_ids,
    "ScanAndSelectRows": scan_and_select_rows,
    "SelectRows": select_rows,
    "SortedSplits": sorted_splits,
    "SplitEntries": split_entries,
    "TakeStrings": take_strings,
    "SumMatches": gradients.sum_matches,
    "TakeWinners": torch_scatter.take_winners,
}
