"""Reading a list of rows of different lengths."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.shapes import splits_from_lengths
from .._base.text_sizes import require_text
from .._engine.tensor import Tensor
from . import columns, libraries
from .arrays import as_array, as_keys, host
from .objects import is_missing


def join_rows(op: str, rows: Iterable[Any]) -> tuple[Any, Any]:
    """The values of the rows end to end, and their row splits."""
    if not isinstance(rows, Iterable):
        raise TypeError(f"{op}: rows is {rows!r}, but must be a list of rows.")
    listed = [row if type(row) is list else _as_row(op, n, row) for n, row in enumerate(rows)]
    splits = splits_from_lengths(op, np.fromiter(map(len, listed), np.int64, len(listed)))
    if any(libraries.framework_of(row) == "torch" for row in listed if type(row) is not list):
        values, row_splits = libraries.adapter("torch").join_rows(op, listed, splits)
        return values, row_splits

    arrays = [row for row in listed if isinstance(row, np.ndarray)]
    arrays = [row for row in arrays if len(row)] or arrays[:1]
    alike = len({(row.dtype, row.shape[1:]) for row in arrays}) == 1
    if alike and sum(map(len, arrays)) == splits[-1]:
        if arrays[0].dtype.kind == "T":
            repeats = Counter(map(id, arrays))
            parts = {id(row): (row, repeats[id(row)]) for row in arrays}.values()
            require_text(op, sum(row.nbytes for row in arrays), *parts)
        return np.concatenate(arrays), splits
    items = list(itertools.chain.from_iterable(listed))
    if not set(map(type, items)) <= {int, float, str, bytes}:
        for position, item in enumerate(items):
            if is_missing(item):
                row = int(np.searchsorted(splits, position, "right")) - 1
                raise ValueError(f"{op}: rows[{row}][{position - splits[row]}] is null.")
    # With no values to go by, int64 serves both as data and as ids.
    values = as_keys(op, "values", items) if items else np.zeros(0, np.int64)
    return values, splits


def _as_row(op: str, number: int, row: Any) -> Any:
    """A list, a tuple, or an array of NumPy or torch."""
    if isinstance(row, np.ndarray | Tensor | range) or columns.is_column(row):
        row = host(as_array(op, f"rows[{number}]", row))
    if isinstance(row, str | bytes) or not isinstance(row, Iterable) or not getattr(row, "ndim", 1):
        raise TypeError(f"{op}: rows[{number}] is {row!r}, but each row must be a list.")
    whole = isinstance(row, tuple | np.ndarray) or libraries.framework_of(row) == "torch"
    return row if whole else list(row)
