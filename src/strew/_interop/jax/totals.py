"""Float sums that do not drift in long segments, for means, variances and softmaxes.

One running float32 sum loses the low bits of each value once it has grown. With `jax_enable_x64`, a
long segment is totalled in float64, as strew's kernels do. Without it, the segment is dealt into
partial sums of a few values each, which are added up the same way in turn.
"""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np

from .arrays import narrow
from .primitives import count, scatter, scatter_onto, take

_LONG = 4096  # A segment of more values than this is long.
_FAN_IN = 32  # A partial sum takes about this many values.


def total(ids: Any, rows: Any, cells: int) -> Any:
    """Each cell's sum. It may be wider than `rows`, so that the caller rounds only once."""
    if not _may_drift(ids, rows, cells):
        return scatter("sum", ids, rows, cells)
    if (wide := _widest(rows)) != rows.dtype:
        exact, plain = (scatter("sum", ids, x, cells) for x in (rows.astype(wide), rows))
        return jnp.where(count(ids, cells) > _LONG, exact, plain)
    places, *stages, owners = _stages(ids, cells)
    table = scatter("sum", places, rows, cells + len(stages[0]))
    partial = table[cells:]
    for stage, following in zip(stages, [*stages[1:], owners], strict=True):
        partial = scatter("sum", stage, partial, len(following))
    return scatter_onto("sum", table[:cells], owners, partial)


def spread(table: Any, ids: Any) -> Any:
    """`take`, by the route of `total` in reverse, so that its gradient does not drift either."""
    if not _may_drift(ids, table, len(table)):
        return take(table, ids)
    if (wide := _widest(table)) != table.dtype:
        return take(table.astype(wide), ids).astype(table.dtype)
    places, *stages, owners = _stages(ids, len(table))
    partial = take(table, owners)
    for stage in reversed(stages):
        partial = take(partial, stage)
    return take(jnp.concatenate([table, partial]), places)


def _may_drift(ids: Any, x: Any, cells: int) -> bool:
    return len(ids) > _LONG and cells > 0 and x.dtype in (np.float32, np.complex64)


def _widest(x: Any) -> Any:
    return narrow(np.promote_types(x.dtype, np.float64))


def _stages(ids: Any, cells: int) -> list[Any]:
    """Where each row goes, then where each partial sum goes, stage by stage.

    A row of a short segment goes straight to its cell. The first partial sums come after the cells,
    and the last ones go to their cells.
    """
    counts = count(ids, cells)[:, 0]
    counts, most_long = jnp.where(counts > _LONG, counts, 0), len(ids) // _LONG
    stages: list[Any] = []
    owners, longest = ids, len(ids)
    while longest > _FAN_IN:
        counts, longest = -(-counts // _FAN_IN), -(-longest // _FAN_IN)
        ends, size = jnp.cumsum(counts), len(owners) // _FAN_IN + most_long
        first, number = take(jnp.stack([ends - counts, counts], 1), owners).T
        slots = first + _scrambled(len(owners)).astype(ids.dtype) % jnp.maximum(number, 1)
        if stages:
            stages.append(jnp.where(number > 0, slots, size))
        else:
            short = jnp.where(ids < cells, ids, cells + size)
            stages.append(jnp.where(number > 0, cells + slots, short))
        owners = jnp.searchsorted(ends, jnp.arange(size), side="right").astype(ids.dtype)
    return [*stages, owners]


def _scrambled(size: int) -> Any:
    """A hash of each position, so that ids with a period do not crowd into a few partial sums."""
    mixed = jnp.arange(size, dtype=np.uint32) * np.uint32(0x9E3779B1)
    return (mixed ^ (mixed >> 15)) >> 1
