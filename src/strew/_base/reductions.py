"""The table of reductions, and what each means for each dtype.

To add one, give it a record at the end of `REDUCERS`, with a definition. `segment_reduce` then
offers it on every backend, with gradients, under a JAX trace and on Dask.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from . import dtypes
from .dtypes import Array, DType
from .errors import one_of
from .scalars import Frozen, cached, scalar

# Every float sum adds a cell's terms in input order, in runs of this many, and then adds the runs'
# totals in the same way, until one is left. Values that are dropped or skipped are not terms.
RUN_LENGTH = 128

_REAL = ("bool", "int", "float")
_NUMBERS = (*_REAL, "complex")
_ANY = (*_NUMBERS, "time", "string")


class Groups(Protocol):
    """The steps that a definition is made of, beside elementwise arithmetic.

    A definition takes arrays with a value for each entry, and gives a table with one for each
    segment. The steps leave out what is skipped or dropped, and apply any weights.
    """

    xp: Any  # The arrays' library, for `where`, `isfinite`, `sqrt`, `exp`, `log` and `clip`.
    ddof: float

    def sum(self, x: Any) -> Any: ...
    def count(self) -> Any: ...
    def min(self, x: Any) -> Any: ...
    def max(self, x: Any) -> Any: ...

    def mean(self, x: Any, ddof: float = 0) -> Any:
        """The sum over the count less `ddof`."""

    def origin(self, x: Any) -> Any:
        """One of each segment's values, with no gradient."""

    def spread(self, table: Any) -> Any:
        """Each entry gets its segment's result."""


def _deviations(groups: Groups, x: Any) -> Any:
    """Measured from a member first, so that a large mean swamps nothing."""
    x = x - groups.spread(groups.origin(x))
    return x - groups.spread(groups.mean(x))


def _root(groups: Groups, x: Any) -> Any:
    """The square root, with a gradient of 0 at 0."""
    where = groups.xp.where
    return where(x == 0, 0, groups.xp.sqrt(where(x == 0, 1, x)))


def _ratio(groups: Groups, x: Any, divisor: Any) -> Any:
    """NaN where the divisor is 0, or has overflowed."""
    where, is_lost = groups.xp.where, (divisor == 0) | (divisor == np.inf)
    return where(is_lost, np.nan, x / where(is_lost, 1, divisor))


def _var(groups: Groups, x: Any) -> Any:
    d = _deviations(groups, x)
    return groups.mean((d * d.conj()).real, groups.ddof)


def _logsumexp(groups: Groups, x: Any) -> Any:
    xp, top = groups.xp, groups.max(x)
    shift = xp.where(xp.isfinite(top), top, 0)
    return shift + xp.log(groups.sum(xp.exp(x - groups.spread(shift))))


def _skew(groups: Groups, x: Any) -> Any:
    d = _deviations(groups, x)
    variance = groups.mean(squares := d * d)
    return _ratio(groups, groups.mean(squares * d), variance * _root(groups, variance))


def _cov(groups: Groups, x: Any, y: Any) -> Any:
    return groups.mean(_deviations(groups, x) * _deviations(groups, y), groups.ddof)


def _corr(groups: Groups, x: Any, y: Any) -> Any:
    x, y = _deviations(groups, x), _deviations(groups, y)
    scale = _root(groups, groups.sum(x * x)) * _root(groups, groups.sum(y * y))
    return groups.xp.clip(_ratio(groups, groups.sum(x * y), scale), -1, 1)


