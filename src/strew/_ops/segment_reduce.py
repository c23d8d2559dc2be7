"""`segment_reduce`."""

from __future__ import annotations

from math import prod
from typing import Any

from .._arguments.arrays import Masked
from .._arguments.roles import (
    Flag,
    Int,
    Mode,
    OptionalDType,
    OptionalReal,
    OptionalSize,
    Real,
    Scalar,
    SegmentReduce,
    SkippableValues,
    SkippableWeights,
)
from .._base import dtypes
from .._base.dtypes import INT64
from .._base.plans import Plan, ScatterPlan, StatisticPlan, StatisticsPlan
from .._base.reductions import REDUCERS, plan_reduction
from .._base.statistics import plan_statistic, weights_layout
from .._declare import OPS, Arguments, primitive
from .._engine.runner import Runner
from .counts import ONE
from .order_statistics import check_q, order_statistic
from .segment_ids import SegmentIds, grouping, ids_and_count, index_segments, mode_for, split_data
from .sparse_segment import plan_bags


def _divert(given: Arguments, adapter: Any) -> Any:
    """Several reductions are one call each, where passes over the data cannot be shared."""
    if not (isinstance(names := given.get("reduce"), (list, tuple)) and names):
        return None
    if given.get("out") is not None:
        raise ValueError("segment_reduce: out cannot take several reductions. Use the result.")
    if adapter is None or adapter.shares_passes(given):
        return None
    # Only a quantile takes `q`. If there is none, the others are left to refuse it.
    others = {**given, "q": None} if "quantile" in names else given
    calls = [{**(given if n == "quantile" else others), "reduce": _one(n)} for n in names]
    return tuple([OPS["segment_reduce"].function(**call) for call in calls])


def _one(name: Any) -> Any:
    """A list within the list is no name, and must be refused as one."""
    return name if isinstance(name, str) else repr(name)


