"""Reading Polars' series and frames, with no need for pyarrow. See `_ops/columns.py`."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from .._ops import columns
from .._ops.columns import Lists, Values


def read(op: str, name: str, x: Any) -> Values:
    if isinstance(x, pl.Series) and x.dtype == pl.Struct:
        x = x.struct.unnest()
    if isinstance(x, pl.DataFrame):
        return columns.side_by_side([read(op, name, part) for part in x.get_columns()], len(x))
    if not isinstance(x, pl.Series):
        raise TypeError(f"{op}: {name} must be a Series or a DataFrame, not {type(x).__name__}.")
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


def lists(x: Any) -> Lists | None:
    if not isinstance(x, pl.Series) or x.dtype not in (pl.List, pl.Array, pl.Null):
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
