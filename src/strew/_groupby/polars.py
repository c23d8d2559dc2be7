"""Polars' own ways in a group-by."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import polars as pl

from .._base.dtypes import Array
from .methods import OP
from .tables import Column, Named, TableGroups, narrowed, with_distinct_names


class PolarsGroups(TableGroups):
    DDOF, SIZE = 1, "len"

    def _split(self, data: Any) -> Named:
        return [(x.name, x) for x in ([data] if isinstance(data, pl.Series) else data)]

    def _column(self, x: Any) -> tuple[Hashable, Column]:
        return (x := pl.Series(x)).name, x

    def _listed(self, keys: Any) -> list[Any]:
        """An expression stands for all the columns that it gives."""
        found: list[Any] = []
        for key in super()._listed(keys):
            found.extend(
                pl.DataFrame(self._data).select(key) if isinstance(key, pl.Expr) else [key]
            )
        return found

    def _find(self, argument: str, key: Any, default: Hashable = None) -> tuple[Hashable, Column]:
        if isinstance(key, pl.Expr):
            if len(found := self._listed(key)) != 1:
                raise ValueError(f"{OP}: {argument} gives {len(found)} columns, but must give one.")
            key = found[0]
        return super()._find(argument, key, default)

    def _comparable(self, x: Column) -> Column:
        return x.rank("dense") if x.dtype in (pl.Decimal, pl.Time, pl.Int128) else x

    def _kind(self, x: Column) -> str:
        kinds = {pl.Boolean: "b", pl.Datetime: "M", pl.Date: "M", pl.Duration: "m"}
        is_integer = x.dtype.is_integer() and not str(x.dtype).endswith("128")
        return (
            "f"
            if x.dtype.is_float()
            else "i"
            if is_integer
            else kinds.get(x.dtype.base_type(), "O")
        )

    def _nulls(self, x: Column) -> Array | None:
        return x.is_null().to_numpy() if x.null_count() else None

    def _take(self, x: Column, rows: Array) -> Column:
        places = pl.Series(rows)
        return x.gather(places.set(places < 0, None) if len(rows) and rows.min() < 0 else places)

    def _reduced(self, x: Column, name: str, **options: Any) -> Column:
        if name in ("first", "last"):  # A null is a value for these, and for "nunique".
            return self._take(x, super()._reduced(pl.Series(np.arange(len(x))), name).to_numpy())
        if x.dtype == pl.Date and name in ("mean", "median", "quantile"):
            x = x.cast(pl.Datetime("us"))
        result = super()._reduced(x, name, **options)
        if name == "nunique" and x.null_count():
            return result + self._make(
                self._run(self._nulls(x), self._segments, "max"), None, x, name
            )
        if name in ("median", "quantile") and self._kind(x) == "f" and x.is_nan().any():
            # NaN sorts last, and so spoils only a quantile that reaches it.
            reaches = super()._reduced(x.is_nan().cast(pl.Float64), name, **options) > 0
            result = super()._reduced(x.fill_nan(np.inf), name, **options)
            return result.set(reaches.fill_null(False), np.nan)
        return result

    def _make(self, values: Array, nulls: Array | None, like: Column, name: str) -> Column:
        if name in ("count", "nunique") or (name == "sum" and like.dtype == pl.Boolean):
            values = narrowed(values, pl.Series(dtype=pl.get_index_type()).to_numpy().dtype)
        elif name == "sum" and like.dtype in (pl.Int32, pl.UInt32, pl.Float32):
            own = like.clear().to_numpy().dtype
            values = narrowed(values, own) if own.kind == values.dtype.kind else values
        elif name in ("sum", "prod") and values.dtype.kind == "u" and like.dtype != pl.UInt64:
            values = narrowed(values, np.int64)
        column = pl.Series(values)
        if values.dtype.kind == "M" and (zone := getattr(like.dtype, "time_zone", None)):
            column = column.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return column if nulls is None or not nulls.any() else column.set(pl.Series(nulls), None)

    def _table(self, values: Named, keys: Named | None) -> Any:
        named = [x.alias(name) for name, x in with_distinct_names((keys or []) + values)]
        return named[0] if keys is None and self._is_single else pl.DataFrame(named)