@primitive("SegmentStatistic", out=True, divert=_divert)
def segment_reduce(
    call: Runner,
    data: SkippableValues,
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
    weights: SkippableWeights = None,
    q: OptionalReal = None,
) -> Any:
    """Reduce the slices of `data` that share a segment id, in input order.

    The reductions are:

    - "sum", "mean", "prod", "min", "max", "first" and "last", as in `scatter_nd`.
    - "count": int64, in the shape that a sum would have.
    - "argmin" and "argmax": the position of the first tie or NaN, counted along the flattened ids,
      skipped entries included.
    - "var" and "std": worked out in float64. A large mean costs no accuracy, and a difference that
      overflows gives NaN.
    - "logsumexp": safe for large values.
    - "median" and "quantile": interpolated linearly as in NumPy, in float64, and rounded once. NaN
      propagates.
    - "nunique" (int64) and "most_frequent", for any dtype. Of a tie, the first to appear wins. All
      NaNs are one value, and so are 0 and -0.0.

    Integers give float64 for "mean", "var", "std", "logsumexp", "median" and "quantile". Times also
    have extremes and their positions, and timedeltas a sum. NaT behaves as NaN does.

    Args:
        data: The values.
        segment_ids: Integers in any order, or a `Segments`. Their shape matches `data`'s from
            `axis` on, and those axes become one of size `num_segments`.
        num_segments: By default the largest id plus one, which costs a pass over the ids.
        reduce: One of the names above. A tuple or a list of names gives a tuple of results, with
            the bits of separate calls, and takes no `out`. They share their passes over the data,
            except that the medians, quantiles and distinct values are each found on their own.
        axis: The first axis of `data` that the ids cover.
        default_value: The value of an empty segment. None is zero, but one for "prod", -1 for
            positions and -inf for "logsumexp".
        skip_nan: Leave out every missing value: NaN, NaT, a masked entry or a null.
        ddof: "var" and "std" divide by the count minus this, as in NumPy.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        dtype: Cast the data to this before reducing.
        weights: Real numbers of the shape of `segment_ids` or of `data`, for "sum", "mean", "var"
            and "std". A sum has the bits of one of `data * weights`: floats keep their dtype, and
            integers are promoted with the weights. The others work in float64, and divide by the
            sum of the weights of the values that count, less `ddof`. Where that sum is 0 they give
            `default_value`. `skip_nan` skips a missing weight too.
        q: The fraction for "quantile", from 0 to 1.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.segment_reduce([1.0, 2.0, 6.0], [2, 0, 2], reduce="mean")
    array([2. , 0. , 3.5])
    >>> strew.segment_reduce([4, 7, 7], [0, 0, 0], 2, reduce="argmax")
    array([ 1, -1])
    >>> strew.segment_reduce([2, 8], [0, 0], reduce=("sum", "mean"), weights=[1, 3])
    (array([26]), array([6.5]))
    """
    data, mask = data if isinstance(data, Masked) else (data, None)
    op, data = call.op, call.cast_unless_numbers("data", data, dtype)
    ids, segments = ids_and_count(call, segment_ids, num_segments)
    outer, piece = split_data(op, data.shape, ids.shape, axis)
    check_q(op, reduce, q)
    several, width = isinstance(reduce, tuple), prod(piece)
    weight_dtype = None if weights is None else weights.dtype
    statistics = [
        plan_statistic(op, data.dtype, name, dtype, default_value, weight_dtype)
        for name in (dict.fromkeys(reduce) if several else [reduce])
    ]
    first, indexing = (
        statistics[0],
        index_segments(ids, segments, mode_for(segment_ids, mode), prod(outer)),
    )
    fields: dict[str, Any] = {"op": op, "shape": (*outer, segments, *piece), "indexing": indexing}
    skip_nan = skip_nan and (dtypes.can_be_missing(first.cast) or weights is not None)
    times = dtypes.kind(first.cast) == "time" and REDUCERS[first.name].times

    options = {"width": width, "skip_nan": skip_nan, "q": q, "default": default_value}
    by_name = {
        s.name: order_statistic(call, s, fields, ids, data, mask, **options)
        for s in statistics
        if REDUCERS[s.name].family == "order"
    }
    if not (statistics := [s for s in statistics if s.name not in by_name]):
        return _in_order(call, reduce, by_name) if several else by_name[reduce]

    def part(statistic: Any) -> StatisticPlan:
        options = {"width": width, "skip_nan": skip_nan, "ddof": ddof, **statistic._asdict()}
        return StatisticPlan(kernel="SegmentStatistic", **fields, **options)

    plan: Plan
    inputs: tuple[Any, ...] = ids, data
    if several or times or weights is not None or mask is not None:
        parts = tuple(map(part, statistics))
        inputs += tuple(x for x in (weights, mask) if x is not None)
        plan = StatisticsPlan(
            kernel="SegmentStatistics",
            **fields,
            dtype=parts[0].dtype,
            nbytes=sum(part.nbytes for part in parts),
            parts=parts,
            weights=weights_layout(op, weights, ids.shape, data.shape),
            masked=mask is not None,
            several=several,
        )
    elif reduce == "count" and not skip_nan:
        ones = plan_reduction(op, "data", INT64, "sum", None, default_value)
        fields |= {"dtype": INT64, "width": width, "scalar": True, "reduction": ones}
        plan, inputs = ScatterPlan(kernel="ScatterNd", **fields), (ids, ONE)
    elif skip_nan or REDUCERS[reduce].family == "statistic":
        plan = part(first)
    else:
        reduction = plan_reduction(op, "data", data.dtype, reduce, dtype, default_value)
        if prod(outer) == 1 and (groups := grouping(segment_ids, width * data.dtype.itemsize)):
            inputs, rows = (groups[0], data, groups[1]), (prod(ids.shape), width)
            plan = plan_bags(op, rows, groups[1], groups[0], segments, reduction)
            plan.shape = fields["shape"]
        else:
            fields |= {"dtype": reduction.result, "width": width, "reduction": reduction}
            plan = ScatterPlan(kernel="ScatterNd", **fields)
    call.check_cast("data", data, first.cast)
    result = call.finish(plan, *inputs)
    if not several:
        return result
    by_name.update(zip([s.name for s in statistics], result, strict=True))
    return _in_order(call, reduce, by_name)


def _in_order(call: Runner, names: tuple[str, ...], by_name: dict[str, Any]) -> tuple[Any, ...]:
    """A name that is given twice is computed once, and copied."""
    return tuple(
        call.helper("Copy", by_name[name]) if name in names[:n] else by_name[name]
        for n, name in enumerate(names)
    )
