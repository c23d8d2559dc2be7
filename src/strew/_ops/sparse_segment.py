"""`sparse_segment_reduce`: a gather and a segment reduction in one pass."""

from __future__ import annotations

from math import prod
from typing import Any

from .._arguments import pairing, specs
from .._arguments.roles import (
    BagReduce,
    CastValues,
    Flag,
    Mode,
    OptionalDType,
    OptionalSize,
    OptionalValues,
    Scalar,
)
from .._base import dtypes
from .._base.dtypes import Shape
from .._base.gathers import plan_take
from .._base.indexing import Indexing, check_integers
from .._base.plans import EmbeddingBagPlan
from .._base.reductions import Reduction, plan_reduction
from .._base.shapes import count_rows
from .._declare import OPS, Arguments, primitive
from .._engine.runner import Runner
from .bag_forms import by_broadcasting, count_heads, shape_of, spread_of_bags
from .segment_ids import (
    SKIP_ADVICE,
    SegmentIds,
    grouping,
    ids_and_count,
    index_rows,
    index_segments,
    mode_for,
)
from .segments import Segments


def _as_simpler_calls(given: Arguments, adapter: Any) -> Any:
    """Several reductions are a call each, and so are heads that share their weights."""
    function, names = OPS["sparse_segment_reduce"].function, given.get("reduce")
    if isinstance(names, (list, tuple)) and names:
        if given.get("out") is not None:
            raise ValueError("sparse_segment_reduce: out cannot take several reductions.")
        results = []
        for name in names:
            own = {**given, "reduce": name if isinstance(name, str) else repr(name)}
            if own["reduce"] in ("sum", "prod"):  # They always have a value.
                own["default_value"] = None
            results.append(function(**own))
        return tuple(results)
    if (weights := given.get("weights")) is None:
        return None
    shape, data = shape_of(weights), shape_of(given["data"])
    entries = given["indices"]._ids if isinstance(given["indices"], Segments) else given["indices"]
    entries = shape_of(entries)
    if len(entries) != 1 or not data or count_heads(shape, entries[0], data) is not None:
        return None
    return by_broadcasting(function, given, shape, (entries[0], *data[1:]))


def _infer_sparse_segment_reduce(a: specs.Given) -> Any:
    return a.data.reduced(a.reduce, (specs.size_of(a.num_segments), *a.data.shape[1:]), a.dtype)


@primitive(
    rewrite=_as_simpler_calls,
    kernel="SparseSegmentReduce",
    out=True,
    pairs=pairing.bags,
    moves=("data", "default_value"),
    infer=_infer_sparse_segment_reduce,
    indexes_into={"indices": "data"},
)
def sparse_segment_reduce(
    call: Runner,
    data: CastValues,
    indices: SegmentIds,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    reduce: BagReduce = "sum",
    weights: OptionalValues = None,
    default_value: Scalar = None,
    mode: Mode = "raise",
    sparse_grad: Flag = False,
    dtype: OptionalDType = None,
) -> Any:
    """`segment_reduce(data[indices] * weights, segment_ids)` with no temporary.

    That is an embedding bag, or the product of a sparse and a dense matrix.

    Only the rows that are wanted are read, whatever the layout of `data`, so it may be a mapped
    file larger than memory.

    Args:
        data: A table of shape [M, ...].
        indices: [N] rows of the table, or a `Segments` with a segment for each row.
        segment_ids: [N] integers in any order, or a `Segments`.
        num_segments: By default the largest id plus one.
        reduce: One of `scatter_nd`'s, or "sqrtn": the sum over the root of the count. With
            weights, "mean" divides by sum(w) and "sqrtn" by sqrt(sum(w * w)), and a zero
            divisor gives 0. "var" and "std" are those of `segment_reduce`, with its weights. A
            tuple of names gives a tuple of results, where only a sum or a product ignores
            `default_value`.
        weights: [N], or [N, H] for data [M, H, ...], or any other shape that broadcasts to the
            gathered rows', such as [N, 1, C]. They take the dtype that the data is accumulated in,
            and must be real for the averages.
        default_value: The value of an empty segment. None is zero, or one for "prod".
        mode: What an index or id out of range does: "raise", "drop", "wrap" or "clip".
        sparse_grad: Give `data` a sparse COO gradient in torch. It does nothing elsewhere.
        dtype: Cast the data to this before reducing.
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> table = [[1.0, 2.0], [10.0, 20.0]]
    >>> strew.sparse_segment_reduce(table, [0, 1, 1], [0, 0, 1], weights=[1, 2, 0.5])
    array([[21., 42.],
           [ 5., 10.]])
    """
    op, (ids, segments) = call.op, ids_and_count(call, segment_ids, num_segments)
    count_rows(op, "data", data.shape)
    data = call.cast_unless_numbers("data", data, dtype)
    indices, source = index_rows(op, "indices", indices, "data", data.shape, mode)
    if len(indices.shape) != 1 or indices.shape != ids.shape:
        raise ValueError(
            f"{op}: indices has shape {indices.shape} and segment_ids has {ids.shape}, "
            "but they must be 1-D and of one length."
        )
    reduction = plan_reduction(
        op, "data", data.dtype, reduce, dtype, default_value, weights is not None
    )
    plan, entries = plan_bags(op, data.shape, indices, ids, segments, reduction, mode), [indices]
    plan.indexing.mode, plan.source = mode_for(segment_ids, mode), source
    call.check_cast("data", data, reduction.cast)
    heads = 0 if weights is None else count_heads(weights.shape, indices.shape[0], data.shape)
    if heads is None:
        raise ValueError(f"{op}: weights of shape {weights.shape} take a call for each head.")
    if reduce in ("var", "std"):
        return spread_of_bags(call, plan, dtype, ids, data, indices, weights)
    if weights is not None:
        plan.heads = heads or 1
        if dtypes.kind(data.dtype) in ("string", "time"):
            raise TypeError(
                f"{op}: data of dtype {dtypes.name(reduction.source)} cannot be weighted."
            )
        total = reduction.accumulator
        entries.append(
            call.cast(
                "weights", weights, dtypes.real(total) if reduce in ("mean", "sqrtn") else total
            )
        )
    keeps_all = plan.indexing.mode != "drop"
    if keeps_all and (groups := grouping(segment_ids, plan.width * data.dtype.itemsize)):
        sorted_ids, order = groups
        ordered = [call.kernel(plan_take(op, x, order), order, x) for x in entries]
        try:
            return call.finish(plan, sorted_ids, data, *ordered)
        except IndexError:
            pass  # It names a position in sorted order. The call below finds the user's.
    return call.finish(plan, ids, data, *entries)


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
