"""Columns of pandas, Arrow and Polars as plain arrays. None of these is imported here."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.dtypes import Array
from .._base.errors import element


def _library(x: Any) -> str | None:
    roots = (cls.__module__.partition(".")[0] for cls in type(x).__mro__)
    return next((root for root in roots if root in ("pandas", "pyarrow", "polars")), None)


def is_column(x: Any) -> bool:
    return _library(x) is not None


def to_numpy(op: str, name: str, x: Any) -> Array:
    """The column's values. A null is refused, since NumPy would turn it into NaN or None."""
    nulls = _nulls(x)
    if nulls.any():
        where = element(name, nulls.shape, int(nulls.argmax()))
        raise ValueError(f"{op}: {where} is null. Fill or remove nulls first.")
    # Polars would pad every string to the longest, and drop final NULs.
    is_polars_text = _library(x) == "polars" and str(getattr(x, "dtype", "")) == "String"
    return np.asarray(x, object if is_polars_text else None)


def to_objects(x: Any) -> Array:
    """The column's values as Python objects, with None for a null."""
    array, nulls = np.asarray(x, object), _nulls(x)
    # Arrow gives some other entry of the dictionary for a null in a chunked dictionary column.
    return np.where(nulls, np.array(None), array) if nulls.any() else array


def _nulls(x: Any) -> Array:
    if _library(x) == "pandas":
        # In a column that NumPy backs, NaN and NaT are values, as they are in an array.
        dtype = getattr(x, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return np.zeros((), bool)
        if hasattr(x, "isna") and dtype is not None:
            return np.asarray(x.isna(), bool)
    elif hasattr(x, "is_null"):
        return np.asarray(x.is_null(), bool)
    if hasattr(x, "columns"):
        parts = [part for _, part in x.items()] if hasattr(x, "items") else _table_columns(x)
        if parts:
            return np.stack([np.broadcast_to(_nulls(part), len(x)) for part in parts], axis=1)
    return np.zeros((), bool)


def _table_columns(table: Any) -> list[Any]:
    return list(table.get_columns() if hasattr(table, "get_columns") else table.columns)
