"""The methods of a group-by, and what its kinds share."""

from __future__ import annotations

import copy
import datetime
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import columns
from .._arguments.options import as_int
from .._base.dtypes import Array
from .._base.errors import one_of
from .._base.reductions import REDUCERS
from .._declare import OPS
from .._ops.rank import segment_rank
from .._ops.rolling import segment_rolling
from .._ops.scan import segment_scan
from .._ops.segments import Segments
from .._ops.shift import segment_shift
from .._ops.sort import segment_argsort

OP = "groupby"
Data = TypeVar("Data")
Keys: TypeAlias = Hashable | ArrayLike | Sequence[Hashable | ArrayLike] | Mapping[Hashable, object]


class GroupBy(Generic[Data]):
    """The groups that `groupby` has found. They are kept, for any number of results.

    `g[name]` and `g[[names]]` choose columns or variables. The reductions give a result for each
    group. `transform` and the methods after it give one for each entry, and keep the entries where
    they are.
    """

    __module__ = "strew"

    _data: Any
    _key_names: list[Hashable]
    _segments: Segments
    _order: Array | None = None  # The entries' flat positions, in the order of `order_by`.
    _order_keys: list[Any]

    @property
    def segments(self) -> Segments:
        """The groups, in the order of the results, for use in the segment ops."""
        return self._segments

    def __getitem__(self, names: Hashable | list[Hashable]) -> GroupBy[Any]:
        chosen = copy.copy(self)
        chosen._select(list(names) if getattr(names, "ndim", 0) else names)  # type: ignore[arg-type]
        return chosen

    def __getattr__(self, name: str) -> GroupBy[Any]:
        if not name.startswith("_") and name in self._names():
            return self[name]
        raise AttributeError(f"{OP}: there is no method, column or variable {name!r}.")

    def __len__(self) -> int:
        return self._segments.num_segments

    __iter__: Any = None  # Or Python would count through `__getitem__`.

    def __repr__(self) -> str:
        keys, count = ", ".join(map(repr, self._key_names)), self._segments.num_segments
        return f"<strew.GroupBy of a {type(self._data).__name__} by {keys}: {count} groups>"

    def sum(self, weights: Keys | None = None) -> Data:
        """Each group's sum. `weights` is a name or an array, which broadcasts to a cube."""
        return self._reduce("sum", weights=weights)

    def mean(self, weights: Keys | None = None) -> Data:
        """Each group's mean. `weights` is a name or an array, which broadcasts to a cube."""
        return self._reduce("mean", weights=weights)

    def var(self, weights: Keys | None = None, *, ddof: float | None = None) -> Data:
        """Each group's variance. By default `ddof` is 1 in pandas and Polars, and else 0.

        Weights count as repeats: the divisor is their sum less `ddof`. For shares, pass `ddof=0`.
        """
        return self._reduce("var", weights=weights, ddof=ddof)

    def std(self, weights: Keys | None = None, *, ddof: float | None = None) -> Data:
        """Each group's standard deviation. The arguments are those of `var`."""
        return self._reduce("std", weights=weights, ddof=ddof)

    def prod(self) -> Data:
        """Each group's product."""
        return self._reduce("prod")

    def min(self) -> Data:
        """Each group's least value."""
        return self._reduce("min")

    def max(self) -> Data:
        """Each group's greatest value."""
        return self._reduce("max")

    def first(self) -> Data:
        """Each group's first value. Only Polars does not skip a missing one."""
        return self._reduce("first")

    def last(self) -> Data:
        """Each group's last value. Only Polars does not skip a missing one."""
        return self._reduce("last")

    def count(self) -> Data:
        """The number of each group's values that are not missing."""
        return self._reduce("count")

    def median(self) -> Data:
        """Each group's median."""
        return self._reduce("median")

    def nunique(self) -> Data:
        """The number of each group's distinct values. Only Polars counts a null."""
        return self._reduce("nunique")

    def most_frequent(self) -> Data:
        """Each group's most frequent value. Of a tie, the first to appear wins."""
        return self._reduce("most_frequent")

    def any(self) -> Data:
        """Whether some value of each group is other than zero."""
        return self._reduce("any")

    def all(self) -> Data:
        """Whether every value of each group is other than zero."""
        return self._reduce("all")

    def skew(self) -> Data:
        """Each group's skewness. Only pandas corrects it for bias."""
        return self._reduce("skew")

    def logsumexp(self) -> Data:
        """The logarithm of each group's sum of exponentials."""
        return self._reduce("logsumexp")

    def quantile(self, q: float | Sequence[float] = 0.5) -> Data:
        """Each group's quantile, interpolated linearly. A list adds a key or a dimension."""
        return self._reduce("quantile", q=q)

    def cov(self, other: Keys, *, ddof: float | None = None) -> Data:
        """Each group's covariance with `other`, a name or an array. `ddof` is as for `var`."""
        return self._reduce("cov", other=other, ddof=ddof)

    def corr(self, other: Keys) -> Data:
        """Each group's correlation with `other`, a name or an array."""
        return self._reduce("corr", other=other)

    def size(self) -> Data:
        """The number of each group's entries, missing values included."""
        return self._reduce("size")

    def agg(self, **named: tuple[Hashable, str]) -> Data:
        """A table with a column for each `name=(column, reduction)`."""
        raise TypeError(f"{OP}: agg is for tables. Reduce each variable, as in g[name].mean().")

    def transform(self, reduction: str, **options: object) -> Data:
        """Each entry gets its group's result. The options are those of that reduction's method."""
        if np.ndim(options.get("q", 0.5)):  # type: ignore[arg-type]
            raise ValueError(f"{OP}: transform takes one quantile at a time.")
        spreading = copy.copy(self)
        vars(spreading)["_reduce"] = self._transform
        result: Data = getattr(spreading, known(reduction))(**options)
        return result

    def cumsum(self) -> Data:
        """The running sum. At a missing value a table has none, and xarray the sum so far."""
        return self._along("sum")

    def cummin(self) -> Data:
        """The least value so far. Missing values are as in `cumsum`."""
        return self._along("min")

    def cummax(self) -> Data:
        """The greatest value so far. Missing values are as in `cumsum`."""
        return self._along("max")

    def ffill(self) -> Data:
        """Fill each missing value with the last one before it in its group."""
        return self._along("last")

    def shift(self, periods: int = 1) -> Data:
        """The value that many entries earlier in the group, or later if negative."""
        return self._along("shift", periods=periods)

    def rank(self, *, ties: str = "average", descending: bool = False) -> Data:
        """Each value's rank in its group, as in `segment_rank`."""
        return self._along("rank", ties=ties, descending=descending)

    def rolling(
        self,
        window: int | datetime.timedelta | np.timedelta64,
        reduction: str = "mean",
        *,
        min_count: int | None = None,
        ddof: float | None = None,
    ) -> Data:
        """Reduce each entry with those before it, as in `segment_rolling`.

        `window` is a number of entries, all of which must by default have a value. Or it is a span
        of the times in `order_by`, and one value is enough.
        """
        if isinstance(window, str):
            raise TypeError(f"{OP}: window is {window!r}. Pass a duration, such as a timedelta.")
        is_span = isinstance(window, datetime.timedelta | np.timedelta64)
        if is_span and (self._order is None or len(self._order_keys) > 1):
            raise ValueError(f"{OP}: a window of {window} needs one column of times as order_by.")
        least = (
            min_count if min_count is not None else 1 if is_span else as_int(OP, "window", window)
        )
        least = max(least, int(ddof) + 1) if ddof else least
        options = {"window": window, "reduce": reduction, "min_count": least, "ddof": ddof}
        return self._along("rolling", **options, **({"by": self._times()} if is_span else {}))

    def ewm(self, alpha: float) -> Data:
        """The mean so far, in which each earlier entry weighs `1 - alpha` times the next."""
        if not 0 < alpha <= 1:
            raise ValueError(f"{OP}: alpha is {alpha}, but must be above 0 and at most 1.")
        return self._along("mean", decay=1 - alpha)

    def _names(self) -> list[Hashable]:
        raise NotImplementedError

    def _select(self, names: Any) -> None:
        raise NotImplementedError

    def _reduce(self, name: str, **options: Any) -> Data:
        raise NotImplementedError

    def _transform(self, name: str, **options: Any) -> Data:
        raise NotImplementedError

    def _along(self, name: str, **options: Any) -> Data:
        """`name` is "shift", "rank", "rolling", or else that of a scan."""
        raise NotImplementedError

    def _sort_by(self, keys: list[Any]) -> None:
        self._order_keys = keys
        if len(keys) > 1:
            self._order = Segments.from_keys(*keys, dropna=False).order
        else:
            self._order = segment_argsort(keys[0], np.zeros(len(keys[0]), np.int32), 1).values

    def _times(self) -> Any:
        times, nulls = columns.read(OP, "order_by", self._order_keys[0])
        if (is_missing := (times != times) | (nulls is not None and nulls)).any():
            raise ValueError(
                f"{OP}: order_by[{is_missing.argmax()}] is missing, so it is in no span."
            )
        return times[self._order]


