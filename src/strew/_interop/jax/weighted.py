"""Weighted sums, means and variances in `jax.lax`."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from .primitives import compiled, count, only_kept, take
from .reductions import divide, root
from .totals import spread, total


@compiled
def weighted_statistic(
    ids: Any, rows: Any, weights: Any, default: Any, *, name: str, cells: int, ddof: float
) -> Any:
    """The weights have the shape of the rows."""
    rows, weights = only_kept(ids, rows, cells), only_kept(ids, weights, cells)
    rows = jnp.where((weights != 0) | jnp.isfinite(rows), rows, 0)
    if name == "sum":
        sums = total(ids, rows * weights, cells).astype(default.dtype)
        return jnp.where(count(ids, cells) > 0, sums, default)
    sizes = total(ids, weights, cells)

    def mean(values: Any) -> Any:
        return divide(total(ids, values * weights, cells), jnp.where(sizes == 0, 1, sizes))

    result = mean(rows)
    if name != "mean":
        # In float32 a large mean is itself too coarse, so its error is taken out as well.
        rows -= take(lax.stop_gradient(result).astype(rows.dtype), ids)
        rows -= spread(mean(rows).astype(rows.dtype), ids)
        squares = total(ids, weights * (rows * rows.conj()).real, cells)
        result = squares / jnp.where(sizes == 0, 1, jnp.maximum(sizes - ddof, 0) if ddof else sizes)
        result = root(result) if name == "std" else result
    return jnp.where(sizes == 0, default, result.astype(default.dtype))
