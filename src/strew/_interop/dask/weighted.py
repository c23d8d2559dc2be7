"""The states of a weighted mean and a weighted variance. Both are kept in 64 bits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._backends.reference.combine import divide
from ..._base import dtypes
from ..._base.dtypes import Array
from .entries import Entries, EntryCells
from .states import Finished, Rule, State


class WeightedMean(Rule):
    """(sum of weights, weighted sum)."""

    tables = 1, 1

    def start(self, entries: Entries) -> State:
        if self.dtype.kind != "c":
            return entries.total_weight, entries.weighted_sum(self.dtype)
        # Part by part, since a complex product with an infinite part would spoil the other.
        values, mask = entries.values, entries.skipped if entries.skip_nan else None
        parts = [replace(entries, values=part, mask=mask) for part in (values.real, values.imag)]
        total = np.stack([part.weighted_sum(dtypes.FLOAT64) for part in parts], axis=-1)
        return entries.total_weight, total.view(self.dtype)[..., 0]

    def finish(self, state: State) -> Finished:
        return _divided(state[1], state[0]), state[0] != 0


class WeightedSpread(Rule):
    """var and std: (sum of weights, origin, sum of w * d, sum of w * |d|^2).

    Each distance d is from the origin, so that a large mean swamps nothing. That is the mean, or
    the first value if the weights add up to 0, or NaN if there is no value.
    """

    tables = 2, 2

    def start(self, entries: Entries) -> State:
        groups, weight = entries.groups, entries.total_weight
        values = np.where(entries.weights == 0, np.nan, dtypes.convert(entries.values, self.dtype))
        first = entries.reduce("first", np.nan, values, skip_nan=True)
        origin = _origin(entries.weighted_sum(self.dtype), weight, first)
        distances = np.where(entries.weights == 0, 0, values - groups.spread(origin))
        terms = distances * entries.weights
        squares = (terms * distances.conj()).real
        if entries.skip_nan:
            terms[entries.skipped] = squares[entries.skipped] = 0
        return weight, origin, groups.reduce(terms, "sum"), groups.reduce(squares, "sum")

    def merge(self, state: State, groups: EntryCells) -> State:
        weights, origins, sums, squares = state
        weight = groups.reduce(weights, "sum")
        empty, first = np.isnan(origins), groups.reduce(origins, "first", np.nan, skip_nan=True)
        total = groups.reduce(np.where(empty, 0, weights * origins + sums), "sum")
        origin = _origin(total, weight, first)
        shift = np.where(empty, 0, origins - origin[:, groups.ids])
        squares = squares + ((2 * sums + weights * shift) * shift.conj()).real
        sums = sums + weights * shift
        return weight, origin, groups.reduce(sums, "sum"), groups.reduce(squares, "sum")

    def finish(self, state: State) -> Finished:
        weight, _, sums, squares = state
        total = squares - (sums / weight * sums.conj()).real
        total[(total < 0) & (total >= squares * -(2.0**-40))] = 0  # Below zero only by rounding.
        variance = total / (np.maximum(weight - self.ddof, 0) if self.ddof else weight)
        reached = (weight != 0) | ~np.isfinite(sums)  # A value that is not finite gives NaN.
        return np.sqrt(variance) if self.name == "std" else variance, reached


def _origin(total: Array, weight: Array, first: Array) -> Array:
    mean = _divided(total, weight)
    return np.where(np.isfinite(mean), mean, first)


def _divided(total: Array, weight: Array) -> Array:
    divide(quotient := total.copy(), weight)
    return quotient
