"""What makes a total right: floats are added in runs, and integers must fit their dtype."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from ..._base.dtypes import FLOAT64, Array
from ..._base.errors import Fault, Problem
from ..._base.reductions import RUN_LENGTH
from .combine import combine

# Changes the operands of a total, so that the same arithmetic can be done again in another dtype.
Recast = Callable[[Array], Array]


def unchanged(x: Array) -> Array:
    return x


def total(
    name: str, first: Array, batches: Iterable[tuple[Array, Array]], is_term: bool = False
) -> Array:
    """The table `first`, with each batch's `rows[i]` combined into row `ids[i]` in turn.

    With `is_term`, what is in the table counts as each cell's first term. It may be overwritten.
    """
    if name != "sum" or first.dtype.kind not in "fc":
        for ids, rows in batches:
            combine(name, first, ids, rows)
        return first
    sums = _Sums(first, is_term)
    for ids, rows in batches:
        sums.add(ids, rows)
    return sums.finish()


def sum_rows(cells: int, ids: Array, rows: Array) -> Array:
    """[cells, width]: the sum of the rows that have each id."""
    return total("sum", np.zeros((cells, rows.shape[1]), rows.dtype), [(ids, rows)])


class _Sums:
    """Float sums in runs of RUN_LENGTH. The totals of the runs are the terms of another `_Sums`."""

    def __init__(self, first: Array, is_term: bool = False) -> None:
        self.runs = first  # The total of each cell's latest run,
        self.lengths = np.full(len(first), int(is_term))  # and its number of terms.
        self.upper: _Sums | None = None

    def _blank(self, cells: int) -> Array:
        """Adding to -0.0 changes no number, not even a zero."""
        return -np.zeros((cells, self.runs.shape[1]), self.runs.dtype)

    def add(self, ids: Array, rows: Array) -> None:
        before = self.lengths[ids]
        np.add.at(self.lengths, ids, 1)
        if self.lengths[ids].max(initial=0) <= RUN_LENGTH:
            combine("sum", self.runs, ids, rows)
            return
        # Give each run that these terms reach a row of its own.
        cells, inverse, counts = np.unique(ids, return_inverse=True, return_counts=True)
        numbers = np.empty(len(ids), np.int64)
        numbers[np.argsort(ids, kind="stable")] = _count_up(counts)
        closed = (self.lengths[cells] - 1) // RUN_LENGTH
        lasts = np.cumsum(closed + 1) - 1
        runs = self._blank(lasts[-1] + 1)
        runs[lasts - closed] = self.runs[cells]
        combine("sum", runs, (lasts - closed)[inverse] + (before + numbers) // RUN_LENGTH, rows)

        self.upper = self.upper or _Sums(self._blank(len(self.runs)))
        self.upper.add(np.repeat(cells, closed), np.delete(runs, lasts, axis=0))
        self.runs[cells] = runs[lasts]
        self.lengths[cells] -= closed * RUN_LENGTH

    def finish(self) -> Array:
        if self.upper:
            long = np.flatnonzero(self.upper.lengths)
            self.upper.add(long, self.runs[long])
            self.runs[long] = self.upper.finish()[long]
        return self.runs


def _count_up(counts: Array) -> Array:
    """0, 1, 2, ... up to each count in turn."""
    numbers: Array = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return numbers


def running_sums(rows: Array) -> Array:
    """For each element of a matrix of floats, the sum of its row so far.

    That is the sum so far within its run, added to the running sum of the earlier runs' totals.
    """
    count, length = len(rows), rows.shape[1]
    runs = np.zeros((count, -(-length // RUN_LENGTH), min(length, RUN_LENGTH)), rows.dtype)
    runs.reshape(count, -1)[:, :length] = rows
    runs[:, :, 0] += np.zeros((), rows.dtype)  # A sum starts from 0, so it is never -0.0.
    np.add.accumulate(runs, axis=2, out=runs)
    if length > RUN_LENGTH:
        runs[:, 1:] += running_sums(runs[:, :-1, -1])[..., None]
    return runs.reshape(count, -1)[:, :length]


def overflows(name: str, wrapped: Array, redo: Callable[[Recast], Array]) -> Array:
    """Which of some integer sums or products, worked out with wrapping, are not the true ones.

    `redo(recast)` works them out again from `recast(x)`, for each array x of operands.
    """
    half = np.iinfo(wrapped.dtype).max / 2
    with np.errstate(all="ignore"):
        if name == "prod":
            # Wrapping costs far more than rounding does. A NaN comes of a 0, so the product fits.
            return np.asarray(abs(redo(lambda x: x.astype(FLOAT64)) - wrapped) > half)
        if (redo(lambda x: abs(x.astype(FLOAT64))) < half).all():
            return np.zeros(wrapped.shape, bool)
    return np.asarray(redo(lambda x: x.astype(object)) != wrapped)


def refuse_overflow(overflowed: Array, cells: Array | None = None, part: int = 0) -> None:
    """Report the first of the flags, whose rows are those of the output or else these `cells`."""
    if overflowed.any():
        row, column = divmod(int(overflowed.argmax()), width := overflowed[0].size)
        row = row if cells is None else int(cells[row])
        raise Fault(Problem.OVERFLOW, row * width + column, part)
