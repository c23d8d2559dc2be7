"""Ops that count ids: `bincount` and `multi_hot`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import DType, Shape
from .._base.indexing import Indexing
from .._base.plans import MultiHotPlan, Reduction, ScatterPlan
from .._engine.dispatch import Call, run
from .arrays import as_array, as_dtype, as_indices
from .entry import public
from .options import as_size, cached, check_indices, result_bytes, scalar
from .reductions import plan_reduction
from .segments import default_size
from .splits import as_splits

_ADVICE = 'To skip such values, pass mode="drop".'
_ONE = np.ones((), np.int64)


@public
def bincount(
    x: Any,
    size: Any = None,
    *,
    weights: Any = None,
    binary: bool = False,
    mode: str = "raise",
    backend: str | None = None,
) -> Any:
    """Count how often each integer below `size` occurs in 1-D `x`, or in each row of 2-D `x`.

    Args:
        x: Integers.
        size: The number of bins. By default the largest value plus one.
        weights: Of `x`'s shape. They are summed in place of ones, in their own dtype.
        binary: Give 1 for any count above 0. It cannot be combined with weights.
        mode: What a value out of range does: "raise", "drop", "wrap" or "clip".
        backend: The backend to run on.

    >>> strew.bincount([[0, 2, 2], [1, 1, 1]])
    array([[1, 0, 2],
           [0, 3, 0]])
    """
    op = "bincount"
    x = as_indices(op, "x", x, mode)
    updates = _ONE if weights is None else as_array(op, "weights", weights)
    given = None if weights is None else updates.shape
    reduction = plan_counting(x.shape, given, updates.dtype, binary)
    size = default_size(op, "x", x) if size is None else as_size(op, "size", size)
    plan = _plan_bincount(x.shape, x.dtype, size, weights is None, reduction, mode)
    return run(plan, backend, None, x, updates)


def plan_counting(x: Shape, weights: Shape | None, dtype: DType, binary: bool) -> Reduction:
    """Check `bincount`'s shapes, and settle what it does with each value."""
    op = "bincount"
    if len(x) not in (1, 2):
        raise ValueError(f"{op}: x has shape {x}, but must be 1-D or 2-D.")
    if weights is not None:
        if binary:
            raise ValueError(f"{op}: binary=True counts no weights, so pass only one of the two.")
        if weights != x:
            raise ValueError(f"{op}: weights has shape {weights}, but x has {x}.")
    return plan_reduction(op, "weights", dtype, "last" if binary else "sum", None, None)


@cached
def _plan_bincount(
    x: Shape, index_dtype: DType, size: int, ones: bool, reduction: Reduction, mode: str
) -> ScatterPlan:
    op, shape, dtype = "bincount", (*x[:-1], size), reduction.result
    check_indices(op, "x", index_dtype, mode)
    indexing = Indexing(
        "x", x, index_dtype, mode, (size,), prod(x), prod(shape), x[-1], "size", 0, _ADVICE
    )
    nbytes = result_bytes(op, shape, dtype)
    return ScatterPlan("ScatterNd", op, shape, dtype, nbytes, None, indexing, 1, ones, reduction)


@public
def multi_hot(
    values: Any,
    row_splits: Any,
    depth: Any,
    *,
    dtype: Any = None,
    mode: str = "raise",
    backend: str | None = None,
) -> Any:
    """Encode ragged rows of ids as [rows, depth]: one at each id of the row, and zero elsewhere.

    A repeated id is still one. `dtype` is float32 by default. With `mode="drop"`, ids out of
    range, such as the -1 that `lookup` gives for an unknown value, are skipped.

    >>> strew.multi_hot([0, 2, 2], [0, 3, 3], 3)
    array([[1., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    """
    op = "multi_hot"
    values = as_indices(op, "values", values, mode)
    row_splits = as_indices(op, "row_splits", row_splits)
    plan, splits = plan_multi_hot(values, row_splits, depth, dtype, mode)
    with Call(op, backend, values, row_splits) as call:
        return call.finish(plan, None, values, splits)


def plan_multi_hot(
    values: Any, row_splits: Any, depth: Any, dtype: Any, mode: str
) -> tuple[MultiHotPlan, Any]:
    """The plan and the checked splits. Of `values`, only the shape and dtype are read."""
    op = "multi_hot"
    check_indices(op, "values", values.dtype, mode)
    if len(values.shape) != 1:
        raise ValueError(f"{op}: values has shape {values.shape}, but must be 1-D.")
    count, depth = len(values), as_size(op, "depth", depth)
    splits = as_splits(op, row_splits, count)
    on = scalar(op, "one", 1, dtypes.FLOAT32 if dtype is None else as_dtype(op, dtype))
    shape = (len(splits) - 1, depth)
    indexing = Indexing(
        "values",
        values.shape,
        values.dtype,
        mode,
        (depth,),
        count,
        depth,
        count,
        "depth",
        0,
        _ADVICE,
    )
    nbytes = result_bytes(op, shape, on.dtype)
    plan = MultiHotPlan("MultiHot", op, shape, on.dtype, nbytes, None, indexing, on)
    return plan, splits
