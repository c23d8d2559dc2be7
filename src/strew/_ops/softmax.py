"""`segment_softmax`."""

from __future__ import annotations

from math import prod
from typing import Any

from .._base import dtypes
from .._base.dtypes import DType, Shape
from .._base.plans import SoftmaxPlan
from .._engine.dispatch import run
from .arrays import as_array
from .entry import public
from .options import as_axis, as_int, cached, result_bytes
from .segments import as_segment_ids, index_segments, split_data


@public
def segment_softmax(
    data: Any,
    segment_ids: Any,
    num_segments: Any = None,
    *,
    log: bool = False,
    axis: int = 0,
    mode: str = "raise",
    backend: str | None = None,
) -> Any:
    """Softmax over the slices of `data` that share a segment id, or with `log` its logarithm.

    The ids, or a `Segments`, cover the axes of `data` from `axis` on, and the result has `data`'s
    shape. Each segment's maximum is subtracted first, so large values are safe. A segment that is
    all -inf gives zeros (-inf with `log`), and one with NaN or +inf gives NaN. Integers give
    float64. With `mode="drop"`, an entry whose id is out of range gives 0, or -inf with `log`.

    >>> strew.segment_softmax([1.0, 5.0, 1.0], [0, 1, 0])
    array([0.5, 1. , 0.5])
    """
    op = "segment_softmax"
    data = as_array(op, "data", data)
    ids, segments = as_segment_ids(op, segment_ids, num_segments, mode)
    axis = as_int(op, "axis", axis)
    plan = _plan(data.shape, data.dtype, ids.shape, ids.dtype, segments, bool(log), axis, mode)
    return run(plan, backend, None, ids, data)


@cached
def _plan(
    data: Shape,
    dtype: DType,
    ids: Shape,
    index_dtype: DType,
    segments: int,
    log: bool,
    axis: int,
    mode: str,
) -> SoftmaxPlan:
    op = "segment_softmax"
    outer, piece = split_data(op, data, ids, as_axis(op, axis, max(len(data), 1), "data"))
    indexing, width = index_segments(op, ids, index_dtype, segments, mode, prod(outer)), prod(piece)
    kind = dtypes.kind(dtype)
    if kind not in ("bool", "int", "float"):
        raise TypeError(f"{op}: data must be real numbers, but the dtype is {dtypes.name(dtype)}.")
    result = dtypes.native(dtype) if kind == "float" else dtypes.FLOAT64
    compute = dtypes.FLOAT32 if dtypes.is_half(result) else result
    # Each segment's maximum and sum count too, since there may be far more segments than data.
    nbytes = result_bytes(op, data, result) + 2 * result_bytes(op, (indexing.cells, width), compute)
    return SoftmaxPlan(
        "SegmentSoftmax", op, data, result, nbytes, None, indexing, width, compute, log
    )
