"""The dtypes of a statistic by segment, and the rules for its weights."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import dtypes
from .dtypes import FLOAT64, INT64, Array, DType, Shape
from .errors import one_of
from .reductions import REDUCERS
from .scalars import Frozen, cached, scalar


class Statistic(NamedTuple):
    """The fields of a `StatisticPlan` that do not depend on shapes."""

    name: str
    source: DType
    cast: DType
    compute: DType
    dtype: DType
    default: Array


@cached
def plan_statistic(
    op: str,
    source: DType,
    reduce: str,
    dtype: DType | None = None,
    default: Frozen | None = None,
    weights: DType | None = None,
) -> Statistic:
    reducer, source = REDUCERS[reduce], dtypes.value_dtype(op, "data", source)
    # The op has cast any strings, to a dtype that is wide enough for the longest.
    cast = source if dtype is None or dtypes.is_string(source) else dtype
    reducer.check(op, "data", cast, by_segment=True)
    values = cast if weights is None else _weighted_dtype(op, reduce, cast, weights)
    empty = reducer.empty if default is None else default
    fill = scalar(op, "default_value", empty, reducer.result_dtype(values))
    return Statistic(reduce, source, cast, compute_dtype(reduce, values), fill.dtype, fill)


def compute_dtype(reduce: str, dtype: DType) -> DType:
    if reduce in ("var", "std"):
        return dtypes.widest(dtype)
    if dtypes.kind(dtype) not in ("bool", "int"):
        return dtypes.FLOAT32 if dtypes.is_half(dtype) else dtype
    if REDUCERS[reduce].result in ("inexact", "real"):
        return FLOAT64
    return dtype if dtype == np.uint64 else INT64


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
