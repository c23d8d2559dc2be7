"""`sparse_segment_reduce`: a gather and a segment reduction in one pass."""

from __future__ import annotations

from math import prod
from typing import Any

from .._arguments import pairing
from .._arguments.roles import (
    BagReduce,
    Flag,
    Indices,
    Mode,
    OptionalSize,
    OptionalValues,
    Scalar,
    Values,
)
from .._base import dtypes
from .._base.dtypes import Shape
from .._base.gathers import plan_take
from .._base.indexing import Indexing, check_integers
from .._base.plans import EmbeddingBagPlan
from .._base.reductions import Reduction, plan_reduction
from .._base.shapes import count_rows
from .._declare import primitive
from .._engine.runner import Runner
from .segment_ids import SKIP_ADVICE, SegmentIds, grouping, ids_and_count, index_segments, mode_for


@primitive("SparseSegmentReduce", out=True, pairs=pairing.bags, moves=("data", "default_value"))
def sparse_segment_reduce(
    call: Runner,
    data: Values,
    indices: Indices,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    reduce: BagReduce = "sum",
    weights: OptionalValues = None,
    default_value: Scalar = None,
    mode: Mode = "raise",
    sparse_grad: Flag = False,
) -> Any:
    """`segment_reduce(data[indices] * weights, segment_ids)` with no temporary.

    That is an embedding bag, or the product of a sparse and a dense matrix.

    Only the rows that are wanted are read, whatever the layout of `data`, so it may be a mapped
    file larger than memory.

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
        sparse_grad: Give `data` a sparse COO gradient in torch. It does nothing elsewhere.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> table = [[1.0, 2.0], [10.0, 20.0]]
    >>> strew.sparse_segment_reduce(table, [0, 1, 1], [0, 0, 1], weights=[1, 2, 0.5])
    array([[21., 42.],
           [ 5., 10.]])
    """
    op, (ids, segments) = call.op, ids_and_count(call, segment_ids, num_segments)
    count_rows(op, "data", data.shape)
    if len(indices.shape) != 1 or indices.shape != ids.shape:
        raise ValueError(
            f"{op}: indices has shape {indices.shape} and segment_ids has {ids.shape}, "
            "but they must be 1-D and of one length."
        )
    reduction = plan_reduction(
        op, "data", data.dtype, reduce, None, default_value, weights is not None
    )
    plan, entries = plan_bags(op, data.shape, indices, ids, segments, reduction, mode), [indices]
    plan.indexing.mode = mode_for(segment_ids, mode)
    if weights is not None:
        plan.heads = _count_heads(op, weights.shape, indices.shape, data.shape)
        if dtypes.kind(data.dtype) in ("string", "time"):
            raise TypeError(
                f"{op}: data of dtype {dtypes.name(reduction.source)} cannot be weighted."
            )
        dtype = reduction.accumulator
        dtype = dtypes.real(dtype) if reduce in ("mean", "sqrtn") else dtype
        entries.append(call.cast("weights", weights, dtype))
    keeps_all = plan.indexing.mode != "drop"
    if keeps_all and (groups := grouping(segment_ids, plan.width * data.dtype.itemsize)):
        sorted_ids, order = groups
        ordered = [call.kernel(plan_take(op, x, order), order, x) for x in entries]
        try:
            return call.finish(plan, sorted_ids, data, *ordered)
        except IndexError:
            pass  # It names a position in sorted order. The call below finds the user's.
    return call.finish(plan, ids, data, *entries)


def _count_heads(op: str, weights: Shape, indices: Shape, data: Shape) -> int:
    if weights == indices:
        return 1
    if len(data) < 2 or weights != (*indices, data[1]):
        per_head = f" or {(*indices, data[1])}" if len(data) > 1 else ""
        raise ValueError(f"{op}: weights has shape {weights}, but must have {indices}{per_head}.")
    return max(data[1], 1)


def plan_bags(
    op: str,
    data: Shape,
    indices: Any,
    ids: Any,
    segments: int,
    reduction: Reduction,
    mode: str = "raise",
) -> EmbeddingBagPlan:
    check_integers(op, "indices", indices.dtype)
    errors = {"mode": mode, "bound": data, "advice": SKIP_ADVICE}
    return EmbeddingBagPlan(
        kernel="SparseSegmentReduce",
        op=op,
        shape=(segments, *data[1:]),
        dtype=reduction.result,
        indexing=index_segments(ids, segments, mode),
        width=prod(data[1:]),
        reduction=reduction,
        source=Indexing.of(indices, dims=data[:1], group=indices.shape[0], **errors),
    )
