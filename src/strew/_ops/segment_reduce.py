"""`segment_reduce`."""

from __future__ import annotations

import numbers
from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import DType, Shape
from .._base.plans import ScatterPlan, StatisticPlan
from .._engine.dispatch import Call, run
from .arrays import as_dtype, as_values, check_values
from .entry import public
from .options import as_axis, as_int, cached, check_choice, freeze, result_bytes, scalar
from .reductions import REDUCTIONS, plan_reduction
from .segments import as_segment_ids, grouping, index_segments, split_data
from .sparse_segment import plan_listed

STATISTICS = ("count", "argmin", "argmax", "var", "std", "logsumexp")
_ONE = np.ones((), np.int64)


@public
def segment_reduce(
    data: Any,
    segment_ids: Any,
    num_segments: Any = None,
    *,
    reduce: str = "sum",
    axis: int = 0,
    default_value: Any = None,
    skip_nan: bool = False,
    ddof: float = 0,
    mode: str = "raise",
    dtype: Any = None,
    out: Any = None,
    backend: str | None = None,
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
    op = "segment_reduce"
    data = as_values(op, "data", data, dtype)
    ids, segments = as_segment_ids(op, segment_ids, num_segments, mode)
    check_ddof(ddof)
    plan = _plan(
        data.shape,
        data.dtype,
        ids.shape,
        ids.dtype,
        segments,
        reduce,
        as_int(op, "axis", axis),
        freeze(op, "default_value", default_value),
        bool(skip_nan),
        ddof,
        mode,
        dtype,
    )
    if dtype is not None and not dtypes.is_string(data.dtype):
        check_values(op, "data", data, as_dtype(op, dtype))
    if isinstance(plan, ScatterPlan):
        if plan.scalar:
            with Call(op, backend, data, ids) as call:
                return call.finish(plan, out, ids, _ONE)
        groups = grouping(segment_ids, plan.width * data.dtype.itemsize)
        if groups and plan.indexing.repeat == 1:
            ids, order = groups
            listed = plan_listed(
                op,
                (len(order), plan.width),
                order.shape,
                order.dtype,
                ids.dtype,
                plan.shape,
                segments,
                plan.reduction,
            )
            return run(listed, backend, out, ids, data, order)
    return run(plan, backend, out, ids, data)


def check_ddof(ddof: Any) -> None:
    if type(ddof) is not int and not (isinstance(ddof, numbers.Real) and ddof == ddof):
        raise TypeError(f"segment_reduce: ddof must be a number, not {ddof!r}.")


@cached
def _plan(
    data: Shape,
    source: DType,
    ids: Shape,
    index_dtype: DType,
    segments: int,
    reduce: str,
    axis: int,
    default: Any,
    skip_nan: bool,
    ddof: float,
    mode: str,
    dtype: Any,
) -> ScatterPlan | StatisticPlan:
    op = "segment_reduce"
    check_choice(op, "reduce", reduce, REDUCTIONS + STATISTICS)
    outer, piece = split_data(op, data, ids, as_axis(op, axis, max(len(data), 1), "data"))
    indexing = index_segments(op, ids, index_dtype, segments, mode, prod(outer))
    shape, width = (*outer, segments, *piece), prod(piece)
    source = dtypes.value_dtype(op, "data", source)
    # The op has cast any strings, to a dtype that is wide enough for the longest.
    cast = source if dtype is None or dtypes.is_string(source) else as_dtype(op, dtype)
    skip_nan = skip_nan and dtypes.can_be_missing(cast)

    if reduce in REDUCTIONS or reduce == "count":
        counts = reduce == "count"
        if counts:
            reduction = plan_reduction(op, "data", dtypes.INT64, "sum", None, default)
        else:
            reduction = plan_reduction(op, "data", source, reduce, dtype, default)
        result, fill = reduction.result, reduction.default
        if not skip_nan:
            nbytes = result_bytes(op, shape, result)
            return ScatterPlan(
                "ScatterNd", op, shape, result, nbytes, None, indexing, width, counts, reduction
            )
    else:
        result = _statistic_dtype(op, reduce, cast)
        empty = {"argmin": -1, "argmax": -1, "logsumexp": -np.inf}.get(reduce)
        fill = scalar(op, "default_value", empty if default is None else default, result)
    return StatisticPlan(
        "SegmentStatistic",
        op,
        shape,
        result,
        result_bytes(op, shape, result),
        None,
        indexing,
        width,
        reduce,
        source,
        cast,
        _compute_dtype(reduce, cast),
        fill,
        skip_nan,
        float(ddof),
    )


def _statistic_dtype(op: str, reduce: str, dtype: DType) -> DType:
    kind = dtypes.kind(dtype)
    if kind in ("string", "time") or (kind == "complex" and reduce not in ("var", "std")):
        raise TypeError(
            f'{op}: reduce is "{reduce}", which data of dtype {dtypes.name(dtype)} cannot take.'
        )
    if reduce.startswith("arg"):
        return dtypes.INT64
    return dtypes.FLOAT64 if kind in ("bool", "int") else dtypes.real(dtype)


def _compute_dtype(reduce: str, dtype: DType) -> DType:
    kind = dtypes.kind(dtype)
    if reduce in ("var", "std"):
        return dtypes.widest(dtype)
    if kind not in ("bool", "int"):
        return dtypes.FLOAT32 if dtypes.is_half(dtype) else dtype
    if reduce == "logsumexp":
        return dtypes.FLOAT64
    return dtype if dtype == np.uint64 else dtypes.INT64
