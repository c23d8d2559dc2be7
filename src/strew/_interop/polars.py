"""Reading Polars' series and frames, with no need for pyarrow. See `_arguments/columns.py`."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import polars as pl

from .._arguments import columns
from .._arguments.columns import Categorical, KeyColumn, Lists, Values
from .._base.dtypes import Array
from .._base.encoded import PackedStrings
from .arrow_stream import string_chunks

_TENSOR = "arrow.fixed_shape_tensor"


def read(op: str, name: str, x: Any) -> Values:
    if isinstance(x, pl.DataFrame):
        parts = [read(op, name, part) for part in x.get_columns()]
        return columns.side_by_side(op, name, parts, len(x))
    if not isinstance(x, pl.Series):
        raise TypeError(f"{op}: {name} must be a Series or a DataFrame, not {type(x).__name__}.")
    x = _unwrapped(x)
    if x.dtype == pl.Struct:
        fields = [(part.name, part) for part in x.struct.unnest().get_columns()]
        return columns.struct(op, name, fields, x.is_null().to_numpy())
    if x.dtype == pl.Null:
        return columns.all_null(len(x))
    if rows := lists(x):
        return columns.rectangle(op, name, rows)
    nulls = x.is_null().to_numpy() if x.null_count() else None
    if nulls is not None and (x.dtype.is_integer() or x.dtype == pl.Boolean):
        x = x.fill_null(False if x.dtype == pl.Boolean else 0)
    if str(x.dtype).endswith("Int128"):
        return Values(np.array(x.to_list(), object), nulls)
    return Values(x.to_numpy(), nulls)


def keys(op: str, name: str, x: Any) -> KeyColumn | None:
    kinds = pl.String, pl.Binary, pl.Categorical, pl.Enum
    if not isinstance(x, pl.Series) or x.dtype not in kinds or x.null_count() == len(x):
        return None
    nulls = x.is_null().to_numpy() if x.null_count() else None
    if x.dtype in (pl.Categorical, pl.Enum):
        if categorical := _categorical(x):
            return KeyColumn(categorical, nulls)
        x = x.cast(pl.String)
    chunks = string_chunks(x)
    return KeyColumn(PackedStrings(chunks, x.dtype == pl.String, x.to_numpy, nulls), nulls)


def is_ranked(x: Any) -> bool:
    return isinstance(x, pl.Series) and x.dtype == pl.Enum


def zoned_rows(x: Any, rows: Array) -> Any:
    has_zone = isinstance(x, pl.Series) and getattr(x.dtype, "time_zone", None) is not None
    return x.gather(rows) if has_zone else None


def _categorical(x: Any) -> Categorical | None:
    """None if the strings themselves are quicker to read."""
    codes = x.to_physical().fill_null(0)
    if x.dtype == pl.Enum:
        return Categorical(codes.to_numpy(), x.dtype.categories, are_distinct=True)
    # Columns share their categories, which may so be far more than this one uses.
    if not hasattr(x.cat, "to") or (count := codes.max() + 1) > len(x):
        return None
    categories = pl.int_range(count, eager=True).cast(codes.dtype).cat.to(x.dtype).cast(pl.String)
    return Categorical(codes.to_numpy(), categories, are_distinct=True, are_ordered=False)


def _extension_name(x: Any) -> str | None:
    return x.dtype.ext_name() if hasattr(x.dtype, "ext_name") else None


def _unwrapped(x: Any) -> Any:
    """An extension column's storage. A tensor column keeps its type, which holds its shape."""
    extension = _extension_name(x)
    if extension in (None, _TENSOR):
        return x
    return x.ext.storage() != 0 if extension == "arrow.bool8" else _unwrapped(x.ext.storage())


def lists(x: Any) -> Lists | None:
    if not isinstance(x, pl.Series):
        return None
    x = _unwrapped(x)
    if _extension_name(x) == _TENSOR:
        flat, layout = lists(x.ext.storage()), json.loads(x.dtype.ext_metadata())
        return flat and columns.tensors(flat, layout["shape"], layout.get("permutation"))
    if x.dtype not in (pl.List, pl.Array, pl.Null):
        return None
    width = x.dtype.size if x.dtype == pl.Array else None
    untyped = x.dtype == pl.Null
    if x.dtype != pl.List:
        x = x.cast(pl.List(pl.Null)) if untyped else x.arr.to_list()
    lengths = x.list.len().fill_null(0)
    # `explode` would give an empty or null row an item, which is null.
    filled = x.filter(lengths > 0)
    items = filled.explode() if len(filled) else pl.Series(dtype=x.dtype.inner)
    return Lists(items, lengths.to_numpy().astype(np.int64), x.is_null().to_numpy(), width, untyped)
