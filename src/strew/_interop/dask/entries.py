"""What a reduction sees of one chunk: its entries, and the cell of each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ... import gather, segment_reduce
from ..._base import dtypes
from ..._base.dtypes import Array


class EntryCells(NamedTuple):
    """The cell of each entry."""

    ids: Array
    size: int
    mode: Any = "drop"

    def reduce(self, values: Array, name: Any, default: Any = None, **options: Any) -> Array:
        options |= {"reduce": name, "axis": 1, "default_value": default, "mode": self.mode}
        result: Array = segment_reduce(values, self.ids, self.size, **options)
        return result

    def spread(self, table: Array) -> Array:
        """Each entry's cell of the table."""
        result: Array = gather(table, self.ids, axis=1, mode=self.mode)
        return result

    def positions(self) -> Array:
        return np.arange(len(self.ids)).reshape(1, -1, 1)


@dataclass(frozen=True)
class Entries:
    """A chunk's values, as [outer, entries, piece]."""

    values: Array
    groups: EntryCells
    # Turns positions among these entries into positions among all entries.
    locate: Callable[[Array], Array]
    skip_nan: bool
    mask: Array | None  # True for what is masked or null, or has a missing weight.
    weights: Array | None  # Of the values' shape, or [1, entries, 1].

    def reduce(self, name: str, default: Any = None, of: Array | None = None, **more: Any) -> Array:
        """Reduce the values that count, or what an array of their shape has in their places."""
        x = self.values if of is None else of
        x = x if self.mask is None else np.ma.MaskedArray(x, self.mask)
        return self.groups.reduce(x, name, default, **{"skip_nan": self.skip_nan} | more)

    @cached_property
    def count(self) -> Array:
        """How many values count in each cell. Several reductions share it."""
        if self.skip_nan:
            return self.reduce("count")
        return self.groups.reduce(self.groups.ids.reshape(1, -1, 1), "count")

    @cached_property
    def skipped(self) -> Array:
        """With `skip_nan`, which values do not count."""
        if not dtypes.can_be_missing(self.values.dtype):
            return np.zeros(self.values.shape, bool) if self.mask is None else self.mask
        missing = dtypes.missing(self.values)
        return missing if self.mask is None else missing | self.mask

    @cached_property
    def total_weight(self) -> Array:
        """The float64 sum of the weights of the values that count, in each cell."""
        assert self.weights is not None
        weights = self.weights
        if self.skip_nan:
            weights = np.ma.MaskedArray(np.broadcast_to(weights, self.values.shape), self.skipped)
        return self.groups.reduce(weights, "sum", dtype=np.float64, skip_nan=self.skip_nan)

    def weighted_sum(self, dtype: dtypes.DType) -> Array:
        assert self.weights is not None
        by_entry = self.weights.shape != self.values.shape
        weights = self.weights.reshape(-1) if by_entry else self.weights
        return self.reduce("sum", dtype=dtype, weights=weights)
