"""Running a reduction's definition, whose group steps are strew's own ops.

So a definition runs on any backend, and on the arrays of any framework, which then differentiates
or traces it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._arguments import libraries
from .._base import dtypes
from .._base.arithmetic import Arithmetic
from .._base.dtypes import FLOAT64, INT64, DType
from .._base.no_value import advice
from .._base.plans import Plan
from .._base.reductions import REDUCERS
from .._base.statistics import Statistic
from .._declare import OPS

_NAT = -(2**63)
_LARGEST = 2.0**63 - 1024  # Of the float64 values that int64 holds.


def arithmetic_for(*arrays: Any) -> Arithmetic:
    names = [name for name in map(libraries.framework_of, arrays) if name]
    arithmetic: Arithmetic = libraries.adapter(names[0]).ARITHMETIC if names else Arithmetic()
    return arithmetic


@dataclass
class SegmentSteps:
    """The `Groups` of `_base/reductions.py`, for one call of `segment_reduce`."""

    arithmetic: Arithmetic
    ids: Any
    num_segments: Any
    options: dict[str, Any]  # `axis`, `mode` and `backend`.
    ddof: float = 0
    weights: Any = None  # These two broadcast to the data.
    kept: Any = None
    _like: Any = field(init=False, default=None)
    _sizes: Any = field(init=False, default=None)

    def __post_init__(self) -> None:
        self.xp = self.arithmetic.xp

    def run(self, name: str, arrays: list[Any], skip_nan: bool, dtype: DType | None) -> Any:
        """A reduction's table, worked out in `dtype`. It is arbitrary where `count` is 0."""
        xp, cast, define = self.xp, self.arithmetic.astype, REDUCERS[name].define
        assert define is not None
        arrays = arrays if dtype is None else [cast(x, dtype) for x in arrays]
        if self.weights is not None:
            self.weights = cast(self.weights, FLOAT64)
        for x in [*arrays, self.weights] if skip_nan else []:
            if x is not None:
                self.kept = ~xp.isnan(x) if self.kept is None else self.kept & ~xp.isnan(x)
        # What does not count must not reach the arithmetic, where it could spoil a gradient.
        arrays = [self._only_kept(x, xp.zeros_like(x)) for x in arrays]
        if self.weights is not None:
            self.weights = self._only_kept(self.weights, 0)
            arrays = [xp.where((self.weights != 0) | xp.isfinite(x), x, 0) for x in arrays]
        self._like = arrays[0]
        return define(self, *arrays)

    def reduce(self, x: Any, reduce: str, **more: Any) -> Any:
        function = OPS["segment_reduce"].function
        return function(x, self.ids, self.num_segments, reduce=reduce, **self.options, **more)

    def _only_kept(self, x: Any, otherwise: Any) -> Any:
        return x if self.kept is None else self.xp.where(self.kept, x, otherwise)

    def sum(self, x: Any) -> Any:
        x = x if self.kept is None else self._only_kept(x, self.xp.zeros_like(x))
        return self.reduce(x if self.weights is None else x * self.weights, "sum")

    def count(self) -> Any:
        if self._sizes is None and self.kept is None and self.weights is None:
            self._sizes = self.reduce(self.arithmetic.constant(self._like), "count")
        elif self._sizes is None:
            self._sizes = self.sum(self.xp.ones_like(self._like, dtype=bool))
        return self._sizes

    def mean(self, x: Any, ddof: float = 0) -> Any:
        sizes, where = self.arithmetic.astype(self.count(), FLOAT64), self.xp.where
        if not ddof:
            return self.sum(x) / where(sizes == 0, 1, sizes)
        # NaN is put in afterwards, to keep it from the gradient.
        is_short = (sizes <= ddof) & (sizes != 0)
        return where(
            is_short, np.nan, self.sum(x) / where(is_short | (sizes == 0), 1, sizes - ddof)
        )

    def min(self, x: Any) -> Any:
        return -self.max(-x)

    def max(self, x: Any) -> Any:
        return self.reduce(self._only_kept(x, -np.inf), "max", default_value=-np.inf)

    def origin(self, x: Any) -> Any:
        x = self._only_kept(self.arithmetic.constant(x), np.nan)
        x = x if self.weights is None else self.xp.where(self.weights != 0, x, np.nan)
        skips = self.kept is not None or self.weights is not None
        return self.reduce(x, "first", default_value=0, skip_nan=skips)

    def spread(self, table: Any) -> Any:
        return OPS["gather"].function(table, self.ids, default_value=0, **self.options)


