"""Helper kernels for steps of gradients, on tables of float32 or float64.

Entry i pairs row `left_rows[i]` of the left tables with row `right_rows[i]` of the right ones.
As a list of rows, None stands for 0, 1, 2, ... An entry with a row out of range is skipped.
"""

from __future__ import annotations

from math import prod

import numpy as np

from ..._base.dtypes import Array
from .totals import sum_rows

_PARTIAL_SUM_BYTES = 32


def _entries(*sides: tuple[Array | None, int]) -> tuple[Array, ...]:
    """The places of the entries that are kept, and then their rows on each side."""
    rows = [np.arange(size) if listed is None else listed for listed, size in sides]
    inside = [(row >= 0) & (row < size) for row, (_, size) in zip(rows, sides, strict=True)]
    places = np.flatnonzero(np.all(inside, axis=0))
    return places, *(row[places].astype(np.int64) for row in rows)


def row_dots(
    op: str, left: Array, left_rows: Array, right: Array, right_rows: Array, axes: int
) -> Array:
    """Each entry's two rows multiplied, and summed over all but the tables' first `axes` axes.

    The products are dealt in turn to 32 bytes of partial sums, each of which adds in runs. Those
    are added half to half, and the products that were left over come last.
    """
    places, ones, others = _entries((left_rows, len(left)), (right_rows, len(right)))
    heads, width = left.shape[1:axes], prod(left.shape[axes:])
    result = np.zeros((len(left_rows), *heads), left.dtype)
    with np.errstate(all="ignore"):
        products = (left[ones] * right[others]).reshape(len(places), *heads, width)
        lanes = _PARTIAL_SUM_BYTES // left.itemsize
        sums, whole = np.zeros((len(places), *heads, lanes), left.dtype), width - width % lanes
        if whole and sums.size:
            dealt, count = products[..., :whole].reshape(-1, lanes), sums.size // lanes
            sums = sum_rows(count, np.arange(count).repeat(whole // lanes), dealt).reshape(
                sums.shape
            )
        while (half := sums.shape[-1] // 2) > 0:
            sums = sums[..., :half] + sums[..., half:]
        for column in range(whole, width):
            sums[..., 0] += products[..., column]
    result[places] = (products if width == 1 else sums)[..., 0]
    return result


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
