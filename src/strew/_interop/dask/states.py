"""What each reduction carries from chunk to chunk: how it starts, merges and finishes.

Values are [outer, entries, piece], and a state is a tuple of tables [outer, cells, piece]. A table
that is the same for every outer and piece is [1, cells, 1]. To merge, states are laid end to end
and reduced as entries, so the ops' own kernels do all the combining. A cell that nothing has
reached holds the reduction's identity; the default comes in only after `finish`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ... import gather, segment_reduce
from ..._backends.reference.combine import divide
from ..._base import dtypes
from ..._base.dtypes import Array, DType
from ..._base.errors import Fault, Problem
from ..._base.plans import ScatterPlan, StatisticPlan
from ..._base.reductions import identity, unknown

State: TypeAlias = tuple[Array, ...]
# The cells' values, and which of them were reached, unless that makes no difference.
Finished: TypeAlias = "tuple[Array, Array | None]"
# Turns positions among a chunk's entries into positions among all entries.
Locate: TypeAlias = Callable[[Array], Array]

NOWHERE = 2**63 - 1


class Groups(NamedTuple):
    """The cell of each entry."""

    ids: Array
    size: int
    mode: Any = "drop"

    def reduce(self, values: Array, name: Any, default: Any = None, **options: Any) -> Array:
        options |= {"reduce": name, "axis": 1, "default_value": default, "mode": self.mode}
        result: Array = segment_reduce(values, self.ids, self.size, **options)
        return result

    def positions(self) -> Array:
        return np.arange(len(self.ids)).reshape(1, -1, 1)


@dataclass(frozen=True)
class Rule:
    """The base of every reduction, and itself "count"."""

    name: str
    dtype: DType  # In which values are combined.
    default: Array
    skip_nan: bool = False
    ddof: float = 0
    widened: bool = False  # Whether `dtype` is wider than the one that the planner chose.

    tables = 1, 0  # A state's tables of 8-byte numbers, and its tables of `dtype`.

    def cell_bytes(self) -> int:
        return 8 * self.tables[0] + self.dtype.itemsize * self.tables[1]

    def start(self, values: Array, groups: Groups, locate: Locate) -> State:
        return (self.count(values, groups),)

    def merge(self, state: State, groups: Groups) -> State:
        return tuple(groups.reduce(table, "sum") for table in state)

    def finish(self, state: State) -> Finished:
        return state[0], state[0] > 0

    def count(self, values: Array, groups: Groups) -> Array:
        if self.skip_nan:
            return groups.reduce(values, "count", skip_nan=True)
        return groups.reduce(groups.ids.reshape(1, -1, 1), "count")

    def total(self, values: Array, groups: Groups, name: str) -> Array:
        return groups.reduce(
            values, name, self.identity(name), dtype=self.dtype, skip_nan=self.skip_nan
        )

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
        return empty.tobytes() != self.default.tobytes()

    def cell_bytes(self) -> int:
        return self.dtype.itemsize + self.needs_reached()

    def start(self, values: Array, groups: Groups, locate: Locate) -> State:
        total = self.total(values, groups, self.name)
        if not self.needs_reached():
            return (total,)
        # Only a cell that still holds the identity is in doubt, so the count is often spared.
        reached = total != self.identity(self.name)
        return total, reached if reached.all() else reached | (self.count(values, groups) > 0)

    def merge(self, state: State, groups: Groups) -> State:
        total = groups.reduce(state[0], self.name, self.identity(self.name))
        return total, *(groups.reduce(reached, "max") for reached in state[1:])

    def finish(self, state: State) -> Finished:
        return state[0], state[1] if state[1:] else None


class Mean(Rule):
    """(count, sum)."""

    tables = 1, 1

    def start(self, values: Array, groups: Groups, locate: Locate) -> State:
        return self.count(values, groups), self.total(values, groups, "sum")

    def finish(self, state: State) -> Finished:
        return _mean(*state), state[0] > 0


class Spread(Rule):
    """var and std: (count, origin, mean, sum of squared deviations).

    The mean is measured from the origin, one of the cell's values, so a large one swamps nothing.
    """

    tables = 2, 2

    def start(self, values: Array, groups: Groups, locate: Locate) -> State:
        count = self.count(values, groups)
        origin = groups.reduce(values, "first", np.nan, dtype=self.dtype, skip_nan=True)
        variance = groups.reduce(values, "var", dtype=self.dtype, skip_nan=self.skip_nan)
        offsets = gather(origin, groups.ids, axis=1, mode=groups.mode)
        np.subtract(values, offsets, out=offsets)
        return count, origin, _mean(count, self.total(offsets, groups, "sum")), variance * count

    def merge(self, state: State, groups: Groups) -> State:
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

    def start(self, values: Array, groups: Groups, locate: Locate) -> State:
        local = groups.reduce(values, self.name, skip_nan=self.skip_nan)
        best = dtypes.convert(np.take_along_axis(values, local, 1), self.dtype)
        best[local < 0] = self.identity(self.name[3:])
        return np.where(local < 0, NOWHERE, locate(local)), best

    def merge(self, state: State, groups: Groups) -> State:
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

    def start(self, values: Array, groups: Groups, locate: Locate) -> State:
        last = self.name == "last"
        positions, none = groups.positions(), -1 if last else len(groups.ids)
        if self.skip_nan:
            missing = np.isnan(dtypes.convert(values, self.dtype))
            positions = np.where(missing, none, positions)
        local = groups.reduce(positions, "max" if last else "min", none)
        empty = local == none
        local[empty] = 0
        rank = np.where(empty, NOWHERE, -locate(local) if last else locate(local))
        return rank, np.take_along_axis(values, local, 1)

    def merge(self, state: State, groups: Groups) -> State:
        winner = groups.reduce(state[0], "argmin")
        rank, value = (np.take_along_axis(table, winner, 1) for table in state[:2])
        return np.where(winner < 0, NOWHERE, rank), value

    def finish(self, state: State) -> Finished:
        return state[1], state[0] != NOWHERE


class Once(Pick):
    """reduce="raise": (position, value, position of the first repeat)."""

    tables = 2, 1

    def start(self, values: Array, groups: Groups, locate: Locate) -> State:
        positions = locate(groups.positions())
        return self.merge((positions, values, np.full_like(positions, NOWHERE)), groups)

    def merge(self, state: State, groups: Groups) -> State:
        first, value = super().merge(state, groups)
        later = np.where(state[0] == first[:, groups.ids], state[2], state[0])
        return first, value, groups.reduce(later, "min", NOWHERE)

    def finish(self, state: State) -> Finished:
        cell = int(state[2].argmin())
        if state[2].item(cell) != NOWHERE:
            raise Fault(Problem.REPEATED_INDEX, state[2].item(cell), state[0].item(cell))
        return super().finish(state)


_RULES: dict[str, type[Rule]] = {
    **dict.fromkeys(("sum", "prod", "min", "max", "logsumexp"), Fold),
    **dict.fromkeys(("var", "std"), Spread),
    **dict.fromkeys(("argmin", "argmax"), Position),
    **dict.fromkeys(("first", "last"), Pick),
    "count": Rule,
    "mean": Mean,
    "raise": Once,
}


def rule_for(plan: ScatterPlan | StatisticPlan, of_ones: bool) -> Rule:
    """The plan's reduction. One whose values are all 1 needs only a count."""
    fields: tuple[Any, ...]
    if isinstance(plan, StatisticPlan):
        name, fields = plan.name, (plan.compute, plan.default, plan.skip_nan, plan.ddof)
    else:
        name, fields = plan.reduction.name, (plan.reduction.accumulator, plan.reduction.default)
    rules = {"sum": Rule, "last": Present} if of_ones else _RULES
    if name not in rules:
        raise unknown(name, f"{plan.op} on Dask arrays")
    rule = rules[name](name, *fields)
    # No chunk knows how long a segment is, so every total that could drift is kept in float64.
    if name in ("mean", "logsumexp") and rule.dtype in (np.float32, np.complex64):
        return replace(rule, dtype=np.promote_types(rule.dtype, np.float64), widened=True)
    return rule