class Reducer(NamedTuple):
    """All that the ops and adapters know of a reduction."""

    name: str
    # Which ops offer it, and what runs it. Every op that reduces offers "scatter". A "statistic"
    # has a kernel, an "order" statistic is read off the sort within segments, and a "defined" one
    # has only its definition.
    family: Literal["scatter", "sparse", "bag", "statistic", "order", "defined"]
    kinds: tuple[str, ...]  # The kinds of dtype that it takes.
    # The result's dtype is the data's, the data's unless that is integers, real as well, or fixed.
    result: Literal["same", "inexact", "real", "int64", "bool"] = "same"
    # What an empty segment holds. With None it has no value, for which the scatters give zero.
    empty: float | None = None
    totals: bool = False  # The segment ops widen bools and integers for it, as `np.sum` does.
    moves: bool = False  # It keeps one of the values, bit for bit.
    nonlinear: bool = False  # Its gradient depends on the values.
    weighted: bool = False  # `segment_reduce` takes weights for it.
    times: str = ""  # Beside `kinds`, `segment_reduce` takes these: "m" timedelta, "M" datetime.
    takes_ddof: bool = False
    paired: bool = False  # It is of `data` with `other`.
    # Called as define(groups, data[, other]). The values are 64-bit floats, unless the result is
    # bool. The group steps themselves, and the reductions that pick a value, have no definition.
    define: Callable[..., Any] | None = None

    def result_dtype(self, dtype: DType) -> DType:
        if self.result in ("same", "int64", "bool") or dtype.kind in "mM":
            return np.dtype(self.result) if self.result in ("int64", "bool") else dtype
        if dtypes.kind(dtype) in ("bool", "int"):
            return dtypes.FLOAT64
        return dtypes.real(dtype) if self.result == "real" else dtype

    def segment_dtype(self, dtype: DType, is_chosen: bool = False) -> DType:
        """The result's dtype in a segment op. `is_chosen` means that `dtype=` gave this one."""
        if self.totals and not is_chosen and dtype.kind in "biu":
            return np.dtype(np.uint64) if dtype.kind == "u" else dtypes.INT64
        return self.result_dtype(dtype)

    def check(self, op: str, argument: str, dtype: DType, by_segment: bool = False) -> None:
        if (kind := dtypes.kind(dtype)) in self.kinds or (by_segment and dtype.kind in self.times):
            return
        given = f"{argument} of dtype {dtypes.name(dtype)}"
        if self.family in ("statistic", "order", "defined"):
            raise TypeError(f'{op}: reduce is "{self.name}", which {given} cannot take.')
        allowed = tuple(
            name
            for name in names("scatter")
            if kind in REDUCERS[name].kinds or (by_segment and dtype.kind in REDUCERS[name].times)
        )
        raise TypeError(
            f'{op}: reduce is "{self.name}", but {given} can only take {one_of(allowed)}.'
        )


_MOMENT: dict[str, Any] = {"result": "real", "nonlinear": True}
_SPREAD: dict[str, Any] = {**_MOMENT, "weighted": True, "takes_ddof": True}
_PAIRED: dict[str, Any] = {**_MOMENT, "paired": True, "takes_ddof": True}

# Those up to "logsumexp" are in the order of `Reduce` in csrc/kernels/abi.h.
REDUCERS = {
    reducer.name: reducer
    for reducer in (
        Reducer("sum", "scatter", _NUMBERS, empty=0, totals=True, weighted=True, times="m"),
        Reducer(
            "mean",
            "scatter",
            _NUMBERS,
            "inexact",
            weighted=True,
            times="mM",
            define=lambda g, x: g.mean(x),
        ),
        Reducer("prod", "scatter", _NUMBERS, empty=1, totals=True, nonlinear=True),
        Reducer("min", "scatter", _REAL, nonlinear=True, times="mM"),
        Reducer("max", "scatter", _REAL, nonlinear=True, times="mM"),
        Reducer("first", "scatter", _ANY, moves=True),
        Reducer("last", "scatter", _ANY, moves=True),
        Reducer("raise", "sparse", _ANY, moves=True),  # "last", with no index twice.
        Reducer("sqrtn", "bag", _NUMBERS, "inexact"),
        Reducer("count", "statistic", _ANY, "int64", empty=0),
        Reducer("argmin", "statistic", _REAL, "int64", empty=-1, times="mM"),
        Reducer("argmax", "statistic", _REAL, "int64", empty=-1, times="mM"),
        Reducer("var", "statistic", _NUMBERS, **_SPREAD, define=_var),
        Reducer(
            "std",
            "statistic",
            _NUMBERS,
            **_SPREAD,
            times="m",
            define=lambda g, x: _root(g, _var(g, x)),
        ),
        Reducer("logsumexp", "statistic", _REAL, **_MOMENT, empty=-np.inf, define=_logsumexp),
        Reducer("median", "order", _REAL, "inexact", nonlinear=True, times="mM"),
        Reducer("quantile", "order", _REAL, "inexact", nonlinear=True, times="mM"),
        Reducer("nunique", "order", _ANY, "int64", empty=0),
        Reducer("most_frequent", "order", _ANY, moves=True, nonlinear=True),
        Reducer("any", "defined", _NUMBERS, "bool", empty=0, define=lambda g, x: g.sum(x != 0) > 0),
        Reducer("all", "defined", _NUMBERS, "bool", empty=1, define=lambda g, x: g.sum(x == 0) < 1),
        Reducer("skew", "defined", _REAL, **_MOMENT, define=_skew),
        Reducer("cov", "defined", _REAL, **_PAIRED, define=_cov),
        Reducer("corr", "defined", _REAL, **_PAIRED, define=_corr),
    )
}


