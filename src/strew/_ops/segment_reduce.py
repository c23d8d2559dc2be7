"""`segment_reduce`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

from .._arguments import float8, specs
from .._arguments.arrays import Masked
from .._arguments.roles import (
    Flag,
    Fractions,
    Int,
    Mode,
    OptionalDType,
    OptionalSize,
    OptionalSkippableValues,
    Real,
    Scalar,
    SegmentReduce,
    SkippableValues,
    SkippableWeights,
)
from .._arguments.specs import Spec
from .._base import dtypes
from .._base.dtypes import INT64
from .._base.errors import one_of
from .._base.plans import Plan, ScatterPlan, StatisticsPlan
from .._base.reductions import REDUCERS
from .._base.scalars import freeze
from .._base.statistics import Statistic, plan_statistic, weights_layout
from .._declare import primitive
from .._engine.runner import Runner
from .counts import ONE
from .definitions import composed, is_composed
from .order_statistics import check_q, order_statistic
from .segment_forms import as_simpler_calls
from .segment_ids import SegmentIds, grouping, ids_and_count, index_segments, mode_for, split_data
from .segments import Segments
from .sparse_segment import plan_bags


def _infer_segment_reduce(a: specs.Given) -> Any:
    axis, data = a.axis % max(a.data.ndim, 1), a.data.shape
    shape = (*data[:axis], specs.size_of(a.num_segments), *data[axis + a.segment_ids.ndim :])
    if float8.name_of(a.data.dtype):  # It is only moved.
        return a.data.reshaped(*shape)
    others = (getattr(x, "dtype", None) for x in (a.weights, a.other))
    return Spec(
        shape,
        plan_statistic("segment_reduce", a.data.dtype, a.reduce, a.dtype, None, *others).dtype,
    )


@primitive(
    "SegmentStatistics",
    out=True,
    rewrite=as_simpler_calls,
    moves=("data", "default_value"),
    any_chunks=True,
    infer=_infer_segment_reduce,
)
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
    q: Fractions = None,
    other: OptionalSkippableValues = None,
) -> Any:
    """Reduce the slices of `data` that share a segment id, in input order.

    The reductions are:

    - "sum" and "prod". Bools and integers give int64, or uint64 if they are unsigned.
    - "mean": worked out in float64, and rounded once.
    - "min", "max", "first" and "last", as in `scatter_nd`.
    - "any" and "all": whether some value, or every value, is other than zero.
    - "count": int64, in the shape that a sum would have.
    - "argmin" and "argmax": the position of the first tie or NaN, counted along the flattened ids,
      skipped entries included.
    - "var" and "std": worked out in float64. A large mean costs no accuracy, and a difference that
      overflows gives NaN.
    - "skew": the third moment over the cube of the standard deviation, with no correction for bias.
    - "cov" and "corr": the covariance and Pearson's correlation of `data` with `other`.
    - "logsumexp": safe for large values.
    - "median" and "quantile": interpolated linearly as in NumPy, in float64, and rounded once. NaN
      propagates.
    - "nunique" (int64) and "most_frequent", for any dtype. Of a tie, the first to appear wins. All
      NaNs are one value, and so are 0 and -0.0.

    Integers give float64 for the averages and the moments. Times have extremes and their positions,
    "mean", "median" and "quantile", and timedeltas also "sum" and "std". NaT behaves as NaN does.

    An empty segment has a sum or a count of 0, a product of 1, a position of -1, a "logsumexp" of
    -inf, "any" False and "all" True. For the other reductions it has no value.

    Args:
        data: The values. For "sum", "mean", "var" and "std" they may be a SciPy sparse matrix,
            whose zeros count. The result is then dense, and the cost follows the stored entries.
        segment_ids: Integers in any order, or a `Segments`. Their shape matches `data`'s from
            `axis` on, and those axes become one of size `num_segments`.
        num_segments: By default the largest id plus one, which costs a pass over the ids.
        reduce: One of the names above. A tuple or a list of names gives a tuple of results, with
            the bits of separate calls, and takes no `out`. They share their passes over the data,
            except that the medians, quantiles and distinct values are each found on their own.
        axis: The first axis of `data` that the ids cover.
        default_value: The value of an empty segment. With None, one that has no value is NaN or
            NaT, or else an error. Among several reductions, only those that can have none get it.
        skip_nan: Leave out every missing value: NaN, NaT, a masked entry or a null.
        ddof: "var", "std" and "cov" divide by the count minus this, as in NumPy.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        dtype: Cast the data to this before reducing. A sum or a product then has it too.
        weights: Real numbers of the shape of `segment_ids`, or else of one that broadcasts to
            `data`'s, for "sum", "mean", "var" and "std". A
            sum has the bits of one of `data * weights`: floats keep their dtype, and
            integers are promoted with the weights. The others work in float64, and divide by the
            sum of the weights of the values that count, less `ddof`. Where that sum is 0 they
            have no value. A value whose weight is 0 takes no part. `skip_nan` skips a missing
            weight too.
        q: The fraction for "quantile", from 0 to 1. A list of them adds a first axis.
        other: The second values for "cov" and "corr", of `data`'s shape. `skip_nan` leaves out a
            pair if either is missing.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.segment_reduce([1.0, 2.0, 6.0], [2, 0, 2], reduce="mean")
    array([2. , nan, 3.5])
    >>> strew.segment_reduce([4, 7, 7], [0, 0, 0], 2, reduce="argmax")
    array([ 1, -1])
    >>> strew.segment_reduce([2, 8], [0, 0], reduce=("sum", "mean"), weights=[1, 3])
    (array([26]), array([6.5]))
    """
    data, mask = data if isinstance(data, Masked) else (data, None)
    other, other_mask = other if isinstance(other, Masked) else (other, None)
    op, data = call.op, call.cast_unless_numbers("data", data, dtype)
    ids, segments = ids_and_count(call, segment_ids, num_segments)
    outer, piece = split_data(op, data.shape, ids.shape, axis)
    several = isinstance(reduce, tuple)
    names = dict.fromkeys(reduce) if several else (reduce,)
    check_q(op, reduce, q)
    _check_options(op, names, data, other, ddof)
    others = [None if x is None else x.dtype for x in (weights, other)]
    defaults = {
        n: None if several and REDUCERS[n].empty is not None else default_value for n in names
    }
    parts = [plan_statistic(op, data.dtype, n, dtype, defaults[n], *others) for n in names]
    can_skip = dtypes.can_be_missing(parts[0].cast) or weights is not None
    plan = StatisticsPlan(
        kernel="SegmentStatistics",
        op=op,
        shape=(*outer, segments, *piece),
        dtype=parts[0].dtype,
        indexing=index_segments(ids, segments, mode_for(segment_ids, mode), prod(outer)),
        parts=tuple(parts),
        width=prod(piece),
        skip_nan=skip_nan and can_skip,
        ddof=ddof,
        weights=weights_layout(op, weights, ids.shape, data.shape),
        masked=mask is not None,
        several=several,
    )
    call.check_cast("data", data, parts[0].cast)
    if other is not None and dtype is not None:
        call.check_cast("other", other, dtype)

    results, folded = {}, []
    for part in parts:
        if is_composed(part):
            options = {"num_segments": num_segments, "axis": axis, "mode": mode, "dtype": dtype}
            options |= {"skip_nan": skip_nan, "ddof": ddof, "q": q}
            options["default_value"] = defaults[part.name]
            options["unweighted_axes"] = len(piece) if plan.weights == "entry" else 0
            paired = REDUCERS[part.name].paired
            own = _only(plan, [part])
            if (
                paired
                and mask is None
                and other_mask is None
                and dtype is None
                and not call.has_out
            ):
                fast = replace(own, kernel="SegmentCovariance", skip_nan=skip_nan)
                if type(table := call.fused(fast, ids, data, other)) is not tuple:
                    results[part.name] = table
                    continue
            if isinstance(q, tuple) and part.name == "quantile":
                own.shape = (len(q), *own.shape)
            results[part.name] = call.compose(
                own,
                partial(composed, part, options),
                ids=segment_ids if isinstance(segment_ids, Segments) else ids,
                data=data,
                other=other if paired else None,
                weights=weights,
                mask=mask,
                other_mask=other_mask if paired else None,
                default=part.default,
            )
        elif REDUCERS[part.name].family == "order":
            results[part.name] = order_statistic(
                call, plan, part, ids, data, mask, q, default_value
            )
        else:
            folded.append(part)
    if folded:
        inputs = ids, data, *[x for x in (weights, mask) if x is not None]
        found = _fold(call, _only(plan, folded) if several else plan, inputs, segment_ids)
        results.update(
            zip([part.name for part in folded], found if several else [found], strict=True)
        )
    return _in_order(call, reduce, results) if several else results[reduce]


def _check_options(op: str, names: Any, data: Any, other: Any, ddof: float) -> None:
    paired = [name for name in names if REDUCERS[name].paired]
    if paired and other is None:
        raise ValueError(f'{op}: reduce is "{paired[0]}", which needs a second array as other.')
    if other is not None and not paired:
        allowed = tuple(name for name, reducer in REDUCERS.items() if reducer.paired)
        raise ValueError(f"{op}: other goes only with reduce={one_of(allowed)}.")
    if other is not None and other.shape != data.shape:
        raise ValueError(f"{op}: other has shape {other.shape}, but data has {data.shape}.")
    if ddof and "skew" in names and not any(REDUCERS[name].takes_ddof for name in names):
        raise ValueError(f'{op}: ddof is {ddof}, but reduce="skew" has no correction for bias.')


def _only(plan: StatisticsPlan, parts: list[Statistic]) -> StatisticsPlan:
    """The plan for these parts."""
    nbytes = prod(plan.shape) * sum(part.dtype.itemsize for part in parts)
    return replace(plan, parts=tuple(parts), dtype=parts[0].dtype, nbytes=nbytes)


def _fold(call: Runner, plan: StatisticsPlan, inputs: tuple[Any, ...], segment_ids: Any) -> Any:
    """The parts that kernels give in one pass over the data."""
    lowered = _as_scatter(plan, inputs, segment_ids) or (plan, inputs)
    placeholders = [part.default if part.needs_values else None for part in plan.parts]
    if all(x is None for x in placeholders):
        return call.finish(lowered[0], *lowered[1])

    def count() -> Any:
        counts = _only(plan, [plan_statistic(plan.op, plan.parts[0].source, "count")])
        counts.several = False
        chosen, arrays = _as_scatter(counts, inputs, None) or (counts, inputs)
        return call.kernel(chosen, *arrays)

    return call.finish_with_values(*lowered, placeholders, count)


def _as_scatter(
    plan: StatisticsPlan, inputs: tuple[Any, ...], segment_ids: Any
) -> tuple[Plan, tuple[Any, ...]] | None:
    """A plain reduction as a scatter, which every backend has, and that kernel's inputs."""
    part, (ids, data) = plan.parts[0], inputs[:2]
    if plan.several or plan.skip_nan or len(inputs) > 2:
        return None
    if counts := part.name == "count":
        default = freeze(part.default) if part.default else None
        part, data = plan_statistic(plan.op, INT64, "sum", None, default), ONE
    if (reduction := part.scatter) is None:
        return None
    rule, row_bytes = plan.indexing, plan.width * data.dtype.itemsize
    if not counts and rule.repeat == 1 and (groups := grouping(segment_ids, row_bytes)):
        ordered, order = groups
        bags = plan_bags(plan.op, (rule.count, plan.width), order, ordered, rule.cells, reduction)
        bags.shape = plan.shape
        return bags, (ordered, data, order)
    scatter = ScatterPlan(
        kernel="ScatterNd",
        op=plan.op,
        shape=plan.shape,
        dtype=part.dtype,
        nbytes=plan.nbytes,
        indexing=rule,
        width=plan.width,
        scalar=counts,
        counts=counts,
        reduction=reduction,
    )
    return scatter, (ids, data)


def _in_order(call: Runner, names: tuple[str, ...], by_name: dict[str, Any]) -> tuple[Any, ...]:
    """A name that is given twice is computed once, and copied."""
    return tuple(
        call.helper("Copy", by_name[name]) if name in names[:n] else by_name[name]
        for n, name in enumerate(names)
    )
