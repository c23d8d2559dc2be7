"""`segment_reduce`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments.roles import (
    CastValues,
    Flag,
    Int,
    Mode,
    OptionalDType,
    OptionalSize,
    Real,
    Scalar,
    SegmentReduce,
)
from .._base import dtypes
from .._base.dtypes import FLOAT64, INT64, DType
from .._base.plans import Plan, ScatterPlan, StatisticPlan
from .._base.reductions import REDUCERS, plan_reduction
from .._declare import primitive
from .._engine.runner import Runner
from .counts import ONE
from .segments import SegmentIds, grouping, ids_and_count, index_segments, split_data
from .sparse_segment import plan_bags


@primitive("SegmentStatistic", out=True)
def segment_reduce(
    call: Runner,
    data: CastValues,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    reduce: SegmentReduce = "sum",
    axis: Int = 0,
    default_value: Scalar = None,
    skip_nan: Flag = False,
    ddof: Real = 0,
    mode: Mode = "raise",
    dtype: OptionalDType = None,
) -> Any:
    """Reduce the slices of `data` that share a segment id, in input order.

    Args:
        data: The values.
        segment_ids: Integers in any order, or a `Segments`. Their shape matches `data`'s from
            `axis` on, and those axes become one of size `num_segments`.
        num_segments: By default the largest id plus one.
        reduce: One of `scatter_nd`'s, or "count", "argmin", "argmax", "var", "std" or
            "logsumexp". Counts and positions are int64. A position is that of the first tie or
            NaN, counted along the flattened ids. The last three give float64 for integers.
        axis: The first axis of `data` that the ids cover.
        default_value: The value of an empty segment. None is zero, but one for "prod", -1 for
            positions and -inf for "logsumexp".
        skip_nan: Leave out NaN, NaT and the nulls among strings, as if they had been dropped.
        ddof: "var" and "std" divide by the count minus this, as in NumPy.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        dtype: Cast the data to this before reducing.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.segment_reduce([1.0, 2.0, 6.0], [2, 0, 2], reduce="mean")
    array([2. , 0. , 3.5])
    >>> strew.segment_reduce([4, 7, 7], [0, 0, 0], 2, reduce="argmax")
    array([ 1, -1])
    """
    op, data = call.op, call.cast_unless_numbers("data", data, dtype)
    ids, segments = ids_and_count(call, segment_ids, num_segments)
    outer, piece = split_data(op, data.shape, ids.shape, axis)
    reduction = plan_reduction(op, "data", data.dtype, reduce, dtype, default_value)
    shape, width, cast = (*outer, segments, *piece), prod(piece), reduction.cast
    fields: dict[str, Any] = {"op": op, "shape": shape, "dtype": reduction.result, "width": width}
    fields["indexing"] = index_segments(ids, segments, mode, prod(outer))
    skip_nan = skip_nan and dtypes.can_be_missing(cast)

    plan: Plan
    inputs: tuple[Any, ...] = ids, data
    if reduce == "count" and not skip_nan:
        ones = plan_reduction(op, "data", INT64, "sum", None, default_value)
        plan, inputs = (
            ScatterPlan(kernel="ScatterNd", **fields, scalar=True, reduction=ones),
            (ids, ONE),
        )
    elif skip_nan or REDUCERS[reduce].family == "statistic":
        plan = StatisticPlan(
            kernel="SegmentStatistic",
            **fields,
            name=reduce,
            source=reduction.source,
            cast=cast,
            compute=_compute_dtype(reduce, cast),
            default=reduction.default,
            skip_nan=skip_nan,
            ddof=ddof,
        )
    elif (groups := grouping(segment_ids, width * data.dtype.itemsize)) and prod(outer) == 1:
        inputs = groups[0], data, groups[1]
        plan = plan_bags(op, (prod(ids.shape), width), groups[1], groups[0], segments, reduction)
        plan.shape = shape
    else:
        plan = ScatterPlan(kernel="ScatterNd", **fields, reduction=reduction)
    call.check_cast("data", data, cast)
    return call.finish(plan, *inputs)


def _compute_dtype(reduce: str, dtype: DType) -> DType:
    if reduce in ("var", "std"):
        return dtypes.widest(dtype)
    if dtypes.kind(dtype) not in ("bool", "int"):
        return dtypes.FLOAT32 if dtypes.is_half(dtype) else dtype
    if REDUCERS[reduce].result != "int64":
        return FLOAT64
    return dtype if dtype == np.uint64 else INT64
