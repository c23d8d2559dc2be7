"""The table of reductions, and what each means for each dtype."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from . import dtypes
from .casting import always_fits
from .dtypes import Array, DType
from .errors import one_of
from .scalars import Frozen, cached, scalar

# A float32 total drifts as it grows. So in a mean, a sqrtn, a softmax or a logsumexp, a segment
# with more values than this is totalled in float64 and rounded once.
LONG_SEGMENT = 4096

_REAL = ("bool", "int", "float")
_NUMBERS = (*_REAL, "complex")
_ANY = (*_NUMBERS, "time", "string")


class Reducer(NamedTuple):
    """All that the ops and adapters know of a reduction. Backends hold its arithmetic."""

    name: str
    # Which ops offer it. Every op that reduces offers "scatter". A "statistic" has its own kernel,
    # and an "order" statistic is read off the sort within segments.
    family: Literal["scatter", "sparse", "bag", "statistic", "softmax", "order"]
    kinds: tuple[str, ...]  # The kinds of dtype that it takes.
    # The result's dtype is the data's, the data's unless that is integers, real as well, or int64.
    result: Literal["same", "inexact", "real", "int64"] = "same"
    empty: float | None = None  # What an empty segment holds by default. None is zero.
    moves: bool = False  # It keeps one of the values, bit for bit.
    nonlinear: bool = False  # Its gradient depends on the values.
    weighted: bool = False  # `segment_reduce` takes weights for it.
    times: str = ""  # Beside `kinds`, `segment_reduce` takes these: "m" timedelta, "M" datetime.

    def result_dtype(self, dtype: DType) -> DType:
        if self.result in ("same", "int64"):
            return dtype if self.result == "same" else dtypes.INT64
        if dtypes.kind(dtype) in ("bool", "int"):
            return dtypes.FLOAT64
        return dtypes.real(dtype) if self.result == "real" else dtype

    def check(self, op: str, argument: str, dtype: DType, by_segment: bool = False) -> None:
        if (kind := dtypes.kind(dtype)) in self.kinds or (by_segment and dtype.kind in self.times):
            return
        given = f"{argument} of dtype {dtypes.name(dtype)}"
        if self.family in ("statistic", "order"):
            raise TypeError(f'{op}: reduce is "{self.name}", which {given} cannot take.')
        allowed = tuple(
            name
            for name in names("scatter")
            if kind in REDUCERS[name].kinds or (by_segment and dtype.kind in REDUCERS[name].times)
        )
        raise TypeError(
            f'{op}: reduce is "{self.name}", but {given} can only take {one_of(allowed)}.'
        )


# In the order of `Reduce` in csrc/kernels/abi.h, which has no need of the order statistics.
REDUCERS = {
    reducer.name: reducer
    for reducer in (
        Reducer("sum", "scatter", _NUMBERS, weighted=True, times="m"),
        Reducer("mean", "scatter", _NUMBERS, "inexact", weighted=True),
        Reducer("prod", "scatter", _NUMBERS, empty=1, nonlinear=True),
        Reducer("min", "scatter", _REAL, nonlinear=True, times="mM"),
        Reducer("max", "scatter", _REAL, nonlinear=True, times="mM"),
        Reducer("first", "scatter", _ANY, moves=True),
        Reducer("last", "scatter", _ANY, moves=True),
        Reducer("raise", "sparse", _ANY, moves=True),  # "last", with no index twice.
        Reducer("sqrtn", "bag", _NUMBERS, "inexact"),
        Reducer("long sum", "softmax", ("float",)),  # A sum that heeds LONG_SEGMENT.
        Reducer("count", "statistic", _ANY, "int64"),
        Reducer("argmin", "statistic", _REAL, "int64", empty=-1, times="mM"),
        Reducer("argmax", "statistic", _REAL, "int64", empty=-1, times="mM"),
        Reducer("var", "statistic", _NUMBERS, "real", nonlinear=True, weighted=True),
        Reducer("std", "statistic", _NUMBERS, "real", nonlinear=True, weighted=True),
        Reducer("logsumexp", "statistic", _REAL, "real", empty=-np.inf, nonlinear=True),
        Reducer("median", "order", _REAL, "inexact", nonlinear=True),
        Reducer("quantile", "order", _REAL, "inexact", nonlinear=True),
        Reducer("nunique", "order", _ANY, "int64"),
        Reducer("most_frequent", "order", _ANY, moves=True, nonlinear=True),
    )
}


def names(*families: str) -> tuple[str, ...]:
    return tuple(name for name, reducer in REDUCERS.items() if reducer.family in families)


def unknown(name: str, where: str) -> NotImplementedError:
    """For the end of any choice among reductions, so that none is taken for another."""
    return NotImplementedError(f'{where} does not implement reduce="{name}".')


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
    order, beginning with `start`. The total is rounded once, to `result`. In a mean or a sqrtn,
    a cell with over `LONG_SEGMENT` values is weighted, totalled and divided in float64 instead.
    """

    name: str
    source: DType
    cast: DType
    accumulator: DType
    result: DType
    start: Array  # 0-d, of the accumulator's dtype.
    default: Array  # 0-d, of the result's dtype: the value of a cell that no update reaches.
    checks_cast: bool  # Some values of `source` do not fit `cast`, so the op looks at them first.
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
    empty = reducer.empty if default is None else default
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
        checks_cast=not always_fits(source, cast),
    )
