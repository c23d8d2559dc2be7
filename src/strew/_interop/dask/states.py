"""What each reduction carries from chunk to chunk: how it starts, merges and finishes.

Values are [outer, entries, piece], and a state is a tuple of tables [outer, cells, piece]. A table
that is the same for every outer and piece is [1, cells, 1]. To merge, states are laid end to end
and reduced as entries, so the ops' own kernels do all the combining. A cell that nothing has
reached holds the reduction's identity; the default comes in only after `finish`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..._backends.reference.combine import divide
from ..._base import dtypes
from ..._base.dtypes import Array, DType
from ..._base.errors import Fault, Problem
from ..._base.fancy_indexing import pick
from ..._base.reductions import identity
from .entries import Entries, EntryCells

State: TypeAlias = tuple[Array, ...]
# The cells' values, and which of them were reached, unless that makes no difference.
Finished: TypeAlias = "tuple[Array, Array | None]"

NOWHERE = 2**63 - 1


@dataclass(frozen=True)
class Rule:
    """The base of every reduction, and itself "count"."""

    name: str
    dtype: DType  # In which values are combined.
    default: Array
    ddof: float = 0
    widened: bool = False  # Whether it works in wider numbers than the planner chose.

    needs_values: bool = False  # `default` is a placeholder, which no cell may keep.
    tables = 1, 0  # A state's tables of 8-byte numbers, and its tables of `dtype`.

    def cell_bytes(self) -> int:
        return 8 * self.tables[0] + self.dtype.itemsize * self.tables[1]

    def start(self, entries: Entries) -> State:
        return (entries.count,)

    def merge(self, state: State, groups: EntryCells) -> State:
        return tuple(groups.reduce(table, "sum") for table in state)

    def finish(self, state: State) -> Finished:
        return state[0], state[0] > 0

    def total(self, entries: Entries, name: str, of: Array | None = None) -> Array:
        if entries.weights is not None:
            return entries.weighted_sum(self.dtype)
        return entries.reduce(name, self.identity(name), of, dtype=self.dtype)

    def identity(self, name: str) -> Array:
        return identity("max" if name == "logsumexp" else name, self.dtype)


class Present(Rule):
    """1 in each cell that an entry reaches."""

    def finish(self, state: State) -> Finished:
        return state[0] > 0, None


class Fold(Rule):
    """sum, prod, min, max and logsumexp: (total[, reached])."""

    def needs_reached(self) -> bool:
        empty = dtypes.convert(self.identity(self.name), self.default.dtype)
        return self.needs_values or empty.tobytes() != self.default.tobytes()

    def cell_bytes(self) -> int:
        return self.dtype.itemsize + self.needs_reached()

    def start(self, entries: Entries) -> State:
        total = self.total(entries, self.name)
        if not self.needs_reached():
            return (total,)
        # Only a cell that still holds the identity is in doubt, so the count is often spared.
        reached = total != self.identity(self.name)
        return total, reached if reached.all() else reached | (entries.count > 0)

    def merge(self, state: State, groups: EntryCells) -> State:
        total = groups.reduce(state[0], self.name, self.identity(self.name))
        return total, *(groups.reduce(reached, "max", False) for reached in state[1:])

    def finish(self, state: State) -> Finished:
        return state[0], state[1] if state[1:] else None


class Mean(Rule):
    """(count, sum)."""

    tables = 1, 1

    def start(self, entries: Entries) -> State:
        return entries.count, self.total(entries, "sum")

    def finish(self, state: State) -> Finished:
        return _mean(*state), state[0] > 0


class Spread(Rule):
    """var and std: (count, origin, mean, sum of squared deviations).

    The mean is measured from the origin, one of the cell's values, so a large one swamps nothing.
    """

    tables = 2, 2

    def start(self, entries: Entries) -> State:
        count = entries.count
        origin = entries.reduce("first", np.nan, dtype=self.dtype, skip_nan=True)
        variance = entries.reduce("var", 0, dtype=self.dtype)
        offsets = entries.groups.spread(origin)
        np.subtract(entries.values, offsets, out=offsets)
        return count, origin, _mean(count, self.total(entries, "sum", offsets)), variance * count

    def merge(self, state: State, groups: EntryCells) -> State:
        counts, origins, means, squares = state
        count = groups.reduce(counts, "sum")
        origin = groups.reduce(origins, "first", np.nan, skip_nan=True)
        means = np.where(counts > 0, origins - origin[:, groups.ids] + means, 0)
        mean = _mean(count, groups.reduce(means * counts, "sum"))
        shift = np.where(counts > 0, np.abs(means - mean[:, groups.ids]), 0)
        return count, origin, mean, groups.reduce(squares + counts * shift**2, "sum")

    def finish(self, state: State) -> Finished:
        variance = state[3] / np.maximum(state[0] - self.ddof, 0)
        return np.sqrt(variance) if self.name == "std" else variance, state[0] > 0


def _mean(count: Array, total: Array) -> Array:
    mean = total.copy()
    divide(mean, np.maximum(count, 1))
    return mean


class Position(Rule):
    """argmin and argmax: (position, value)."""

    tables = 1, 1

    def start(self, entries: Entries) -> State:
        local = entries.reduce(self.name)
        best = dtypes.convert(np.take_along_axis(entries.values, local, 1), self.dtype)
        best[local < 0] = self.identity(self.name[3:])
        return np.where(local < 0, NOWHERE, entries.locate(local)), best

    def merge(self, state: State, groups: EntryCells) -> State:
        positions, values = state
        best = groups.reduce(values, self.name[3:], self.identity(self.name[3:]))
        tied = (values == best[:, groups.ids]) | np.isnan(values)
        return groups.reduce(np.where(tied, positions, NOWHERE), "min", NOWHERE), best

    def finish(self, state: State) -> Finished:
        return state[0], state[0] != NOWHERE


class Pick(Rule):
    """first and last: (rank, value), where the lowest rank wins.

    The rank is the position, negated for "last". The order of the chunks would not do: where the
    ids are chunked along several axes, the entries of neighbouring chunks interleave.
    """

    tables = 1, 1

    def start(self, entries: Entries) -> State:
        last, groups = self.name == "last", entries.groups
        positions, none = groups.positions(), -1 if last else len(groups.ids)
        if entries.skip_nan:
            positions = np.where(entries.skipped, none, positions)
        local = groups.reduce(positions, "max" if last else "min", none)
        empty = local == none
        local[empty] = 0
        rank = np.where(empty, NOWHERE, entries.locate(local) * (-1 if last else 1))
        return rank, _along_rows(entries.values, local)

    def merge(self, state: State, groups: EntryCells) -> State:
        winner = groups.reduce(state[0], "argmin")
        rank, value = (_along_rows(table, winner) for table in state[:2])
        return np.where(winner < 0, NOWHERE, rank), value

    def finish(self, state: State) -> Finished:
        return state[1], state[0] != NOWHERE


def _along_rows(table: Array, columns: Array) -> Array:
    """`np.take_along_axis(table, columns, 1)`, for a table that may hold strings."""
    rows = np.arange(len(table)).reshape(-1, 1, 1)
    return pick(table, (rows, columns, np.arange(table.shape[2])))


class Once(Pick):
    """reduce="raise": (position, value, position of the first repeat)."""

    tables = 2, 1

    def start(self, entries: Entries) -> State:
        positions = entries.locate(entries.groups.positions())
        state = positions, entries.values, np.full_like(positions, NOWHERE)
        return self.merge(state, entries.groups)

    def merge(self, state: State, groups: EntryCells) -> State:
        first, value = super().merge(state, groups)
        later = np.where(state[0] == first[:, groups.ids], state[2], state[0])
        return first, value, groups.reduce(later, "min", NOWHERE)

    def finish(self, state: State) -> Finished:
        cell = int(state[2].argmin())
        if state[2].item(cell) != NOWHERE:
            raise Fault(Problem.REPEATED_INDEX, state[2].item(cell), state[0].item(cell))
        return super().finish(state)
