"""The group-by of a table. A subclass for each library reads and makes its columns."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, ClassVar

import numpy as np

from .._arguments import columns, labels
from .._base.dtypes import Array
from .._base.reductions import REDUCERS
from .._ops.gather import gather
from .._ops.segment_reduce import segment_reduce
from .._ops.segments import Segments
from .methods import OP, GroupBy, about, along, inverse, known, listed, unknown, with_ddof

Column = Any
Named = list[tuple[Hashable, Column]]


class TableGroups(GroupBy[Any]):
    # The library's defaults.
    DDOF: ClassVar[int]
    NAN_IS_NULL: ClassVar[bool] = False  # And then a missing key is dropped.
    SIZE: ClassVar[Hashable]  # The name of the column of sizes.

    def __init__(self, data: Any, by: Any, dropna: bool | None, order_by: Any) -> None:
        self._data, self._columns = data, self._split(data)
        self._is_single = type(data).__name__ == "Series" or not hasattr(data, "columns")
        by, self._is_chosen = self._listed(by), self._is_single
        self._keys = [self._find("by", key, f"key_{n}") for n, key in enumerate(by)]
        self._key_names = [name for name, _ in self._keys]
        self._segments = self._grouped(self.NAN_IS_NULL if dropna is None else dropna)
        ordering = [] if order_by is None else self._listed(order_by)
        self._order_names = [key for key in ordering if _is_name(key)]
        if ordering:
            self._sort_by([self._comparable(self._find("order_by", key)[1]) for key in ordering])
        names = [key for key in by if _is_name(key)] + self._names_of_arrays()
        self._values = [
            (name, x) for name, x in self._columns if self._is_single or name not in names
        ]

    def _grouped(self, dropna: bool) -> Segments:
        keys, places = [x for _, x in self._keys], []
        parts: list[Column] = []
        for key in keys:
            places.append(len(parts))
            parts.append(self._comparable(key))
            if not (dropna or self.NAN_IS_NULL) and self._kind(key) == "f":
                nulls = self._nulls(key)
                parts += [] if nulls is None else [nulls]  # NaN and null are two keys.
        groups = Segments.from_keys(*parts, dropna=dropna)
        self._firsts = groups._firsts  # A pickle of the groups leaves them out.
        groups._keys = tuple(
            groups._keys[n] if parts[n] is key else self._take(key, groups._firsts)  # type: ignore[index]
            for n, key in zip(places, keys, strict=True)
        )
        return groups

    # What each library has of its own.

    def _split(self, data: Any) -> Named:
        raise NotImplementedError

    def _column(self, x: Any) -> tuple[Hashable, Column]:
        """An array that the user has given, and its name if it has one."""
        raise NotImplementedError

    def _kind(self, x: Column) -> str:
        """As NumPy's `dtype.kind` for numbers and times, and otherwise "O"."""
        raise NotImplementedError

    def _nulls(self, x: Column) -> Array | None:
        raise NotImplementedError

    def _take(self, x: Column, rows: Array) -> Column:
        """A row of -1 is null."""
        raise NotImplementedError

    def _make(self, values: Array, nulls: Array | None, like: Column, name: str) -> Column:
        """A result as a column, of the type that the library gives to that reduction of `like`."""
        raise NotImplementedError

    def _table(self, values: Named, keys: Named | None) -> Any:
        """Without keys it has a row for each of the data's."""
        raise NotImplementedError

    def _listed(self, keys: Any) -> list[Any]:
        return listed(keys)

    def _comparable(self, x: Column) -> Column:
        """A column that strew can compare, with the same order and the same nulls."""
        return x

    def _names_of_arrays(self) -> list[Hashable]:
        """The columns that are not values, since a key that is an array stands for them."""
        return self._key_names

    # Finding columns.

    def _find(self, argument: str, key: Any, default: Hashable = None) -> tuple[Hashable, Column]:
        key = np.asarray(key) if isinstance(key, list) else key
        if _is_name(key):
            return key, self._named(key)
        if len(key) != len(self._data):
            raise ValueError(
                f"{OP}: {argument} has {len(key)} rows, but data has {len(self._data)}."
            )
        found = {"data": labels.of(OP, "data", self._data), argument: labels.of(OP, argument, key)}
        labels.agree(OP, found, dict.fromkeys(found, (0,)))
        name, column = self._column(key)
        return default if name in (None, "") else name, column

    def _named(self, name: Any) -> Column:
        found = [x for own, x in self._columns if own == name]
        if not found:
            raise unknown(name, "column", self._names())
        if len(found) > 1:
            raise ValueError(f"{OP}: {len(found)} columns are named {name!r}.")
        return found[0]

    def _names(self) -> list[Hashable]:
        return [name for name, _ in self._columns]

    def _select(self, names: Any) -> None:
        self._is_single, self._is_chosen = not isinstance(names, list), True
        self._values = [
            (name, self._named(name)) for name in ([names] if self._is_single else names)
        ]

    # Results for each group.

    def _reduce(self, name: str, **options: Any) -> Any:
        values, fractions = self._reduced_columns(name, options), options.get("q", 0.5)
        return self._with_keys(values, None if np.ndim(fractions) == 0 else np.asarray(fractions))

    def _transform(self, name: str, **options: Any) -> Any:
        ids = self._segments._ids
        return self._table(
            [(n, self._take(x, ids)) for n, x in self._reduced_columns(name, options)], None
        )

    def agg(self, **named: Any) -> Any:
        values = []
        for name, pair in named.items():
            pair = (pair.column, pair.aggfunc) if hasattr(pair, "aggfunc") else pair
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise TypeError(f"{OP}: {name} is {pair!r}, but must be (column, reduction).")
            column = self._named(pair[0])
            with about("column", pair[0]):
                values.append((name, self._reduced(column, known(pair[1]))))
        if not values:
            raise TypeError(f"{OP}: agg needs at least one name=(column, reduction).")
        whole: Any = self[[]]
        return whole._with_keys(values, None)

    def _with_keys(self, values: Named, fractions: Array | None) -> Any:
        rows, last = self._firsts, []
        if fractions is not None:
            last = [("quantile", self._column(np.tile(fractions, len(rows)))[1])]
            rows = rows.repeat(len(fractions))
        return self._table(values, [(name, self._take(x, rows)) for name, x in self._keys] + last)

    def _reduced_columns(self, name: str, options: dict[str, Any]) -> Named:
        if name == "size":
            return [(self.SIZE, self._make(self._segments.counts.copy(), None, None, "count"))]
        results, spent = [], []  # A column that gives the weights is no value, unless it is chosen.
        for option in "weights", "other":
            if (given := options.get(option)) is not None:
                spent += [given] if _is_name(given) and not self._is_chosen else []
                options = options | {option: self._find(option, given)[1]}
        for column, x in self._values:
            if column not in spent:
                with about("column", column):
                    results.append((column, self._reduced(x, name, **options)))
        return results

    def _reduced(self, x: Column, name: str, **options: Any) -> Column:
        if name == "size":
            return self._make(self._segments.counts.copy(), None, None, "count")
        options, kind = with_ddof(name, options, self.DDOF), self._kind(x)
        is_plain_nan = self.NAN_IS_NULL and kind == "f" and name not in ("first", "last")
        nulls = self._nulls(x) if not (is_plain_nan and isinstance(x.dtype, np.dtype)) else None
        for option in "weights", "other":
            if option in options:
                options[option], hidden = self._numbers(options[option])
                nulls = hidden if nulls is None else nulls if hidden is None else nulls | hidden
        ids = self._without(nulls)
        if name in ("first", "last"):
            return self._take(x, self._run_in_order(np.arange(len(x)), ids, name))
        if name == "count" and not is_plain_nan:
            return self._make(self._sizes(ids).copy(), None, x, name)
        if name == "most_frequent" or (kind == "O" and name in ("min", "max", "nunique")):
            codes = self._codes(x, name)
            if name == "nunique":
                return self._make(self._run(codes._ids, ids, name), None, x, name)
            ids = self._without(self._nulls(x))
            return self._decoded(x, codes, self._run_in_order(codes._ids, ids, name))
        values = self._numbers(x)[0]
        if values.dtype == np.float32 and name == "sum":
            options["dtype"] = np.float64
        if name == "quantile":
            options.setdefault("q", 0.5)
        return self._reduced_numbers(x, values, ids, name, options)

    def _reduced_numbers(
        self, x: Column, values: Array, ids: Any, name: str, options: dict[str, Any]
    ) -> Column:
        """NaN is skipped if it is a null, and by the extremes."""
        skips = self.NAN_IS_NULL or name in ("min", "max")
        lacks_values = REDUCERS[name].empty is None
        if lacks_values and name in ("min", "max") and values.dtype.kind in "biu":
            options["default_value"] = 0
        table = self._run(values, ids, name, skip_nan=skips, **options)
        is_null, ddof, weights = None, options.get("ddof", 0), options.get("weights")
        if lacks_values and (weights is not None or (ddof > 1 and skips)):
            weights = np.where(skips & (values != values), 0, 1 if weights is None else weights)
            totals = self._run(weights, ids, "sum", skip_nan=skips)
            is_null = totals <= ddof if ddof else totals == 0
        elif lacks_values and (ids is not self._segments or ddof):
            is_null = np.broadcast_to(self._sizes(ids) <= ddof, table.shape).T.ravel()
        return self._make(table.T.ravel(), is_null, x, name)

    def _run(self, values: Any, ids: Any, name: str, **options: Any) -> Any:
        count = self._segments.num_segments
        return segment_reduce(values, ids, count, reduce=name, mode="drop", **options)

    def _run_in_order(self, codes: Array, ids: Any, name: str) -> Any:
        """The code that each group picks, following `order_by`, or -1."""
        if self._order is not None:
            ids = ids._ids if isinstance(ids, Segments) else ids
            codes, ids = gather(codes, self._order), gather(ids, self._order)
        return self._run(codes, ids, name, default_value=-1)

    def _sizes(self, ids: Any) -> Array:
        return self._segments.counts if ids is self._segments else self._run(ids, ids, "count")  # type: ignore[no-any-return]

    def _without(self, nulls: Array | None) -> Any:
        """The groups, with those rows dropped."""
        return self._segments if nulls is None else self._segments._ids | -nulls.view(np.int8)

    def _numbers(self, x: Column) -> tuple[Array, Array | None]:
        """The values, which are arbitrary where they are null, and those places."""
        if self._kind(x) == "O":
            raise TypeError(
                f"the values are of {getattr(x, 'dtype', None) or x.type}, and not numbers or "
                "times. Cast them, or choose other columns with g[[names]]."
            )
        values, nulls = columns.read(OP, "data", x)
        return values, nulls if nulls is not None and nulls.any() else None

    def _codes(self, x: Column, name: str) -> Segments:
        """Integers that compare as the values do."""
        return Segments.from_keys(self._comparable(x), dropna=False)

    def _decoded(self, x: Column, codes: Segments, chosen: Array) -> Column:
        return self._take(x, gather(codes._firsts, chosen, mode="drop", default_value=-1))

    # Results for each row.

    def _along(self, name: str, **options: Any) -> Any:
        options, results = with_ddof(name, options, self.DDOF), []
        back = None if self._order is None else inverse(self._order)
        ids = self._segments._ids if back is None else gather(self._segments._ids, self._order)
        for column, x in self._values:
            if name in ("rolling", "mean") and column in self._order_names and not self._is_chosen:
                results.append((column, x))  # It labels the windows, as with pandas' `on=`.
                continue
            with about("column", column):
                x = x if self._order is None else self._take(x, self._order)
                x = self._along_column(x, ids, name, options)
                results.append((column, x if back is None else self._take(x, back)))
        return self._table(results, None)

    def _along_column(self, x: Column, ids: Array, name: str, options: dict[str, Any]) -> Column:
        def run(values: Any, ids: Any, name: str = name, **more: Any) -> Any:
            return along(name, values, ids, self._segments.num_segments, **more)

        kind, nulls = self._kind(x), self._nulls(x)
        if name in ("shift", "last"):
            if kind == "f" and self.NAN_IS_NULL and isinstance(x.dtype, np.dtype):
                return self._make(run(self._numbers(x)[0], ids, **options), None, x, name)
            rows = np.arange(len(x))
            rows = rows if nulls is None else np.ma.MaskedArray(rows, nulls)
            return self._take(x, run(rows, ids, default_value=-1, **options))
        kept = ids if nulls is None else ids | -nulls.view(np.int8)
        is_null = kept < 0 if nulls is not None or self._segments._drops else None
        if kind == "O" and name in ("min", "max"):
            codes = self._codes(x, name)
            return self._decoded(x, codes, run(codes._ids, kept, default_value=-1))
        values = (
            self._codes(x, name)._ids if kind == "O" and name == "rank" else self._numbers(x)[0]
        )
        has_nan = not self.NAN_IS_NULL and kind == "f" and bool(np.isnan(values[kept >= 0]).any())
        if name == "rank":  # Where NaN is a value, it is the greatest.
            ranks = run(self._codes(x, name)._ids if has_nan else values, kept, **options)
            return self._make(ranks, is_null, x, name)
        if name in ("sum", "min", "max"):
            more: dict[str, Any] = {"default_value": 0} if kind in "biu" else {}
            more |= {"dtype": np.float64} if name == "sum" and kind == "f" else {}
            return self._make(run(values, kept, skip_nan=name != "sum", **more), is_null, x, name)
        # In a window, or under a decay, a null keeps its place.
        reduce = options.get("reduce", "mean")
        masked = values if nulls is None else np.ma.MaskedArray(values, nulls)
        if self.NAN_IS_NULL and reduce == "count":  # For which the window's nulls are enough.
            counts = run(kept >= 0, ids, **options | {"reduce": "sum"}, default_value=-1)
            return self._make(np.where(counts < 0, np.nan, counts), None, None, name)
        if self.NAN_IS_NULL and kind in "biuf":
            return self._make(run(masked.astype(float), ids, **options), None, None, name)
        blank: dict[str, Any] = {"default_value": 0} if kind in "biu" or reduce == "count" else {}
        result = run(masked, ids, **options, **blank)
        counting: dict[str, Any] = {n: options[n] for n in ("window", "by") if n in options}
        counting |= {"reduce": "sum", "min_count": 0, "default_value": 0}
        if name == "rolling":
            least = max(
                options["min_count"], options.get("ddof", 0) + (reduce not in ("sum", "count"))
            )
            is_null = run(kept >= 0, ids, **counting) < least
        if has_nan and reduce != "count":
            marks = np.isnan(values) & (kept >= 0)
            seen = (
                run(marks, ids, **counting)
                if name == "rolling"
                else run(marks, ids, "sum", default_value=0)
            )
            result[seen > 0] = np.nan
        return self._make(result, is_null, x, reduce)


def _is_name(key: Any) -> bool:
    return isinstance(key, np.generic) or not (hasattr(key, "__array__") or isinstance(key, list))


def narrowed(values: Array, dtype: Any) -> Array:
    """Totals in their column's own dtype, if they all fit it."""
    with np.errstate(over="ignore"):
        narrow: Array = values.astype(dtype, copy=False)
    return narrow if narrow.dtype.kind == "f" or np.array_equal(narrow, values) else values


def with_distinct_names(columns: Named) -> Named:
    if len(set(names := [name for name, _ in columns])) < len(names):
        raise ValueError(f"{OP}: the result would repeat a name, in {names}.")
    return columns
