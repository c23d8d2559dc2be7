"""Helper kernels for steps of gradients, on tables of float32 or float64.

Entry i pairs row `left_rows[i]` of the left tables with row `right_rows[i]` of the right ones.
As a list of rows, None stands for 0, 1, 2, ... An entry with a row out of range is skipped.
"""

from __future__ import annotations

from math import prod

import numpy as np

from ..._base.dtypes import Array
from .totals import sum_rows


def _entries(*sides: tuple[Array | None, int]) -> tuple[Array, ...]:
    """The places of the entries that are kept, and then their rows on each side."""
    rows = [np.arange(size) if listed is None else listed for listed, size in sides]
    inside = [(row >= 0) & (row < size) for row, (_, size) in zip(rows, sides, strict=True)]
    places = np.flatnonzero(np.all(inside, axis=0))
    return places, *(row[places].astype(np.int64) for row in rows)


def _match(a: Array, b: Array) -> Array:
    return np.asarray((a == b) | (np.isnan(a) & np.isnan(b)))


def count_winners(
    op: str, left_rows: Array, right: Array, right_rows: Array | None, count: int, largest: bool
) -> tuple[Array, Array]:
    """For each of `count` left rows, the extremes of its right rows, and how many tie with each.

    NaN beats any number. Of ties, the first is given. The counts are integers of the floats' size.
    """
    _, targets, sources = _entries((left_rows, count), (right_rows, len(right)))
    shape, values = (count, *right.shape[1:]), right[sources]
    best = np.full(shape, -np.inf if largest else np.inf, right.dtype)
    with np.errstate(all="ignore"):
        (np.maximum if largest else np.minimum).at(best, targets, values)
    ties, won = np.zeros(shape, f"i{right.itemsize}"), _match(values, best[targets])
    np.add.at(ties, targets, won)
    entries, *columns = (axis[::-1] for axis in np.nonzero(won))
    best[targets[entries], *columns] = values[entries, *columns]
    return best, ties


def sum_matches(
    op: str,
    left: Array,
    left_rows: Array | None,
    right: Array,
    right_rows: Array | None,
    values: Array,
) -> Array:
    """For each element of `left`, the sum of `values` where `right` matches it, in entry order.

    `values` has the shape of `right`. Two elements match if they are equal or are both NaN. One
    that does not match is a term of 0.
    """
    _, targets, sources = _entries((left_rows, len(left)), (right_rows, len(right)))
    terms = np.where(_match(left[targets], right[sources]), values[sources], 0)
    rows = terms.reshape(len(targets), prod(left.shape[1:]))
    return sum_rows(len(left), targets, rows).reshape(left.shape)
