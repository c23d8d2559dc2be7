"""`segment_scan`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from .._arguments import libraries, specs
from .._arguments.arrays import Masked
from .._arguments.roles import (
    Flag,
    Int,
    Mode,
    OptionalDType,
    OptionalReal,
    OptionalSize,
    Scalar,
    ScanReduce,
    SkippableValues,
)
from .._base import dtypes
from .._base.dtypes import FLOAT64, INT64, DType
from .._base.errors import one_of
from .._base.no_value import no_value
from .._base.order_plans import SCANS, ScanPlan
from .._base.reductions import REDUCERS
from .._base.scalars import scalar
from .._declare import OPS, Arguments, primitive
from .._engine.runner import Runner
from .coded_columns import reduce_codes
from .definitions import arithmetic_for
from .segment_ids import SegmentIds, ids_and_count, index_segments, mode_for, split_data

_FADED = 1e-25  # A count below this is too near underflow to divide by, even in float32.


def _on_codes(given: Arguments, adapter: Any) -> Any:
    is_plain = type(data := given["data"]) is np.ndarray or libraries.framework_of(data)
    return None if is_plain else reduce_codes("segment_scan", given, adapter)


def _infer_segment_scan(a: specs.Given) -> Any:
    return a.data.by_segment(a.reduce if a.decay is None else "mean", a.data.shape, a.dtype)


@primitive("SegmentScan", rewrite=_on_codes, infer=_infer_segment_scan, keeps_first_axes="data")
def segment_scan(
    call: Runner,
    data: SkippableValues,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    reduce: ScanReduce = "sum",
    axis: Int = 0,
    exclusive: Flag = False,
    reverse: Flag = False,
    skip_nan: Flag = False,
    mode: Mode = "raise",
    dtype: OptionalDType = None,
    default_value: Scalar = None,
    decay: OptionalReal = None,
) -> Any:
    """The running result within each segment, in input order and in the shape of `data`.

    With nothing so far, a sum or a count is 0 and a product is 1, while "min", "max", "mean" and
    "last" have no value. Nor has a dropped entry.

    "sum" takes numbers and timedeltas, "prod" numbers, "min" and "max" real numbers and times, and
    "last" and "count" any dtype. Working memory follows the entries, however large `num_segments`
    is.

    Args:
        data: The values. Their dtype is kept, but sums and products of bools and integers are
            int64, or uint64 if they are unsigned.
        segment_ids: Integers in any order, or a `Segments`. Their shape matches `data`'s from
            `axis` on.
        num_segments: By default the largest id plus one.
        reduce: "sum", "prod", "min", "max", "count" (int64), "last", or "mean", which takes numbers
            and is worked out in float64.
        axis: The first axis of `data` that the ids cover.
        exclusive: Leave each entry's own value out. With "last", that gives the previous value.
        reverse: Run from each segment's last entry to its first.
        skip_nan: Leave out NaN, NaT, masked entries and nulls. Each gets the result so far, so
            "last" fills forward.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        dtype: Cast the data to this first. A sum or a product then has it too.
        default_value: What stands for no value. None is NaN or NaT, or else an error if it is
            needed.
        decay: For "sum" and "mean" of real numbers: from 0 to 1. The total so far and its count are
            multiplied by it before each entry, skipped or not, in float64. So `1 - alpha` gives
            pandas' `ewm(alpha=alpha).mean()`, and a reversed "sum" gives discounted returns.
        backend: The backend to run on.

    >>> strew.segment_scan([5, 1, 2, 7], [1, 0, 1, 0])
    array([5, 1, 7, 8])
    >>> strew.segment_scan([np.nan, 3, np.nan], [0, 0, 0], reduce="last", skip_nan=True)
    array([nan,  3.,  3.])
    """
    data, *mask = data if isinstance(data, Masked) else (data,)
    data = data if dtype is None else call.cast("data", data, dtype)
    op, source = call.op, dtypes.value_dtype(call.op, "data", data.dtype)
    if reduce not in (allowed := _scans_of(source)):
        raise TypeError(
            f'{op}: reduce is "{reduce}", but data of dtype {dtypes.name(source)} can only take '
            f"{one_of(allowed)}."
        )
    ids, segments = ids_and_count(call, segment_ids, num_segments)
    outer, piece = split_data(op, data.shape, ids.shape, axis)
    reducer, mode = REDUCERS[reduce], mode_for(segment_ids, mode)
    result = reducer.segment_dtype(source, dtype is not None)
    if decay is not None:
        _check_decay(op, reduce, source, decay)
        result = REDUCERS["mean"].result_dtype(source)
    blank, is_placeholder = no_value(op, default_value, result, reduce)
    plan = ScanPlan(
        kernel="SegmentScan",
        op=op,
        shape=data.shape,
        dtype=blank.dtype,
        indexing=index_segments(ids, segments, mode, prod(outer)),
        width=prod(piece),
        name=reduce,
        source=source,
        nothing=blank if reducer.empty is None else scalar(op, "", reducer.empty or None, result),
        dropped=blank,
        exclusive=exclusive,
        reverse=reverse,
        skip_nan=skip_nan and dtypes.can_be_missing(source),
    )
    if reduce == "mean" or (decay is not None and source not in (FLOAT64, call.widest_float)):
        options = {"axis": axis, "mode": mode, "exclusive": exclusive, "reverse": reverse}
        compute = partial(running_average, reduce, segments, decay, plan.skip_nan, result, options)
        return call.compose(plan, compute, ids=ids, data=data, mask=(*mask, None)[0], default=blank)
    plan.decay = 1.0 if decay is None else decay
    return finish_scan(call, plan, (ids, data, *mask), is_placeholder)


def finish_scan(call: Runner, plan: ScanPlan, inputs: tuple[Any, ...], is_placeholder: bool) -> Any:
    (ids, data, *mask), blank = inputs, plan.dropped
    may_lack = plan.exclusive or plan.skip_nan or bool(mask)
    starts_blank = REDUCERS[plan.name].empty is None and may_lack
    if not (is_placeholder and (starts_blank or plan.indexing.mode == "drop")):
        return call.finish(plan, *inputs)

    def count() -> Any:
        """How many values lie behind each result. A total needs only that its entry is kept."""
        zero = dtypes.zero(INT64)
        counts = replace(plan, name="count", dtype=INT64, nbytes=-1, nothing=zero, dropped=zero)
        if starts_blank:
            return call.kernel(counts, ids, data, *mask)
        return call.kernel(replace(counts, exclusive=False, skip_nan=False), ids, data)

    return call.finish_with_values(plan, (ids, data, *mask), [blank], count)


def _check_decay(op: str, reduce: str, source: DType, decay: float) -> None:
    if reduce not in ("sum", "mean"):
        raise ValueError(f'{op}: decay goes only with reduce="sum" or "mean", not "{reduce}".')
    if not 0 <= decay <= 1:
        raise ValueError(f"{op}: decay is {decay}, but must be from 0 to 1.")
    if dtypes.kind(source) not in ("bool", "int", "float"):
        raise TypeError(f"{op}: decay needs real numbers, but data has dtype {source}.")


def running_average(
    reduce: str,
    segments: Any,
    decay: float | None,
    skip_nan: bool,
    dtype: DType,
    options: dict[str, Any],
    backend: str | None,
    *,
    ids: Any,
    data: Any,
    mask: Any,
    default: Any,
) -> Any:
    """A running mean, or a sum that decays, from running sums in 64 bits."""
    arithmetic = arithmetic_for(data, ids, default)
    xp, x = arithmetic.xp, arithmetic.astype(data, dtypes.widest(dtype))
    scan = partial(
        OPS["segment_scan"].function,
        segment_ids=ids,
        num_segments=segments,
        backend=backend,
        **options,
    )
    x, skips = x if mask is None else xp.where(mask, np.nan, x), skip_nan or mask is not None
    if reduce == "sum":
        return arithmetic.astype(scan(x, decay=decay, skip_nan=skips, default_value=default), dtype)
    totals = scan(x, decay=decay, skip_nan=skips, default_value=0)
    ones = arithmetic.astype(~xp.isnan(x), FLOAT64) if skips else xp.ones_like(x.real)
    counts = scan(arithmetic.constant(ones), decay=decay, default_value=0)
    is_blank = counts < _FADED
    means = totals / xp.where(is_blank, 1, counts)
    if decay is not None and skips:  # A long gap leaves the mean as it was.
        before = scan(
            xp.where(is_blank, np.nan, means), reduce="last", skip_nan=True, exclusive=False
        )
        means, is_blank = xp.where(is_blank, before, means), is_blank & xp.isnan(before)
    return xp.where(is_blank, default, arithmetic.astype(means, dtype))


def _scans_of(dtype: DType) -> tuple[str, ...]:
    if dtypes.is_string(dtype):
        return "count", "last"
    refused = {"c": ("min", "max"), "m": ("prod", "mean"), "M": ("sum", "prod", "mean")}.get(
        dtype.kind, ()
    )
    return tuple(name for name in SCANS if name not in refused)
