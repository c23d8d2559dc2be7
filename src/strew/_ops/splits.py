"""Row splits. Ops check a private copy on the host, so kernels can trust them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.dtypes import Array
from .arrays import as_indices, host
from .options import check_indices

_CHUNK = 1 << 15  # Of splits, whose differences then stay in cache.


def count_values(op: str, values: Any, name: str = "values") -> int:
    if not values.shape:
        raise ValueError(f"{op}: {name} must have at least one axis, but is a scalar.")
    return len(values)


def as_splits(
    op: str, row_splits: Any, total: int | None, name: str = "row_splits", of: str = "values"
) -> Array:
    """A checked int64 copy of an index array. It must end at `total`, unless that is None."""
    check_indices(op, name, row_splits.dtype)
    if len(row_splits.shape) != 1 or len(row_splits) == 0:
        raise ValueError(
            f"{op}: {name} has shape {row_splits.shape}, but must be 1-D and not empty."
        )
    splits = np.array(host(row_splits))
    if splits[0] != 0:
        raise ValueError(f"{op}: {name}[0] is {splits[0]}, but must be 0.")
    falls = splits[1:] < splits[:-1]
    if falls.any():
        at = int(falls.argmax()) + 1
        raise ValueError(
            f"{op}: {name}[{at}] is {splits[at]}, "
            f"but may not be below the {splits[at - 1]} before it."
        )
    last = int(splits[-1])
    if last != total and (total is not None or last >= 2**63):
        limit = "no array is that long" if total is None else f"there are {total} {of}"
        raise ValueError(f"{op}: {name}[{len(splits) - 1}] is {last}, but {limit}.")
    return splits.astype(np.int64, copy=False)


def measure_splits(op: str, row_splits: Any, total: int, name: str, of: str) -> tuple[Array, int]:
    """Checked int64 splits and their longest row, with no copy: for kernels that check again."""
    splits = host(row_splits)
    if splits.dtype == np.int64 and splits.ndim == 1 and len(splits) > _CHUNK:
        longest = 0
        for start in range(0, len(splits) - 1, _CHUNK):
            # As unsigned, a fall is longer than any row.
            longest = max(
                longest, int(np.diff(splits[start : start + _CHUNK + 1]).view(np.uint64).max())
            )
        if splits[0] == 0 and splits[-1] == total and longest * len(splits) < 2**63:
            return splits, longest
    splits = as_splits(op, row_splits, total, name, of)
    return splits, int(np.diff(splits).max(initial=0))


def splits_from_lengths(op: str, lengths: Array) -> Array:
    if (total := lengths.sum(dtype=np.float64)) >= 2.0**62:
        raise MemoryError(f"{op}: the result would have {total:.3g} elements.")
    splits = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=splits[1:])
    return splits


def is_nested(row_splits: Any) -> bool:
    """Whether this is a list of levels, and not one array of splits."""
    if not isinstance(row_splits, list | tuple) or not row_splits:
        return False
    return isinstance(row_splits[0], list | tuple | range) or np.ndim(row_splits[0]) > 0


def checked_levels(op: str, row_splits: Any, total: int) -> list[Array]:
    """One array of splits, or a list of them with the outermost first, as levels from within."""
    nested = is_nested(row_splits)
    levels: list[Array] = []
    of = "values"
    for depth, level in reversed(list(enumerate(row_splits if nested else [row_splits]))):
        name = f"row_splits[{depth}]" if nested else "row_splits"
        levels.append(as_splits(op, as_indices(op, name, level), total, name, of))
        total, of = len(levels[-1]) - 1, f"rows in {name}"
    return levels