def known(reduction: str) -> str:
    offered = (*(name for name in REDUCERS if hasattr(GroupBy, name)), "size")
    if reduction not in offered:
        raise ValueError(f"{OP}: the reduction is {reduction!r}, but must be {one_of(offered)}.")
    return reduction


def with_ddof(name: str, options: dict[str, Any], usual: int) -> dict[str, Any]:
    """The options that were given, and the library's `ddof` where it has a say."""
    given = {option: x for option, x in options.items() if x is not None}
    reducer = REDUCERS.get(options.get("reduce", name))
    return {"ddof": usual} | given if reducer and reducer.takes_ddof else given


def along(name: str, values: Any, ids: Any, count: int, **options: Any) -> Any:
    """The segment op that `GroupBy._along` means by that name. Missing values are skipped."""
    if name == "shift":
        return segment_shift(values, ids, count, mode="drop", **options)
    if name == "rank":
        return segment_rank(values, ids, count, mode="drop", **options)
    options = {"mode": "drop", "skip_nan": True} | options
    if name == "rolling":
        return segment_rolling(values, ids, count, **options)
    return segment_scan(values, ids, count, reduce=name, **options)


def inverse(order: Array) -> Array:
    places: Array = OPS["scatter_nd"].function(order, np.arange(len(order)), len(order))
    return places


def listed(keys: Any) -> list[Any]:
    if isinstance(keys, list) and not keys:
        raise ValueError(f"{OP}: the list of keys is empty.")
    return keys if isinstance(keys, list) else [keys]


def unknown(name: Any, what: str, names: Any) -> KeyError:
    return KeyError(f"{OP}: there is no {what} {name!r} among {', '.join(map(repr, names))}.")


@contextmanager
def about(what: str, name: Hashable) -> Iterator[None]:
    """Have an op's error name the column or the variable."""
    try:
        yield
    except (OverflowError, TypeError, ValueError) as error:
        fact = str(error).removeprefix(f"{OP}: ").replace("Pass dtype=", "Cast it to ")
        error.args = (f"{OP}: in the {what} {name!r}, {fact}",)
        raise
