"""Arrow's own ways in a group-by."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.dtypes import Array
from .tables import Column, Named, TableGroups, with_distinct_names

_KINDS = {
    "b": [pa.types.is_boolean],
    "i": [pa.types.is_integer],
    "f": [pa.types.is_floating],
    "m": [pa.types.is_duration],
    "M": [pa.types.is_timestamp, pa.types.is_date],
}


class ArrowGroups(TableGroups):
    DDOF, SIZE = 0, "count_all"

    def _split(self, data: Any) -> Named:
        return list(zip(data.column_names, data.columns, strict=True))

    def _column(self, x: Any) -> tuple[Hashable, Column]:
        return getattr(x, "name", None), x if isinstance(
            x, pa.Array | pa.ChunkedArray
        ) else pa.array(x)

    def _comparable(self, x: Column) -> Column:
        if not (pa.types.is_decimal(x.type) or pa.types.is_time(x.type)):
            return x
        return pc.if_else(x.is_null(), None, pc.rank(x, tiebreaker="dense"))

    def _kind(self, x: Column) -> str:
        return next((kind for kind, tests in _KINDS.items() if any(t(x.type) for t in tests)), "O")

    def _nulls(self, x: Column) -> Array | None:
        return x.is_null().to_numpy(zero_copy_only=False) if x.null_count else None

    def _take(self, x: Column, rows: Array) -> Column:
        if str(x.type) in ("string_view", "binary_view"):  # Arrow cannot take from these.
            return self._take(x.cast(f"large_{str(x.type)[:6]}"), rows).cast(x.type)
        return x.take(pa.array(rows, mask=rows < 0))

    def _reduced_numbers(
        self, x: Column, values: Array, ids: Any, name: str, options: dict[str, Any]
    ) -> Column:
        if values.dtype.kind == "f" and name not in ("min", "max"):
            values = values.astype(np.float64, copy=False)
        if name in ("median", "quantile") and values.dtype.kind == "f":
            ids = self._without(np.isnan(values))  # A null reads as NaN.
        result = super()._reduced_numbers(x, values, ids, name, options)
        if name in ("sum", "prod", "any", "all") and ids is not self._segments:
            return pc.if_else(self._sizes(ids) == 0, None, result)
        return result

    def _make(self, values: Array, nulls: Array | None, like: Column, name: str) -> Column:
        if name == "sum" and like.type == pa.bool_():
            values = values.astype(np.uint64)
        column = pa.array(values, mask=nulls)
        return column.cast(like.type) if values.dtype.kind == "M" else column

    def _table(self, values: Named, keys: Named | None) -> Any:
        named = with_distinct_names((keys or []) + values)
        table = pa.table([x for _, x in named], [name for name, _ in named])
        if keys is None and self._is_single:
            return table.column(0)
        # pandas' own record describes the rows and the columns that the data had.
        metadata = self._data.schema.metadata or {}
        return table.replace_schema_metadata({k: x for k, x in metadata.items() if k != b"pandas"})
