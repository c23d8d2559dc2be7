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
    coordinates = checked_coordinates(indexing, indices, problem)
    flat = np.zeros(len(coordinates), np.int64)
    for size, column in zip(dims, coordinates.T, strict=True):
        flat = flat * size + column
    if indexing.mode == "drop":
        flat[(coordinates == DROPPED).any(axis=1)] = DROPPED
    if indexing.count == 0:
        return flat[:0]
    if indexing.count == indexing.group:
        return flat

    local = flat.reshape(-1, 1, indexing.group, indexing.lanes)
    block = np.arange(len(local) * indexing.repeat).reshape(-1, indexing.repeat, 1, 1)
    ids = (block * prod(dims) + local) * indexing.lanes + np.arange(indexing.lanes)
    return np.where(local == DROPPED, DROPPED, ids).ravel()


def checked_coordinates(
    indexing: Indexing, indices: Array, problem: Problem = Problem.BAD_INDEX
) -> Array:
    """The indices as int64 [N, len(dims)], with `mode` applied to each coordinate."""
    if not indexing.dims:
        return np.zeros((indexing.count, 0), np.int64)
    # A private copy, so that what is checked is what is used.
    wide = np.uint64 if indices.dtype.kind == "u" else np.int64
    coordinates = indices.astype(wide).reshape(-1, len(indexing.dims))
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
    return np.where(bad & (indexing.mode == "drop"), DROPPED, coordinates.astype(np.int64))


def check_indices(op: str, indices: Array, indexing: Indexing) -> Array:
    try:
        return checked_coordinates(indexing, indices)
    except Fault as fault:
        raise indexing.out_of_range(op, fault) from None


def check_no_repeats(ids: Array) -> None:
    """Raise at the first id that has appeared before."""
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    repeats = (first[inverse] != np.arange(len(ids))) & (ids != DROPPED)
    if repeats.any():
        position = int(repeats.argmax())
        raise Fault(Problem.REPEATED_INDEX, position, int(first[inverse[position]]))
