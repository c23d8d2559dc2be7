"""Conversions between `Sparse`, `Ragged` and Python lists."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array, Shape
from .._engine.dispatch import Call
from .._engine.tensor import Tensor
from . import columns, frameworks
from .arrays import as_array, as_indices, as_variable_width, host
from .containers import Ragged, Sparse
from .entry import public
from .gather import plan_take
from .objects import is_missing
from .options import as_shape
from .sparse import check_entries, plan_sort
from .splits import as_splits, checked_levels, count_values, is_nested, splits_from_lengths


@public
def sparse_to_ragged(indices: Any, values: Any, shape: Any) -> Ragged[Any]:
    op = "Sparse.to_ragged"
    indices, values = as_indices(op, "indices", indices), as_array(op, "values", values)
    shape = as_shape(op, shape)
    if len(shape) != 2:
        raise ValueError(f"{op}: shape is {shape}, but must have 2 axes.")
    count = check_entries(op, indices.shape, values.shape, shape)
    with Call(op, None, indices, values) as call:
        call.require(8 * shape[0])
        plan = plan_sort(op, indices.shape, indices.dtype, shape)
        if (splits := _splits_if_ordered(host(indices).reshape(count, 2), shape)) is not None:
            copy = np.array(host(values), dtypes.value_dtype(op, "values", values.dtype))
            return Ragged(call.result(copy), call.result(splits))
        distinct, order, ranks = call.kernel(plan, indices)
        rows = distinct.host()[ranks.host(), 0]
        splits = splits_from_lengths(op, np.bincount(rows, minlength=shape[0]))
        ordered = call.kernel(plan_take(op, (count,), values.shape, values.dtype), order, values)
        return Ragged(call.result(ordered), call.result(splits))


def _splits_if_ordered(indices: Array, shape: Shape) -> Array | None:
    """The row splits of entries that are in range and in row-major order, as ops make them."""
    rows, columns = (np.array(part) for part in indices.T)
    if not len(rows) or min(rows[0], columns.min()) < 0:
        return None
    if int(rows[-1]) >= shape[0] or int(columns.max()) >= shape[1]:
        return None
    falls = (rows[1:] < rows[:-1]) | ((rows[1:] == rows[:-1]) & (columns[1:] < columns[:-1]))
    if falls.any():
        return None
    return np.searchsorted(rows.astype(np.int64, copy=False), np.arange(shape[0] + 1))


@public
def ragged_to_sparse(values: Any, row_splits: Any) -> Sparse[Any]:
    op = "Ragged.to_sparse"
    if is_nested(row_splits):
        raise ValueError(f"{op}: row_splits is a list of levels, but must be one array.")
    values, row_splits = as_array(op, "values", values), as_indices(op, "row_splits", row_splits)
    splits = as_splits(op, row_splits, count_values(op, values))
    lengths, inner = np.diff(splits), values.shape[1:]
    with Call(op, None, values, row_splits) as call:
        call.require(8 * prod(values.shape) * (2 + len(inner)))
        indices = np.empty((len(values), prod(inner), 2 + len(inner)), np.int64)
        indices[..., 0] = np.repeat(np.arange(len(lengths)), lengths)[:, None]
        indices[..., 1] = (np.arange(len(values)) - np.repeat(splits[:-1], lengths))[:, None]
        indices[..., 2:] = np.indices(inner).reshape(len(inner), prod(inner)).T
        flat = np.array(host(values), dtypes.native(values.dtype), order="C").reshape(-1)
        shape = (len(lengths), int(lengths.max(initial=0)), *inner)
        return Sparse(call.result(indices.reshape(-1, len(shape))), call.result(flat), shape)


def ragged_from_lists(rows: Iterable[Any]) -> Ragged[Any]:
    op = "Ragged.from_lists"
    if not isinstance(rows, Iterable):
        raise TypeError(f"{op}: rows is {rows!r}, but must be a list of rows.")
    listed = [row if type(row) is list else _as_row(op, n, row) for n, row in enumerate(rows)]
    splits = splits_from_lengths(op, np.fromiter(map(len, listed), np.int64, len(listed)))
    if any(frameworks.owner(row) == "torch" for row in listed if type(row) is not list):
        return Ragged(*frameworks.adapter("torch").join_rows(op, listed, splits))

    arrays = [row for row in listed if isinstance(row, np.ndarray)]
    arrays = [row for row in arrays if len(row)] or arrays[:1]
    alike = len({(row.dtype, row.shape[1:]) for row in arrays}) == 1
    if alike and sum(map(len, arrays)) == splits[-1]:
        return Ragged(np.concatenate(arrays), splits)
    items = list(itertools.chain.from_iterable(listed))
    if not set(map(type, items)) <= {int, float, str, bytes}:
        for position, item in enumerate(items):
            if is_missing(item):
                row = int(np.searchsorted(splits, position, "right")) - 1
                raise ValueError(f"{op}: rows[{row}][{position - splits[row]}] is null.")
    # With no values to go by, int64 serves both as data and as ids.
    values = as_array(op, "values", as_variable_width(items)) if items else np.zeros(0, np.int64)
    return Ragged(values, splits)


def _as_row(op: str, number: int, row: Any) -> Any:
    """A list, a tuple, or an array of NumPy or torch."""
    if isinstance(row, np.ndarray | Tensor | range) or columns.is_column(row):
        row = host(as_array(op, f"rows[{number}]", row))
    if isinstance(row, str | bytes) or not isinstance(row, Iterable) or not getattr(row, "ndim", 1):
        raise TypeError(f"{op}: rows[{number}] is {row!r}, but each row must be a list.")
    whole = isinstance(row, tuple | np.ndarray) or frameworks.owner(row) == "torch"
    return row if whole else list(row)


def ragged_to_lists(values: Any, row_splits: Any) -> list[list[Any]]:
    op = "Ragged.to_lists"
    values = host(as_array(op, "values", values))
    levels = checked_levels(op, row_splits, count_values(op, values))
    if dtypes.is_bfloat16(values.dtype):
        values = dtypes.convert(values, dtypes.FLOAT32)
    # `tolist` would turn nanosecond times into integers.
    items: list[Any] = list(values) if values.dtype.kind in "mM" else values.tolist()
    for splits in levels:
        items = [items[start:end] for start, end in itertools.pairwise(splits.tolist())]
    return items
