"""`sparse_segment_reduce`: a gather and a segment reduction in one pass."""

from __future__ import annotations

import dataclasses
from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.dtypes import DType, Shape
from .._base.indexing import Indexing
from .._base.plans import ListedPlan, Reduction
from .._engine.dispatch import Call, run
from .arrays import as_array, as_indices, on_host
from .entry import public
from .gather import plan_take
from .options import cached, check_indices, freeze, result_bytes
from .reductions import plan_reduction
from .segments import SKIP_ADVICE, as_segment_ids, grouping, index_segments
from .splits import count_values


@public
def sparse_segment_reduce(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: Any = None,
    *,
    reduce: str = "sum",
    weights: Any = None,
    default_value: Any = None,
    mode: str = "raise",
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """`segment_reduce(data[indices] * weights, segment_ids)` with no temporary.

    That is an embedding bag, or the product of a sparse and a dense matrix.

    Args:
        data: A table of shape [M, ...].
        indices: [N] rows of the table.
        segment_ids: [N] integers in any order, or a `Segments`.
        num_segments: By default the largest id plus one.
        reduce: One of `scatter_nd`'s, or "sqrtn": the sum over the root of the count. With
            weights, "mean" divides by sum(w) and "sqrtn" by sqrt(sum(w * w)), and a zero
            divisor gives 0.
        weights: [N], or [N, H] for data [M, H, ...]. They take the dtype that the data is
            accumulated in, and must be real for "mean" and "sqrtn".
        default_value: The value of an empty segment. None is zero, or one for "prod".
        mode: What an index or id out of range does: "raise", "drop", "wrap" or "clip".
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> table = [[1.0, 2.0], [10.0, 20.0]]
    >>> strew.sparse_segment_reduce(table, [0, 1, 1], [0, 0, 1], weights=[1, 2, 0.5])
    array([[21., 42.],
           [ 5., 10.]])
    """
    op = "sparse_segment_reduce"
    data, indices = as_array(op, "data", data), as_indices(op, "indices", indices, mode)
    ids, segments = as_segment_ids(op, segment_ids, num_segments, mode)
    check_listed(data, indices.shape, ids.shape)
    default = freeze(op, "default_value", default_value)
    reduction = plan_reduction(op, "data", data.dtype, reduce, None, default, ("sqrtn",))
    listed, heads = [indices], 0
    if weights is not None:
        weights = as_array(op, "weights", weights)
        heads = _count_heads(op, weights.shape, indices.shape, data.shape)
        reduction, dtype = _weighted(op, reduction)
        if weights.dtype != dtype:
            weights = on_host(weights, lambda values: cast_exactly(op, "weights", values, dtype))
        listed.append(weights)
    shape = (segments, *data.shape[1:])
    plan = plan_listed(
        op,
        data.shape,
        indices.shape,
        indices.dtype,
        ids.dtype,
        shape,
        segments,
        reduction,
        mode,
        heads,
    )
    if groups := grouping(segment_ids, plan.width * data.dtype.itemsize):
        sorted_ids, order = groups
        with Call(op, backend, data, *listed) as call:
            takes = [plan_take(op, order.shape, x.shape, x.dtype, order.dtype) for x in listed]
            ordered = [call.kernel(take, order, x) for take, x in zip(takes, listed, strict=True)]
            try:
                return call.finish(plan, out, sorted_ids, data, *ordered)
            except IndexError:
                pass  # It names a position in sorted order. The call below finds the user's.
    return run(plan, backend, out, ids, data, *listed)


def check_listed(data: Any, indices: Shape, ids: Shape) -> None:
    op = "sparse_segment_reduce"
    count_values(op, data, "data")
    if len(indices) != 1 or indices != ids:
        raise ValueError(
            f"{op}: indices has shape {indices} and segment_ids has {ids}, "
            "but they must be 1-D and of one length."
        )


def _count_heads(op: str, weights: Shape, indices: Shape, data: Shape) -> int:
    if weights == indices:
        return 1
    if len(data) < 2 or weights != (*indices, data[1]):
        per_head = f" or {(*indices, data[1])}" if len(data) > 1 else ""
        raise ValueError(f"{op}: weights has shape {weights}, but must have {indices}{per_head}.")
    return max(data[1], 1)


@cached
def _weighted(op: str, reduction: Reduction) -> tuple[Reduction, DType]:
    """The reduction of weighted rows, and the dtype of their weights."""
    if dtypes.kind(reduction.source) in ("string", "time"):
        raise TypeError(f"{op}: data of dtype {dtypes.name(reduction.source)} cannot be weighted.")
    if dtypes.is_half(reduction.accumulator):
        zero = np.zeros((), np.float32)
        reduction = dataclasses.replace(reduction, accumulator=zero.dtype, start=zero, memo=None)
    divides = reduction.name in ("mean", "sqrtn")
    return reduction, dtypes.real(reduction.accumulator) if divides else reduction.accumulator


@cached
def plan_listed(
    op: str,
    data: Shape,
    indices: Shape,
    index_dtype: DType,
    id_dtype: DType,
    shape: Shape,
    segments: int,
    reduction: Reduction,
    mode: str = "raise",
    heads: int = 0,
) -> ListedPlan:
    check_indices(op, "indices", index_dtype, mode)
    (count,), rows = indices, data[0]
    source = Indexing(
        "indices", indices, index_dtype, mode, (rows,), count, rows, count, data, 0, SKIP_ADVICE
    )
    return ListedPlan(
        "SparseSegmentReduce",
        op,
        shape,
        reduction.result,
        result_bytes(op, shape, reduction.result),
        None,
        index_segments(op, indices, id_dtype, segments, mode),
        prod(data[1:]),
        False,
        reduction,
        source,
        heads,
    )
