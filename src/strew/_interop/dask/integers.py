"""Sums and products of integers and timedeltas, whose parts may overflow though the whole fits."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ... import gather
from ..._base import dtypes
from ..._base.dtypes import FLOAT64, INT64, Array
from ..._base.errors import Fault, Problem
from .entries import Entries, EntryCells
from .states import Finished, Rule, State


class IntegerTotal(Rule):
    """(count, total that wraps in 64 bits, float64 estimate). Far apart, they show an overflow.

    A NaT makes the estimate NaN.
    """

    tables = 3, 0

    def start(self, entries: Entries) -> State:
        unknown: Any = False
        if entries.values.dtype.kind == "m":
            if not entries.skip_nan:
                unknown = entries.groups.reduce(np.isnat(entries.values), "max", False)
            entries = replace(entries, values=entries.values.view(INT64), mask=entries.skipped)
            entries = replace(entries, skip_nan=True)
        try:
            total = self.total(entries, self.name)
            estimate = total.astype(FLOAT64)
        except OverflowError:
            terms = entries.values.astype(self.dtype)
            terms = terms if entries.weights is None else terms * entries.weights.astype(self.dtype)
            terms = np.where(entries.skipped, self.identity(self.name), terms)
            total = self._wrapped(terms, entries.groups)
            estimate = replace(self, dtype=FLOAT64).total(entries, self.name)
            estimate = np.nan_to_num(estimate)  # In a product, infinity has met a 0.
        return entries.count + unknown, total, np.where(unknown, np.nan, estimate)

    def _wrapped(self, terms: Array, groups: EntryCells) -> Array:
        size = groups.size
        cells = gather(np.arange(size), groups.ids, mode=groups.mode, default_value=size)
        table = np.full((len(terms), size + 1, terms.shape[2]), self.identity(self.name))
        combine: Any = np.add if self.name == "sum" else np.multiply
        combine.at(table, np.s_[:, cells], terms)
        return table[:, :size]

    def merge(self, state: State, groups: EntryCells) -> State:
        try:
            total = groups.reduce(state[1], self.name)
        except OverflowError:
            total = self._wrapped(state[1], groups)
        estimate = groups.reduce(state[2], self.name)
        estimate = np.nan_to_num(estimate) if self.name == "prod" else estimate
        return groups.reduce(state[0], "sum"), total, estimate

    def finish(self, state: State) -> Finished:
        (count, total, estimate), dtype = state, self.default.dtype
        result = total.view(dtype) if dtype.kind == "m" else dtypes.convert(total, dtype)
        changed = np.isnat(result) if dtype.kind == "m" else result != total
        overflowed = (abs(estimate - total) > 2.0**62) | (changed & ~np.isnan(estimate))
        if overflowed.any():
            raise Fault(Problem.OVERFLOW, int(overflowed.argmax()))
        if dtype.kind == "m":
            result = np.where(np.isnan(estimate), np.array("NaT", dtype), result)
        return result, count > 0