def require_values(plan: Plan, arithmetic: Arithmetic, is_blank: Any) -> None:
    """Raise if any place of a result has no value, and its dtype cannot show that."""
    fact = f"has no value, and {advice(plan.dtype)}"
    if not arithmetic.refuse_any(is_blank, plan.op, "result", plan.shape, fact):
        raise ValueError(
            f"{plan.op}: a JAX trace cannot check that each place of the result has a value, and "
            f"{advice(plan.dtype)}"
        )


def is_composed(statistic: Statistic) -> bool:
    """Whether other ops give it, since no kernel does."""
    reducer = REDUCERS[statistic.name]
    averages_times = statistic.cast.kind in "mM" and reducer.result in ("inexact", "real")
    return averages_times or reducer.family == "defined"


def composed(
    statistic: Statistic,
    options: dict[str, Any],
    backend: str | None,
    *,
    ids: Any,
    data: Any,
    other: Any,
    weights: Any,
    mask: Any,
    other_mask: Any,
    default: Any,
) -> Any:
    """The result of `segment_reduce` for one such statistic. The options are the op's."""
    arithmetic, reducer = (
        arithmetic_for(data, ids, other, weights, default),
        REDUCERS[statistic.name],
    )
    where = {"axis": options["axis"], "mode": options["mode"], "backend": backend}
    steps = SegmentSteps(arithmetic, ids, options["num_segments"], where, options["ddof"])
    for hidden in mask, other_mask:
        if hidden is not None:
            steps.kept = ~hidden if steps.kept is None else steps.kept & ~hidden
    if statistic.cast.kind in "mM":
        is_listed = isinstance(options["q"], tuple) and reducer.name == "quantile"
        found = [
            _of_times(statistic, steps, data, options["skip_nan"], q)
            for q in (options["q"] if is_listed else [options["q"]])
        ]
        tables = [np.where(counts == 0, default, table) for table, counts in found]
        return np.stack(tables) if is_listed else tables[0]
    if weights is not None:
        steps.weights = weights[(..., *[None] * options["unweighted_axes"])]
    arrays = [data] if other is None else [data, other]
    if options["dtype"] is not None:
        arrays = [arithmetic.astype(x, statistic.cast) for x in arrays]
    dtype = None if reducer.result == "bool" else dtypes.widest(statistic.cast)
    table = steps.run(reducer.name, arrays, options["skip_nan"], dtype)
    table = arithmetic.astype(table, statistic.dtype)
    if reducer.empty is not None and options["default_value"] is None:
        return table
    return arithmetic.xp.where(steps.count() == 0, default, table)


def _of_times(
    statistic: Statistic, steps: SegmentSteps, times: Any, skip_nan: bool, q: float | None
) -> tuple[Any, Any]:
    """An average or a spread of times, to the nearest unit, and each segment's count.

    A float64 cannot hold a time, so a rough result is corrected by that of the distances from it.
    """
    name, ticks = statistic.name, times.astype(INT64)
    known = ticks != _NAT if steps.kept is None else (ticks != _NAT) & steps.kept

    def reduce(x: Any, name: str, **more: Any) -> Any:
        more |= {"q": q} if name == "quantile" else {}
        return steps.reduce(np.where(known, x, np.nan), name, skip_nan=skip_nan, **more)

    def whole(table: Any) -> Any:
        return np.rint(np.where(np.isnan(table), 0, table).clip(-_LARGEST, _LARGEST)).astype(INT64)

    rough = whole(reduce(floats := ticks.astype(FLOAT64), "mean" if name == "std" else name))
    origins = steps.spread(rough)
    coarse = floats - origins  # The exact distance can overflow.
    distances = np.where(abs(coarse) < 2.0**62, ticks - origins, coarse)
    rest = reduce(distances, name, ddof=steps.ddof)
    result = whole(rest) if name == "std" else rough + whole(rest)
    return np.where(np.isfinite(rest), result, _NAT).astype(statistic.dtype), reduce(
        floats, "count"
    )