# These compare the values.
ORDERING = ("min", "max", "argmin", "argmax", "median", "quantile")


def names(*families: str) -> tuple[str, ...]:
    return tuple(name for name, reducer in REDUCERS.items() if reducer.family in families)


def unknown(name: str, where: str) -> NotImplementedError:
    """For the end of any choice among reductions, so that none is taken for another."""
    return NotImplementedError(f'{where} does not implement reduce="{name}".')


def can_overflow(reduce: str, dtype: DType) -> bool:
    return reduce in ("sum", "prod") and dtype.kind in "ium"


def identity(reduce: str, dtype: DType) -> Array:
    """The value that a total starts from."""
    if reduce not in ("min", "max"):
        return np.array(reduce == "prod", dtype)
    low, high = (
        (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if dtype.kind in "iu"
        else ((False, True) if dtype.kind == "b" else (-np.inf, np.inf))
    )
    return np.array(high if reduce == "min" else low, dtype)


@dataclass(slots=True, eq=False, kw_only=True)
class Reduction:
    """How the updates to one cell become its value.

    Each update goes from `source` to `cast` to `accumulator`, and is combined there in input
    order, beginning with `start`. A float sum goes in runs of `RUN_LENGTH`. The total is rounded
    once, to `result`. An integer total whose true value does not fit is `Problem.OVERFLOW`.
    """

    name: str
    source: DType
    cast: DType
    accumulator: DType
    result: DType
    start: Array  # 0-d, of the accumulator's dtype.
    default: Array  # 0-d, of the result's dtype: the value of a cell that no update reaches.
    memo: tuple[int, ...] = ()  # The compiled backends keep their form of all this here.


@cached
def plan_reduction(
    op: str,
    argument: str,
    source: DType,
    reduce: str,
    dtype: DType | None = None,
    default: Frozen | None = None,
    weighted: bool = False,
) -> Reduction:
    """Settle the dtypes and constants of a reduction of the values in `argument`."""
    reducer, source = REDUCERS[reduce], dtypes.value_dtype(op, argument, source)
    # The op has cast any strings, to a dtype that is wide enough for the longest.
    cast = source if dtype is None or dtypes.is_string(source) else dtype
    reducer.check(op, argument, cast)
    empty = (reducer.empty or None) if default is None else default
    fill = scalar(op, "default_value", empty, reducer.result_dtype(cast))
    result = fill.dtype  # It is wider than the data's, for a default longer than the strings.
    widens = dtypes.is_half(result) and (weighted or not reducer.moves)
    accumulator = dtypes.FLOAT32 if widens else result
    return Reduction(
        name=reduce,
        source=source,
        cast=cast,
        accumulator=accumulator,
        result=result,
        start=fill if reducer.moves and not widens else identity(reduce, accumulator),
        default=fill,
    )
