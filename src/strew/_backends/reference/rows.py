"""Copying chosen rows of a table, with no copy of the rest, and a check of their text's size."""

from __future__ import annotations

from math import prod

import numpy as np

from ..._base.dtypes import Array
from ..._base.fancy_indexing import assign, pick
from ..._base.limits import UNCHECKED_BYTES, memory_limit
from ..._base.plans import Plan
from ..._base.text_sizes import longest_text, require_text, stored_part
from .indexing import DROPPED


def rows_at(x: Array, ids: Array, width: int) -> Array:
    """`x.reshape(-1, width)[ids]`, where the reshape might copy all of `x`."""
    if not width or not len(ids):
        return np.empty((len(ids), width), x.dtype)
    if x.flags.c_contiguous or x.shape[1:] == (width,) or x.ndim == 1:
        return pick(x.reshape(-1, width), ids)
    x = x.squeeze()[None]
    axes = next(n for n in range(x.ndim, 0, -1) if prod(x.shape[n:]) == width)
    return pick(x, np.unravel_index(ids, x.shape[:axes])).reshape(len(ids), width)


def take_rows(plan: Plan, x: Array, ids: Array, width: int, default: Array) -> Array:
    """[len(ids), width] of the plan's dtype: the rows of `x`, and `default` for a dropped id."""
    kept = ids != DROPPED
    chosen = ids if (all_kept := kept.all()) else ids[kept]
    if plan.dtype.kind == "T":
        require_rows(plan, x, chosen, width, (default, (len(ids) - len(chosen)) * width))
    rows = rows_at(x, chosen, width)
    if all_kept:
        return np.ascontiguousarray(rows if rows.dtype == plan.dtype else rows.astype(plan.dtype))
    result = np.empty((len(ids), width), plan.dtype)
    assign(result, kept, rows)
    # Not `result[~kept] = default`, with which NumPy garbles a long StringDType scalar.
    np.copyto(result, default, where=~kept[:, None])
    return result


def require_blanks(plan: Plan, default: Array, count: int) -> None:
    """Refuse a result with too many copies of its default, before any id is made for each cell."""
    if plan.dtype.kind == "T":
        require_text(plan.op, plan.nbytes, (default, max(count, 0)))


def require_rows(plan: Plan, x: Array, ids: Array, width: int, rest: tuple[Array, int]) -> None:
    """Refuse a StringDType result of these rows of `x`, and copies of `rest`, if it cannot fit."""
    if x.size <= len(ids) * width:
        # With a table this small, a bound is quicker to find than the size.
        characters = len(ids) * width * longest_text(x)
        characters += rest[0].size * rest[1] * longest_text(rest[0])
        if (most := plan.nbytes + 4 * characters) < UNCHECKED_BYTES or most <= memory_limit():
            return
    distinct, uses = np.unique(ids, return_counts=True)
    if (stored := stored_part(x)).size < x.size:  # Its rows share their strings.
        places = np.broadcast_to(np.arange(stored.size).reshape(stored.shape), x.shape)
        weights = np.repeat(uses, width)
        counts = np.bincount(rows_at(places, distinct, width).ravel(), weights, stored.size)
        require_text(plan.op, plan.nbytes, (stored, counts.reshape(stored.shape)), rest)
    else:
        # The rows that come once are in memory already, and so the others decide.
        repeated = uses > 1
        rows = rows_at(x, distinct[repeated], width)
        require_text(plan.op, plan.nbytes, (rows, uses[repeated, None]), rest)
