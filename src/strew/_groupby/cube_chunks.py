"""Laying Dask's chunks out for a group-by. The grouped axes are those of `ids`, from `axis` on."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.dtypes import Array
from .._ops.gather import gather
from .._ops.segments import Segments


def whole(x: Any, axis: int, rank: int) -> Any:
    """With the grouped axes in one chunk, and the others cut to make up for it."""
    covered = range(axis, axis + rank)
    if not hasattr(x, "chunks") or all(x.numblocks[n] == 1 for n in covered):
        return x
    limit = max(int(np.prod(x.chunksize)) * x.itemsize, 2**24)
    return x.rechunk(
        {n: -1 if n in covered else "auto" for n in range(x.ndim)}, block_size_limit=limit
    )


def reduce_whole_groups(run: Callable[[Any, Any], Any], x: Any, groups: Segments, axis: int) -> Any:
    """`run(x, groups)` for a reduction that needs each group in one chunk."""
    ids = groups.ids
    if ids.ndim > 1 or x.numblocks[axis] == 1 or not groups.counts.any():
        return run(whole(x, axis, ids.ndim), groups)
    ends = np.cumsum(x.chunks[axis])
    parts = [Segments.from_keys(np.ma.masked_less(part, 0)) for part in np.split(ids, ends[:-1])]
    found = np.concatenate([part.keys[0] for part in parts])  # type: ignore[index]
    if len(found) > np.count_nonzero(groups.counts):
        return run(whole(x, axis, 1), groups)
    tables = [
        run(x.blocks[(*[slice(None)] * axis, n)], part)
        for n, part in enumerate(parts)
        if part.num_segments
    ]
    table = np.concatenate(tables, axis - x.ndim)
    if np.array_equal(found, np.arange(groups.num_segments)):
        return table
    places = np.zeros(groups.num_segments, np.int64)  # The caller blanks the empty groups.
    places[found] = np.arange(len(found))
    return np.take(table, places, axis - x.ndim)


def spread(table: Any, ids: Array, x: Any, axis: int, default: Any) -> Any:
    """Each entry's result, in the chunks of `x`."""
    import dask.array as da

    options = {"axis": axis, "mode": "drop", "default_value": default}
    own = x.chunks[axis : axis + ids.ndim]
    if table.shape[axis] <= 16 * np.prod([max(along) for along in own]):
        table, ids = table.rechunk({axis: -1}), da.from_array(ids, own)
    return gather(table, ids, **options).rechunk(x.chunks)
