"""Counting the values in each row of `ragged_range`."""

from __future__ import annotations

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import FLOAT64, INT64, Array, DType
from ..._base.errors import at_element
from ..._base.shapes import splits_from_lengths


def range_splits(
    op: str, starts: Array, limits: Array, deltas: Array, rows: int
) -> tuple[Array, Array, Array, int]:
    """The inputs of RaggedRange, and its length. Each of these is 1-D or a scalar."""
    dtype, is_float = dtypes.native(starts.dtype), dtypes.kind(starts.dtype) == "float"
    wide = FLOAT64 if is_float else dtype if dtype == np.uint64 else INT64
    first, limit, step = (
        np.broadcast_to(_checked(op, name, np.array(dtypes.convert(x, target))), rows)
        for name, x, target in (
            ("starts", starts, wide),
            ("limits", limits, wide),
            ("deltas", deltas, FLOAT64 if is_float else INT64),
        )
    )
    lengths = (
        _count_floats(first, limit, step, dtype)
        if is_float
        else _count_integers(first, limit, step)
    )
    splits = splits_from_lengths(op, lengths)
    return first if is_float else first.astype(INT64), step, splits, int(splits[-1])


def _checked(op: str, name: str, x: Array) -> Array:
    if (bad := ~np.isfinite(x) | ((x == 0) & (name == "deltas"))).any():
        value = x.item(position := int(bad.argmax()))
        fact = f"is {value}, but must be {'finite and not zero' if name == 'deltas' else 'finite'}."
        raise at_element(ValueError, op, name, x.shape, position, value, fact)
    return x


def _count_integers(first: Array, limit: Array, step: Array) -> Array:
    """Exact over the whole range of int64, since every distance fits uint64."""
    rising = step > 0
    low, high = np.where(rising, first, limit), np.where(rising, limit, first)
    distance = high.astype(np.uint64) - low.astype(np.uint64)
    return np.where(high > low, (distance - 1) // np.abs(step).astype(np.uint64) + 1, 0)


def _count_floats(first: Array, limit: Array, step: Array, dtype: DType) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        counts = np.maximum(np.ceil((limit - first) / step), 0)

        def reaches_limit(places: Array) -> Array:
            values = dtypes.convert(dtypes.convert(first + places * step, dtype), FLOAT64)
            return np.where(step > 0, values >= limit, values <= limit)

        # Rounding can carry the last values onto the limit, so bisect for the first such.
        high = np.minimum(counts, 2.0**53)
        low = np.where(reaches_limit(high - 1), 0, high)
        while (low < high).any():
            middle = np.floor(low + (high - low) / 2).clip(max=high - 1)
            there, open_ = reaches_limit(middle), low < high
            low, high = (
                np.where(open_ & ~there, middle + 1, low),
                np.where(open_ & there, middle, high),
            )
    lengths: Array = np.where(high == 2.0**53, counts, high)
    return lengths
