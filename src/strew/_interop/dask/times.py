"""The states of the extremes of times, which are reduced as int64.

NaT is the lowest int64, so a minimum keeps it, as it would a NaN. Negating leaves it as it is, so
a maximum is the minimum of the negated times.
"""

from __future__ import annotations

from dataclasses import replace

from ..._base.dtypes import INT64, Array
from .entries import Entries, EntryCells
from .states import Finished, Position, Rule, State

_LATEST = 2**63 - 1


def _as_integers(entries: Entries, negated: bool) -> Entries:
    values = entries.values.view(INT64)
    mask = entries.skipped if entries.skip_nan else None
    return replace(entries, values=-values if negated else values, mask=mask)


class TimeFold(Rule):
    """min and max: (count, minimum)."""

    tables = 2, 0

    def start(self, entries: Entries) -> State:
        return entries.count, _as_integers(entries, self.name == "max").reduce("min", _LATEST)

    def merge(self, state: State, groups: EntryCells) -> State:
        return groups.reduce(state[0], "sum"), groups.reduce(state[1], "min", _LATEST)

    def finish(self, state: State) -> Finished:
        numbers: Array = -state[1] if self.name == "max" else state[1]
        return numbers.view(self.dtype), state[0] > 0


class TimePosition(Rule):
    """argmin and argmax: the state of an argmin of integers."""

    tables = 2, 0

    def start(self, entries: Entries) -> State:
        return self._argmin().start(_as_integers(entries, self.name == "argmax"))

    def merge(self, state: State, groups: EntryCells) -> State:
        return self._argmin().merge(state, groups)

    def finish(self, state: State) -> Finished:
        return self._argmin().finish(state)

    def _argmin(self) -> Position:
        return Position("argmin", INT64, self.default)
