"""pandas' own ways in a group-by."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from .._base.dtypes import Array
from .._ops.gather import gather
from .._ops.segments import Segments
from .methods import OP
from .tables import Column, Named, TableGroups, narrowed

_MASKED = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}


class PandasGroups(TableGroups):
    DDOF, NAN_IS_NULL, SIZE = 1, True, None

    def _split(self, data: Any) -> Named:
        found = [(data.name, data)] if data.ndim == 1 else data.items()
        return [
            (name, x.sparse.to_dense() if isinstance(x.dtype, pd.SparseDtype) else x)
            for name, x in found
        ]

    def _column(self, x: Any) -> tuple[Hashable, Column]:
        name = getattr(x, "name", None)
        return name, pd.Series(
            x.array if isinstance(x, pd.Series) else x,
            self._data.index if len(x) == len(self._data) else None,
            copy=False,
        )

    def _find(self, argument: str, key: Any, default: Hashable = None) -> tuple[Hashable, Column]:
        if isinstance(key, pd.Grouper | pd.MultiIndex | dict) or callable(key):
            raise TypeError(
                f"{OP}: {argument} is a {type(key).__name__}, but must be names or arrays. Make "
                'the keys first, as with frame["time"].dt.floor("D").'
            )
        return super()._find(argument, key)

    def _named(self, name: Any) -> Column:
        if name in self._data.index.names and name not in self._names():
            return self._column(self._data.index.get_level_values(name))[1]
        return super()._named(name)

    def _names_of_arrays(self) -> list[Hashable]:
        own = {name: x for name, x in self._columns if name in self._key_names}
        return [name for name, key in self._keys if name in own and key.equals(own[name])]

    def _comparable(self, x: Column) -> Column:
        is_boxed = x.dtype.kind == "O" and not isinstance(x.dtype, pd.CategoricalDtype)
        if is_boxed and pd.api.types.infer_dtype(x) != "string":
            codes = pd.factorize(x, sort=True)[0]
            return pd.Series(pd.arrays.IntegerArray(codes, codes < 0), x.index)
        return x

    def _kind(self, x: Column) -> str:
        return str(x.dtype.kind) if x.dtype.kind in "biufcmM" else "O"

    def _nulls(self, x: Column) -> Array | None:
        nulls: Array = x.isna().to_numpy()
        return nulls if nulls.any() else None

    def _take(self, x: Column, rows: Array) -> Column:
        if isinstance(x.dtype, np.dtype) and x.dtype.kind == "f":
            return pd.Series(
                gather(x.to_numpy(), rows, mode="drop", default_value=np.nan), copy=False
            )
        taken = pd.api.extensions.take(
            x.to_numpy() if isinstance(x.dtype, np.dtype) else x.array, rows, allow_fill=True
        )
        return pd.Series(taken, dtype=taken.dtype, copy=False)

    def _codes(self, x: Column, name: str) -> Segments:
        if name in ("min", "max", "rank") and not getattr(x.dtype, "ordered", True):
            raise TypeError("the categories have no order. Use .cat.as_ordered().")
        return super()._codes(x, name)

    def _reduced_numbers(
        self, x: Column, values: Array, ids: Any, name: str, options: dict[str, Any]
    ) -> Column:
        if name != "skew":
            return super()._reduced_numbers(x, values, ids, name, options)
        skew, n = self._run(values.astype(float), ids, ("skew", "count"), skip_nan=True)  # type: ignore[arg-type]
        corrected = skew * np.sqrt(n * (n - 1)) / np.where(n < 3, np.nan, n - 2)
        return self._make(corrected, None, x, name)

    def _make(self, values: Array, nulls: Array | None, like: Column, name: str) -> Column:
        dtype: Any = np.dtype(float) if like is None or name == "nunique" else like.dtype
        if name in ("sum", "prod") and dtype.kind == values.dtype.kind in "iuf":
            values = narrowed(values, getattr(dtype, "numpy_dtype", dtype))
        if values.dtype.kind == "f" and not isinstance(dtype, np.dtype):
            nulls = np.isnan(values) if nulls is None else nulls | np.isnan(values)
        if isinstance(dtype, pd.ArrowDtype):
            import pyarrow as pa

            array = pa.array(values, mask=nulls)
            array = array.cast(dtype.pyarrow_dtype) if values.dtype.kind == "M" else array
            return pd.Series(pd.arrays.ArrowExtensionArray(array))
        if hasattr(dtype, "numpy_dtype"):
            mask = np.zeros(len(values), bool) if nulls is None else nulls
            return pd.Series(_MASKED.get(values.dtype.kind, pd.arrays.IntegerArray)(values, mask))
        column = pd.Series(values, copy=False)
        if values.dtype.kind == "M" and getattr(dtype, "tz", None):
            column = column.dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
        return column if nulls is None or not nulls.any() else column.mask(nulls)

    def _table(self, values: Named, keys: Named | None) -> Any:
        index = self._data.index
        if keys is not None:
            names = [*self._key_names, None][: len(keys)]
            levels = [pd.Index(x, dtype=x.dtype, tupleize_cols=False) for _, x in keys]
            index = (pd.MultiIndex.from_arrays(levels) if keys[1:] else levels[0]).set_names(names)
        if self._is_single:
            result = values[0][1].set_axis(index).rename(self._values[0][0])
        elif [name for name, _ in values] == [self.SIZE]:
            result = values[0][1].set_axis(index).rename(None)
        else:
            result = pd.DataFrame(
                {n: x.set_axis(range(len(x))) for n, (_, x) in enumerate(values)},
                range(len(index)),
                copy=False,
            )
            own, names = getattr(self._data, "columns", pd.Index([])), [name for name, _ in values]
            kept = own[own.isin(names)]
            result.index, result.columns = index, kept if kept.tolist() == names else names
        result.attrs = self._data.attrs
        return result
