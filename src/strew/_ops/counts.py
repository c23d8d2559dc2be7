"""Ops that count ids: `bincount` and `multi_hot`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments import pairing, specs
from .._arguments.roles import (
    Flag,
    Indices,
    Mode,
    OptionalDType,
    OptionalSize,
    OptionalValues,
    RowSplits,
    Size,
)
from .._arguments.specs import Spec
from .._base import dtypes
from .._base.indexing import Indexing, check_integers
from .._base.plans import MultiHotPlan, ScatterPlan
from .._base.reductions import REDUCERS, plan_reduction
from .._base.scalars import scalar
from .._base.shapes import check_flat
from .._declare import primitive
from .._engine.runner import Runner

_ADVICE = 'To skip such values, pass mode="drop".'
ONE = np.ones((), np.int64)


def _infer_bincount(a: specs.Given) -> Any:
    terms = Spec(()) if a.weights is None else a.weights
    return terms.by_segment("sum", (*a.x.shape[:-1], specs.size_of(a.size)), a.dtype)


@primitive(pairs=pairing.alike, any_chunks=True, infer=_infer_bincount)
def bincount(
    call: Runner,
    x: Indices,
    size: OptionalSize = None,
    *,
    weights: OptionalValues = None,
    binary: Flag = False,
    mode: Mode = "raise",
    dtype: OptionalDType = None,
) -> Any:
    """Count how often each integer below `size` occurs in 1-D `x`, or in each row of 2-D `x`.

    Counts are int64.

    Args:
        x: Integers.
        size: The number of bins. By default the largest value plus one.
        weights: Of `x`'s shape. They are summed in place of ones. Floats keep their dtype, and
            bools and integers give int64, or uint64 if they are unsigned.
        binary: Give 1 for any count above 0. It cannot be combined with weights.
        mode: What a value out of range does: "raise", "drop", "wrap" or "clip".
        dtype: Cast the weights, or the ones, to this before summing. The result has it too.
        backend: The backend to run on.

    >>> strew.bincount([[0, 2, 2], [1, 1, 1]])
    array([[1, 0, 2],
           [0, 3, 0]])
    """
    op, updates = call.op, ONE if weights is None else weights
    if len(x.shape) not in (1, 2):
        raise ValueError(f"{op}: x has shape {x.shape}, but must be 1-D or 2-D.")
    if weights is not None and binary:
        raise ValueError(f"{op}: binary=True counts no weights, so pass only one of the two.")
    if weights is not None and weights.shape != x.shape:
        raise ValueError(f"{op}: weights has shape {weights.shape}, but x has {x.shape}.")
    updates = call.cast_unless_numbers("weights", updates, dtype)
    if dtype is None:
        dtype = REDUCERS["sum"].segment_dtype(dtypes.value_dtype(op, "weights", updates.dtype))
    reduction = plan_reduction(op, "weights", updates.dtype, "last" if binary else "sum", dtype)
    size = call.count_ids("x", x, "size") if size is None else size
    layout = {"dims": (size,), "batches": prod(x.shape[:-1]), "group": x.shape[-1]}
    plan = ScatterPlan(
        kernel="ScatterNd",
        op=op,
        shape=(*x.shape[:-1], size),
        dtype=reduction.result,
        indexing=Indexing.of(x, **layout, name="x", mode=mode, bound="size", advice=_ADVICE),
        width=1,
        scalar=weights is None,
        counts=weights is None and not binary and dtype == dtypes.INT64,
        reduction=reduction,
    )
    if weights is not None:
        call.check_cast("weights", updates, reduction.cast)
    return call.finish(plan, x, updates)


def _infer_multi_hot(a: specs.Given) -> Any:
    shape = (a.row_splits.shape[0] - 1, specs.size_of(a.depth))
    return Spec(shape, dtypes.FLOAT32 if a.dtype is None else a.dtype)


@primitive("MultiHot", differentiable=False, infer=_infer_multi_hot)
def multi_hot(
    call: Runner,
    values: Indices,
    row_splits: RowSplits,
    depth: Size,
    *,
    dtype: OptionalDType = None,
    mode: Mode = "raise",
) -> Any:
    """Encode ragged rows of ids as [rows, depth]: one at each id of the row, and zero elsewhere.

    Args:
        values: The ids of all the rows, 1-D. An id that a row repeats is still one.
        row_splits: Where each row starts, and where the last one ends.
        depth: The number of columns.
        dtype: The result's dtype, float32 by default.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip". "drop" skips the -1
            that `lookup` gives for an unknown value.
        backend: The backend to run on.

    >>> strew.multi_hot([0, 2, 2], [0, 3, 3], 3)
    array([[1., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    """
    op = call.op
    check_integers(op, "values", values.dtype)
    check_flat(op, "values", values.shape)
    splits, _ = call.splits(row_splits, values.shape[0])
    on = scalar(op, "one", 1, dtypes.FLOAT32 if dtype is None else dtype)
    errors = {"name": "values", "mode": mode, "bound": "depth", "advice": _ADVICE}
    indexing = Indexing.of(values, dims=(depth,), group=values.shape[0], **errors)
    shape = (splits.shape[0] - 1, depth)
    plan = MultiHotPlan(
        kernel="MultiHot", op=op, shape=shape, dtype=on.dtype, indexing=indexing, on=on
    )
    return call.finish(plan, values, splits)
