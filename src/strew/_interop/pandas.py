"""Reading pandas' columns and frames, with no need for pyarrow. See `_ops/columns.py`."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
import pandas as pd

from .._ops import columns
from .._ops.arrays import as_any_array
from .._ops.columns import Lists, Values

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
_ROWS = (list, tuple, np.ndarray)


def read(op: str, name: str, x: Any) -> Values:
    if isinstance(x, pd.MultiIndex):
        x = x.to_frame(index=False, allow_duplicates=True)
    if isinstance(x, pd.DataFrame):
        if len(set(x.dtypes)) == 1 and _has_no_nulls(x.dtypes.iloc[0]):
            return Values(np.asarray(x), None)
        return columns.side_by_side([read(op, name, part) for _, part in x.items()], len(x))
    if not hasattr(x, "isna") or _has_no_nulls(x.dtype):
        return Values(np.asarray(x), None)
    x = getattr(x, "array", x)
    if isinstance(x.dtype, pd.ArrowDtype):
        return columns.read(op, name, x.__arrow_array__())
    if isinstance(x, pd.Categorical):
        return columns.decoded(read(op, name, x.categories), Values(x.codes, x.codes < 0))
    nulls = np.asarray(x.isna(), bool)
    if isinstance(x, _MASKED):
        dtype = x.dtype.numpy_dtype
        return Values(x.to_numpy(dtype, na_value=dtype.type(0)), nulls)
    if isinstance(x.dtype, pd.DatetimeTZDtype):
        return Values(np.asarray(x.tz_convert(None)), nulls)  # In UTC, as Arrow and Polars give.
    values = np.asarray(x)
    if not nulls.all() and isinstance(values[nulls.argmin()], _ROWS) and (rows := lists(x)):
        return columns.rectangle(op, name, rows)
    return Values(values, nulls)


def _has_no_nulls(dtype: Any) -> bool:
    """In a column that NumPy backs, NaN and NaT are values, as they are in an array."""
    return isinstance(dtype, np.dtype) and dtype.kind != "O"


def lists(x: Any) -> Lists | None:
    if isinstance(x, pd.DataFrame | pd.MultiIndex) or not hasattr(x, "isna"):
        return None
    x = getattr(x, "array", x)
    if isinstance(x.dtype, pd.ArrowDtype):
        return columns.lists(x.__arrow_array__())
    if (cells := np.asarray(x)).dtype.kind != "O" or isinstance(x.dtype, pd.StringDtype):
        return None
    nulls = np.asarray(x.isna(), bool)
    rows = cells[~nulls]
    if not all(isinstance(row, _ROWS) for row in rows):
        return None
    lengths = np.zeros(len(cells), np.int64)
    lengths[~nulls] = list(map(len, rows))
    return Lists(_items(rows), lengths, nulls, None, not len(rows))


def _items(rows: Any) -> Any:
    """The rows end to end. An empty row has no say in the dtype, unless all are empty."""
    rows = [row for row in rows if len(row)] or list(rows[:1])
    rows = [row.tolist() if np.ma.is_masked(row) else row for row in rows]  # None where masked.
    if rows and all(isinstance(row, np.ndarray) and row.dtype.kind != "O" for row in rows):
        return np.asarray(np.concatenate(columns.in_one_dtype(rows)))
    items = list(itertools.chain.from_iterable(rows))
    kind = pd.api.types.infer_dtype(items, skipna=False)
    if kind in ("floating", "mixed-integer-float", "complex", "boolean", "integer", "empty"):
        return as_any_array("pandas", "values", items) if items else np.zeros(0, np.int64)
    return pd.Series(items, dtype=object)
