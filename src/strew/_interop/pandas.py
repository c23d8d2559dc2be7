"""Reading pandas' columns and frames, with no need for pyarrow. See `_arguments/columns.py`."""

from __future__ import annotations

import datetime
import itertools
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import columns
from .._arguments.arrays import as_any_array
from .._arguments.columns import Categorical, KeyColumn, Lists, Values
from .._arguments.objects import is_missing
from .._base.casting import cast_exactly
from .._base.dtypes import Array

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
_ROWS = (list, tuple, np.ndarray)
_NUMBERS = (int, float, complex, np.number, np.bool_)
_EPOCH = datetime.date(1970, 1, 1).toordinal()


def read(op: str, name: str, x: Any) -> Values:
    if isinstance(x, pd.MultiIndex):
        x = x.to_frame(index=False, allow_duplicates=True)
    if isinstance(x, pd.DataFrame):
        if len(set(x.dtypes)) == 1 and _has_no_nulls(x.dtypes.iloc[0]):
            return Values(np.asarray(x), None)
        parts = [read(op, name, part) for _, part in x.items()]
        return columns.side_by_side(op, name, parts, len(x))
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
    first = None if nulls.all() else values[nulls.argmin()]
    if isinstance(first, _ROWS) and (rows := lists(x)):
        return columns.rectangle(op, name, rows)
    if isinstance(first, dict):
        return _read_dicts(op, name, values, nulls)
    if type(first) is datetime.date and pd.api.types.infer_dtype(values[~nulls]) == "date":
        return Values(_read_dates(op, name, values, nulls), nulls)
    return Values(values, nulls)


def _read_dates(op: str, name: str, cells: Array, nulls: Array) -> Array:
    """A `datetime` among them is refused, unless it is midnight."""
    days, shown = np.full(len(cells), "NaT", "M8[D]"), cells[~nulls]
    if set(map(type, shown)) != {datetime.date}:
        return cast_exactly(op, name, np.where(nulls, np.array(None), cells), days.dtype)
    days[~nulls] = np.fromiter(map(datetime.date.toordinal, shown), np.int64) - _EPOCH
    return days


def _read_dicts(op: str, name: str, cells: Array, nulls: Array) -> Values:
    """A column of dicts, which is what pandas makes of a struct column."""
    first = cells[nulls.argmin()]
    for cell in cells[~nulls]:
        if not isinstance(cell, dict) or cell.keys() != first.keys():
            raise TypeError(
                f"{op}: {name} holds structs with the fields {list(first)}, but also {cell!r}."
            )
    rows = np.where(nulls, np.array(None), cells).tolist()
    fields = [
        (field, _read_field(op, name, field, [row and row[field] for row in rows]))
        for field in first
    ]
    return columns.struct(op, name, fields, nulls)


def _read_field(op: str, name: str, field: str, items: list[Any]) -> Values:
    """One field of each dict. NaN is a value here, as it was in the struct column."""
    present = [item for item in items if not is_missing(item)]
    if not present:
        return columns.all_null(len(items))
    if not all(issubclass(kind, _NUMBERS) for kind in set(map(type, present))):
        raise columns.field_is_not_numbers(op, name, field)
    numbers = as_any_array(op, name, present)
    nulls = np.fromiter(map(is_missing, items), bool, len(items))
    array = np.zeros(len(items), numbers.dtype)
    array[~nulls] = numbers
    return Values(array, nulls)


def _has_no_nulls(dtype: Any) -> bool:
    """In a column that NumPy backs, NaN and NaT are values, as they are in an array."""
    return isinstance(dtype, np.dtype) and dtype.kind != "O"


def keys(op: str, name: str, x: Any) -> KeyColumn | None:
    if isinstance(x, pd.DataFrame | pd.MultiIndex) or not hasattr(x, "isna") or not len(x):
        return None
    x = getattr(x, "array", x)
    if isinstance(x, pd.Categorical):
        codes, categories = x.codes, x.categories
        if not len(categories) or isinstance(categories, pd.MultiIndex):
            return None
        nulls = codes < 0 if codes.min() < 0 else None
        codes = codes if nulls is None else np.maximum(codes, 0)
        # Among objects, strew takes bytes for the string that they encode, and pandas does not.
        return KeyColumn(Categorical(codes, categories, categories.dtype != object), nulls)
    if isinstance(x, pd.arrays.ArrowExtensionArray):
        return columns.keys(op, name, x.__arrow_array__())
    if isinstance(x, pd.arrays.NumpyExtensionArray):
        # This finds that there are no nulls several times sooner than `isna` would.
        cells = np.asarray(x)
        if cells.dtype == object and pd.api.types.infer_dtype(cells, skipna=False) == "string":
            return KeyColumn(cells, None)
    return None


def is_ranked(x: Any) -> bool:
    dtype = getattr(x, "dtype", None)
    return bool(getattr(getattr(dtype, "pyarrow_dtype", dtype), "ordered", False))


def zoned_rows(x: Any, rows: Array) -> Any:
    dtype = getattr(x, "dtype", None)
    dtype = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
    has_zone = getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None) is not None
    return getattr(x, "array", x).take(rows).astype(dtype) if has_zone else None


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
    if _are_numbers(items):
        return _numbers(items)
    nulls = [item is None or item is pd.NA for item in items]
    if not _are_numbers(
        shown := [item for item, null in zip(items, nulls, strict=True) if not null]
    ):
        return pd.Series(items, dtype=object)
    numbers = _numbers(shown)
    values = np.zeros(len(items), numbers.dtype)
    values[~np.array(nulls)] = numbers
    return np.ma.MaskedArray(values, nulls)


def _are_numbers(items: list[Any]) -> bool:
    kind = pd.api.types.infer_dtype(items, skipna=False)
    return kind in ("floating", "mixed-integer-float", "complex", "boolean", "integer", "empty")


def _numbers(items: list[Any]) -> Any:
    return as_any_array("pandas", "values", items) if items else np.zeros(0, np.int64)
