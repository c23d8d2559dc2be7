"""From coordinates to cell ids."""

from __future__ import annotations

from math import prod

import numpy as np

from ..._base.dtypes import Array
from ..._base.errors import Fault, Problem
from ..._base.indexing import Indexing

DROPPED = -1


def cell_ids(indexing: Indexing, indices: Array, problem: Problem = Problem.BAD_INDEX) -> Array:
    """The `indexing.count` cell ids as int64, with DROPPED for those that mode="drop" skips."""
    dims = indexing.dims
    if not dims:
        flat = np.zeros(prod(indexing.shape[:-1]), np.int64)
    else:
        # A private copy, so that what is checked is what is used.
        wide = np.uint64 if indices.dtype.kind == "u" else np.int64
        flat = _ravel(indices.astype(wide).reshape(-1, len(dims)), indexing, problem)
    if indexing.count == 0:
        return flat[:0]
    if indexing.count == indexing.group:
        return flat

    local = flat.reshape(-1, 1, indexing.group, indexing.lanes)
    block = np.arange(len(local) * indexing.repeat).reshape(-1, indexing.repeat, 1, 1)
    ids = (block * prod(dims) + local) * indexing.lanes + np.arange(indexing.lanes)
    return np.where(local == DROPPED, DROPPED, ids).ravel()


def _ravel(coordinates: Array, indexing: Indexing, problem: Problem) -> Array:
    dims = np.array(indexing.dims, coordinates.dtype)
    bad = (coordinates < 0) | (coordinates >= dims)
    if indexing.mode != "drop":
        fatal = bad if indexing.mode == "raise" else bad & (dims == 0)
        if fatal.any():
            position = int(fatal.argmax())
            raise Fault(problem, position, coordinates.item(position))
    if indexing.mode == "wrap":
        coordinates = coordinates % dims
    elif indexing.mode == "clip":
        coordinates = np.clip(coordinates, 0, dims - 1)

    flat = np.zeros(len(coordinates), np.int64)
    for size, column in zip(indexing.dims, coordinates.T, strict=True):
        flat = flat * size + column.astype(np.int64)
    if indexing.mode == "drop":
        flat[bad.any(axis=1)] = DROPPED
    return flat


def check_no_repeats(ids: Array) -> None:
    """Raise at the first id that has appeared before."""
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    repeats = (first[inverse] != np.arange(len(ids))) & (ids != DROPPED)
    if repeats.any():
        position = int(repeats.argmax())
        raise Fault(Problem.REPEATED_INDEX, position, int(first[inverse[position]]))
