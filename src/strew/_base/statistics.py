"""The dtypes of a statistic by segment, and the rules for its weights."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import dtypes
from .dtypes import FLOAT64, INT64, Array, DType, Shape
from .errors import one_of
from .no_value import no_value
from .reductions import REDUCERS, Reduction, identity
from .scalars import Frozen, cached, scalar


class Statistic(NamedTuple):
    """One reduction of `segment_reduce`, whose values go from `source` to `cast` to `compute`."""

    name: str
    source: DType
    cast: DType
    compute: DType
    dtype: DType
    default: Array
    needs_values: bool = False  # `default` is a placeholder, which the result must not hold.
    scatter: Reduction | None = None  # Where nothing is skipped, this scatter gives it too.


@cached
def plan_statistic(
    op: str,
    source: DType,
    reduce: str,
    dtype: DType | None = None,
    default: Frozen | None = None,
    weights: DType | None = None,
    other: DType | None = None,
) -> Statistic:
    reducer, source = REDUCERS[reduce], dtypes.value_dtype(op, "data", source)
    # The op has cast any strings, to a dtype that is wide enough for the longest.
    cast = source if dtype is None or dtypes.is_string(source) else dtype
    reducer.check(op, "data", cast, by_segment=True)
    values = cast if weights is None else _weighted_dtype(op, reduce, cast, weights)
    if other is not None and reducer.paired:
        reducer.check(op, "other", other := dtypes.value_dtype(op, "other", other))
        values = values if dtype is not None else _common_float(values, other)
    result, needs_values = reducer.segment_dtype(values, dtype is not None), False
    if reducer.empty is None:
        fill, needs_values = no_value(op, default, result, reduce)
    else:
        fill = scalar(op, "default_value", default or reducer.empty or None, result)
    compute = compute_dtype(reduce, values)
    statistic = Statistic(reduce, source, cast, compute, fill.dtype, fill, needs_values)
    if reducer.family == "scatter" and weights is None and (reducer.moves or cast.kind not in "mM"):
        return statistic._replace(scatter=_as_scatter(statistic))
    return statistic


def _as_scatter(s: Statistic) -> Reduction:
    moves = REDUCERS[s.name].moves
    accumulator = s.dtype if moves or s.dtype.kind in "biu" else s.compute
    return Reduction(
        name=s.name,
        source=s.source,
        cast=s.cast,
        accumulator=accumulator,
        result=s.dtype,
        start=s.default if moves else identity(s.name, accumulator),
        default=s.default,
    )


def _common_float(a: DType, b: DType) -> DType:
    if dtypes.kind(a) != "float" or dtypes.kind(b) != "float" or FLOAT64 in (a, b):
        return FLOAT64
    return a if a == b else dtypes.FLOAT32


def compute_dtype(reduce: str, dtype: DType) -> DType:
    if reduce in ("mean", "var", "std") and dtypes.kind(dtype) != "time":
        return dtypes.widest(dtype)
    if dtypes.kind(dtype) not in ("bool", "int"):
        return dtypes.FLOAT32 if dtypes.is_half(dtype) else dtype
    if REDUCERS[reduce].result in ("inexact", "real"):
        return FLOAT64
    is_wide = dtype == np.uint64 or (dtype.kind == "u" and REDUCERS[reduce].totals)
    return np.dtype(np.uint64) if is_wide else INT64


def _weighted_dtype(op: str, reduce: str, data: DType, weights: DType) -> DType:
    if not REDUCERS[reduce].weighted:
        allowed = tuple(name for name, reducer in REDUCERS.items() if reducer.weighted)
        raise ValueError(f'{op}: reduce is "{reduce}", but weights go only with {one_of(allowed)}.')
    if dtypes.kind(weights) not in ("bool", "int", "float"):
        raise TypeError(f"{op}: weights must be real, but the dtype is {dtypes.name(weights)}.")
    if dtypes.kind(data) == "time":
        raise TypeError(f"{op}: data of dtype {dtypes.name(data)} cannot be weighted.")
    if dtypes.kind(data) not in ("bool", "int"):
        return data
    return FLOAT64 if dtypes.kind(weights) == "float" else np.promote_types(data, weights)


def weights_layout(op: str, weights: Any, ids: Shape, data: Shape) -> str | None:
    """`StatisticsPlan.weights`."""
    if weights is None:
        return None
    if weights.shape != ids and weights.shape != data:
        raise ValueError(
            f"{op}: weights has shape {weights.shape}, but must have that of segment_ids, {ids}, "
            f"or that of data, {data}."
        )
    return "entry" if weights.shape == ids else "value"
