"""`gather_dot`: two gathers and a dot product in one pass."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments import pairing, specs
from .._arguments.roles import Mode, Values
from .._arguments.specs import Spec
from .._base import dtypes
from .._base.dtypes import DType
from .._base.indexing import check_integers
from .._base.plans import GatherDotPlan
from .._base.reductions import REDUCERS
from .._declare import primitive
from .._engine.runner import Runner
from .segment_ids import SegmentIds, index_rows


def _infer_gather_dot(a: specs.Given) -> Any:
    return Spec(
        (*a.a_indices.shape, *a.a.shape[1:-1]), _dot_dtype("gather_dot", a.a.dtype, a.b.dtype)
    )


@primitive(
    "GatherDot",
    pairs=pairing.dots,
    gradient_reads=("a", "b"),
    infer=_infer_gather_dot,
    indexes_into={"a_indices": "a", "b_indices": "b"},
)
def gather_dot(
    call: Runner,
    a: Values,
    a_indices: SegmentIds,
    b: Values,
    b_indices: SegmentIds,
    *,
    mode: Mode = "raise",
) -> Any:
    """`(a[a_indices] * b[b_indices]).sum(-1)`, with no temporary of that size.

    That scores the edges of a graph, for link prediction or attention. The result has the dtype of
    that expression in NumPy, and 16-bit floats are multiplied and summed in float32. The
    order of a row's sum is the same on every backend, but is not that of `segment_reduce`'s.

    Args:
        a: Numbers of shape [M, ..., C].
        a_indices: [E] rows of `a`, or a `Segments` with a segment for each row.
        b: Numbers of shape [N, ..., C].
        b_indices: [E] rows of `b`, or a `Segments`.
        mode: What an index out of range does: "raise", "drop", "wrap" or "clip". A dropped pair
            gives 0.
        backend: The backend to run on.

    >>> nodes = [[1.0, 2.0], [3.0, 4.0]]
    >>> strew.gather_dot(nodes, [0, 1], nodes, [1, 1])
    array([11., 25.])
    """
    op = call.op
    if len(a.shape) < 2 or a.shape[1:] != b.shape[1:]:
        raise ValueError(
            f"{op}: a has shape {a.shape} and b has {b.shape}, but they must have at least two "
            "axes, and differ only in the first."
        )
    a_indices, left = index_rows(op, "a_indices", a_indices, "a", a.shape, mode)
    b_indices, right = index_rows(op, "b_indices", b_indices, "b", b.shape, mode)
    check_integers(op, "b_indices", b_indices.dtype)
    if a_indices.shape != b_indices.shape:
        raise ValueError(
            f"{op}: a_indices has shape {a_indices.shape}, but b_indices has {b_indices.shape}."
        )
    dtype = _dot_dtype(op, a.dtype, b.dtype)
    plan = GatherDotPlan(
        kernel="GatherDot",
        op=op,
        shape=(*a_indices.shape, *a.shape[1:-1]),
        dtype=dtype,
        indexing=left,
        other=right,
        heads=prod(a.shape[1:-1]),
        width=a.shape[-1],
        compute=dtypes.FLOAT32 if dtypes.is_half(dtype) else dtype,
    )
    return call.finish(plan, a_indices, a, b_indices, b)


def _dot_dtype(op: str, a: DType, b: DType) -> DType:
    a, b = dtypes.value_dtype(op, "a", a), dtypes.value_dtype(op, "b", b)
    for name, dtype in ("a", a), ("b", b):
        if dtypes.kind(dtype) in ("string", "time"):
            raise TypeError(f"{op}: {name} has dtype {dtypes.name(dtype)}, but must hold numbers.")
    if a != b:
        a = np.promote_types(*(dtypes.FLOAT32 if dtypes.is_bfloat16(x) else x for x in (a, b)))
    return REDUCERS["sum"].segment_dtype(a)
