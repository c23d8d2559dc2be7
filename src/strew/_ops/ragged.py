"""Ops that move the rows of ragged arrays: `ragged_to_dense` and `ragged_gather`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array, Shape
from .._base.plans import RunsPlan
from .._engine.dispatch import Call
from .arrays import as_array, as_entries, as_indices, on_host
from .containers import Ragged
from .entry import public
from .gather import plan_take
from .options import as_shape, check_indices, freeze, result_bytes, scalar
from .splits import as_splits, count_values, is_nested, measure_splits, splits_from_lengths


@public
def ragged_to_dense(
    values: Any,
    row_splits: Any,
    default_value: Any = None,
    *,
    shape: Any = None,
    backend: str | None = None,
) -> Any:
    """Pad the rows of a ragged array to one length.

    Args:
        values: Shape [N, ...].
        row_splits: One array of splits, or a list of them for nested rows, outermost first.
        default_value: The padding. None is zero.
        shape: A size for every axis of the result, to which it is padded or cut. -1 keeps the
            size that the axis has anyway: that of its longest row.
        backend: The backend to run on.

    >>> strew.ragged_to_dense([1, 2, 3], [0, 2, 2, 3], -1)
    array([[ 1,  2],
           [-1, -1],
           [ 3, -1]])
    """
    op = "ragged_to_dense"
    values = as_entries(op, values, default_value)
    nested = is_nested(row_splits)
    given = [as_indices(op, "row_splits", x) for x in (row_splits if nested else [row_splits])]
    levels: list[Array] = []
    longest: list[int] = []
    total = count_values(op, values)
    for level in reversed(range(len(given))):
        name = f"row_splits[{level}]" if nested else "row_splits"
        of = f"rows in row_splits[{level + 1}]" if levels else "values"
        splits, most = measure_splits(op, given[level], total, name, of)
        levels.insert(0, splits)
        longest.insert(0, most)
        total = len(levels[0]) - 1

    dtype = dtypes.value_dtype(op, "values", values.dtype)
    fill = scalar(op, "default_value", freeze(op, "default_value", default_value), dtype)
    full = _fit(op, (total, *longest, *values.shape[1:]), shape)
    rows, length, piece = full[: len(levels)], full[len(levels)], full[len(levels) + 1 :]
    nbytes = result_bytes(op, full, fill.dtype)
    plan = RunsPlan("RaggedToDense", op, full, fill.dtype, nbytes, None, prod(piece), length, fill)
    with Call(op, backend, values, *given) as call:
        if nbytes == 0:
            return call.result(np.empty(full, fill.dtype))
        call.require(nbytes + 24 * prod(rows))
        if piece != values.shape[1:]:
            call.require(len(values) * prod(piece) * fill.dtype.itemsize)
            values = on_host(values, lambda x: _resize(x, piece, fill))
        return call.finish(plan, None, values, *_innermost_runs(levels, rows))


def _fit(op: str, natural: Shape, shape: Any) -> Shape:
    if shape is None:
        return natural
    shape = as_shape(op, shape)
    if len(shape) != len(natural) or min(shape) < -1:
        raise ValueError(
            f"{op}: shape is {shape}, but needs a size or -1 for each of the {len(natural)} axes."
        )
    return tuple(own if size == -1 else size for size, own in zip(shape, natural, strict=True))


def _resize(values: Array, piece: Shape, fill: Array) -> Array:
    """Pad or cut each value to the shape `piece`."""
    resized = np.full((len(values), *piece), fill)
    common = (slice(None), *(slice(size) for size in map(min, piece, values.shape[1:])))
    resized[common] = values[common]
    return resized


def _innermost_runs(levels: list[Array], rows: Shape) -> tuple[Array, Array]:
    """Where each innermost row of the result starts and ends in the values."""
    if rows == (len(levels[0]) - 1,):
        return levels[0][:-1], levels[0][1:]
    starts, ends = np.zeros(1, np.int64), np.array([len(levels[0]) - 1])
    for splits, size in zip(levels, rows, strict=True):
        # A row past its parent's end is padding: it starts and ends in one place.
        edges = splits[np.minimum(starts[:, None] + np.arange(size + 1), ends[:, None])]
        starts, ends = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    return starts, ends


@public
def ragged_gather(
    values: Any, row_splits: Any, indices: Any, *, backend: str | None = None
) -> Ragged[Any]:
    """Take the rows of a ragged array at 1-D `indices`.

    >>> strew.ragged_gather([1, 2, 3], [0, 2, 2, 3], [2, 1, 0, 0]).to_lists()
    [[3], [], [1, 2], [1, 2]]
    """
    op = "ragged_gather"
    values, indices = as_array(op, "values", values), as_indices(op, "indices", indices)
    row_splits = as_indices(op, "row_splits", row_splits)
    dtype = dtypes.value_dtype(op, "values", values.dtype)
    check_indices(op, "indices", indices.dtype)
    if len(indices.shape) != 1:
        raise ValueError(f"{op}: indices has shape {indices.shape}, but must be 1-D.")
    splits = as_splits(op, row_splits, count_values(op, values))
    runs = np.stack([splits[:-1], np.diff(splits)], axis=1)
    with Call(op, backend, values, row_splits, indices) as call:
        take = plan_take(op, indices.shape, runs.shape, runs.dtype, indices.dtype)
        starts, lengths = call.kernel(take, indices, runs).host().T
        new_splits = splits_from_lengths(op, lengths)
        shape = (int(new_splits[-1]), *values.shape[1:])
        nbytes, width = result_bytes(op, shape, dtype), prod(shape[1:])
        plan = RunsPlan(
            "RaggedGather", op, shape, dtype, nbytes, None, width, 0, dtypes.zero(dtype)
        )
        return Ragged(call.finish(plan, None, values, starts, new_splits), call.result(new_splits))
