"""The helper kernels behind `_engine/shrinking.py`. They read only the parts that a call wants."""

from __future__ import annotations

from math import prod

import numpy as np

from ..._base.dtypes import Array
from ..._base.fancy_indexing import pick
from ..._base.indexing import Indexing
from .gather import places_in_runs
from .indexing import DROPPED, check_indices


def pick_rows(op: str, indices: Array, x: Array, indexing: Indexing) -> tuple[Array, Array]:
    """The rows that the indices address, as [batches, repeat, group, width], and their places.

    The places are [batches, group], with DROPPED for an index that is.
    """
    batches, group, axis = indexing.batches, indexing.group, indexing.axis
    coordinates = check_indices(op, indices, indexing).reshape(batches, group, len(indexing.dims))
    places = np.where((coordinates == DROPPED).any(axis=2), DROPPED, np.arange(group))
    # A dropped index reads the last row, which is then not used.
    columns = tuple(np.moveaxis(coordinates, 2, 0))
    if batches == 1:
        rows = pick(x, (slice(None),) * axis + columns)
    else:
        shared = next(n for n in range(axis, 0, -1) if prod(x.shape[:n]) == batches)
        batch = tuple(np.indices(x.shape[:shared]).reshape(shared, batches, 1))
        rows = pick(x, batch + (slice(None),) * (axis - shared) + columns)
        rows = np.moveaxis(rows, 1, 1 + axis - shared)
    return places, rows.reshape(batches, indexing.repeat, group, -1)


def pick_runs(op: str, values: Array, starts: Array, splits: Array) -> Array:
    """The runs of values from these starts, end to end. `splits` are those of the result."""
    runs, places = places_in_runs(np.diff(splits))
    return pick(values, starts[runs] + places)


def pick_cut_runs(
    op: str, values: Array, starts: Array, ends: Array, length: int
) -> tuple[Array, Array, Array]:
    """The runs of values, cut to `length` and laid end to end, with their new starts and ends."""
    # The bounds may be the user's splits, and so may have changed since they were checked.
    starts = starts.clip(0, len(values))
    splits = np.zeros(len(starts) + 1, np.int64)
    np.cumsum((ends.clip(0, len(values)) - starts).clip(0, length), out=splits[1:])
    return pick_runs(op, values, starts, splits), splits[:-1], splits[1:]


def renumber_ids(op: str, ids: Array, indexing: Indexing) -> tuple[Array, int]:
    """Each id's rank among those in use, or DROPPED, and the number in use."""
    flat = ids.flatten()
    if flat.min() < 0 or int(flat.max()) >= indexing.dims[0]:
        if indexing.dims[0] >= 2**63:
            raise ValueError(f"{op}: with an id out of range, num_segments must be below 2^63.")
        flat = check_indices(op, flat, indexing)[:, 0]
    distinct, ranks = np.unique(flat, return_inverse=True)
    drops = int(int(distinct[0]) == DROPPED)
    return ranks.astype(np.int64, copy=False) - drops, len(distinct) - drops
