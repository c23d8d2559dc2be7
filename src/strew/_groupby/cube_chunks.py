"""Laying Dask's chunks out for a group-by. The grouped axes are those of `ids`, from `axis` on."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise, product, starmap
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
    ids, before = groups.ids, [slice(None)] * axis
    chunks = x.chunks[axis : axis + ids.ndim]
    if all(len(along) == 1 for along in chunks) or not groups.counts.any():
        return run(whole(x, axis, ids.ndim), groups)
    cuts = [list(starmap(slice, pairwise(np.cumsum([0, *along])))) for along in chunks]
    parts = {
        place: Segments.from_keys(np.ma.masked_less(ids[cut], 0))
        for place, cut in zip(np.ndindex(*map(len, chunks)), product(*cuts), strict=True)
    }
    found = np.concatenate([part.keys[0] for part in parts.values()])  # type: ignore[index]
    if len(found) > np.count_nonzero(groups.counts):
        return run(whole(x, axis, ids.ndim), groups)
    tables = [
        run(x.blocks[(*before, *place)], part) for place, part in parts.items() if part.num_segments
    ]
    axis += ids.ndim - 1 - x.ndim  # From the end, since a list of quantiles adds a first axis.
    table = np.concatenate(tables, axis)
    if np.array_equal(found, np.arange(groups.num_segments)):
        return table
    places = np.zeros(groups.num_segments, np.int64)  # The caller blanks the empty groups.
    places[found] = np.arange(len(found))
    return np.take(table, places, axis)


def spread(table: Any, ids: Array, x: Any, axis: int, default: Any) -> Any:
    """Each entry's result, in the chunks of `x`."""
    import dask.array as da

    options = {"axis": axis, "mode": "drop", "default_value": default}
    own = x.chunks[axis : axis + ids.ndim]
    if table.shape[axis] <= 16 * np.prod([max(along) for along in own]):
        table, ids = table.rechunk({axis: -1}), da.from_array(ids, own)
    return gather(table, ids, **options).rechunk(x.chunks)
