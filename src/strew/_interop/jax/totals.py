"""Float sums that do not drift in long segments.

One running sum loses the low bits of each value once it has grown. So a segment that is longer than
a run is dealt into partial sums of a few values each, which are added up the same way in turn.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._base import dtypes
from ..._base.reductions import RUN_LENGTH
from .primitives import count, scatter, scatter_onto, take

_FAN_IN = 32  # A partial sum takes about this many values.


def total(ids: Any, rows: Any, cells: int) -> Any:
    rows = rows.astype(jnp.float32) if dtypes.is_half(rows.dtype) else rows
    if len(ids) > RUN_LENGTH and cells > 0 and rows.dtype.kind in "fc":
        return _staged_total(ids, rows, cells)
    return scatter("sum", ids, rows, cells)


def _staged_total(ids: Any, rows: Any, cells: int) -> Any:
    counts = count(ids, cells)[:, 0]
    counts, most_long = jnp.where(counts > RUN_LENGTH, counts, 0), len(ids) // RUN_LENGTH
    table, owners, longest = None, ids, len(ids)
    while longest > _FAN_IN:
        counts, longest = -(-counts // _FAN_IN), -(-longest // _FAN_IN)
        ends, size = jnp.cumsum(counts), len(owners) // _FAN_IN + most_long
        first, number = take(jnp.stack([ends - counts, counts], 1), owners).T
        slots = first + _scrambled(len(owners)).astype(ids.dtype) % jnp.maximum(number, 1)
        if table is None:
            # A row of a short segment goes straight to its cell. The partial sums follow the cells.
            places = jnp.where(number > 0, cells + slots, jnp.where(ids < cells, ids, cells + size))
            table, rows = jnp.split(scatter("sum", places, rows, cells + size), [cells])
        else:
            rows = scatter("sum", jnp.where(number > 0, slots, size), rows, size)
        owners = jnp.searchsorted(ends, jnp.arange(size), side="right").astype(ids.dtype)
    return scatter_onto("sum", table, owners, rows)


def _scrambled(size: int) -> Any:
    """A hash of each position, so that ids with a period do not crowd into a few partial sums."""
    mixed = jnp.arange(size, dtype=np.uint32) * np.uint32(0x9E3779B1)
    return (mixed ^ (mixed >> 15)) >> 1
