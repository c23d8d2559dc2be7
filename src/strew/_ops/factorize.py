"""Ops that turn values into ids: `unique` and `lookup`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.casting import representable
from .._base.dtypes import INT64, Array, DType
from .._base.plans import DefaultPlan, UniquePlan
from .._engine.dispatch import Call
from .arrays import as_array, as_variable_width, host
from .entry import public
from .gather import plan_take
from .options import as_axis, freeze, scalar


@public
def unique(
    x: Any,
    *,
    axis: int | None = None,
    return_index: bool = False,
    return_counts: bool = False,
    backend: str | None = None,
) -> tuple[Any, ...]:
    """The distinct values of 1-D `x`, or its distinct slices along `axis`, as they first appear.

    Returns `(values, inverse)`, then the index of each value's first appearance and its count if
    asked for. `values[inverse]` is `x`. All NaNs are one value, and so are 0 and -0.0.

    >>> strew.unique([7, 3, 7], return_counts=True)
    (array([7, 3]), array([0, 1, 0]), array([2, 1]))
    """
    op = "unique"
    x = as_array(op, "x", as_variable_width(x))
    dtype = dtypes.value_dtype(op, "x", x.dtype)
    if axis is None and len(x.shape) != 1:
        raise ValueError(f"{op}: x has shape {x.shape}, but must be 1-D unless an axis is given.")
    axis = 0 if axis is None else as_axis(op, axis, len(x.shape), "x")
    outer, length, inner = prod(x.shape[:axis]), x.shape[axis], prod(x.shape[axis + 1 :])
    plan = UniquePlan(
        "Unique", op, (length,), dtype, 16 * length, None, outer, length, inner, bool(return_counts)
    )
    with Call(op, backend, x) as call:
        x = call.resident(x)
        inverse, index, counts = call.kernel(plan, x)
        values = call.kernel(plan_take(op, index.shape, x.shape, dtype, axis=axis), index, x)
        extras = [index] * bool(return_index) + [counts] * bool(return_counts)
        return tuple(map(call.result, (values, inverse, *extras)))


@public
def lookup(
    values: Any, vocabulary: Any, *, default_value: Any = -1, backend: str | None = None
) -> Any:
    """Each value's position in a 1-D `vocabulary`, or `default_value` if it is not there.

    A repeated entry gives its first position. Numbers of different dtypes match when they are
    exactly equal, and NaN matches NaN. Bytes match the string that they encode in UTF-8.

    >>> strew.lookup(["b", "z", "a"], ["a", "b"])
    array([ 1, -1,  0])
    """
    op = "lookup"
    values = as_array(op, "values", as_variable_width(values))
    vocabulary = as_array(op, "vocabulary", as_variable_width(vocabulary))
    if len(vocabulary.shape) != 1:
        raise ValueError(f"{op}: vocabulary has shape {vocabulary.shape}, but must be 1-D.")
    dtype = dtypes.value_dtype(op, "values", values.dtype)
    missing = freeze(op, "default_value", -1 if default_value is None else default_value)
    default = scalar(op, "default_value", missing, INT64)
    with Call(op, backend, values, vocabulary) as call:
        positions = np.arange(len(vocabulary))
        if not prod(values.shape) or not len(vocabulary):
            vocabulary, positions = np.empty(0, dtype), positions[:0]
        elif dtypes.value_dtype(op, "vocabulary", vocabulary.dtype) != dtype:
            vocabulary, positions = _comparable(op, host(vocabulary), dtype)
        # The plan's dtype is that of the keys, since that decides which backends can run it.
        plan = DefaultPlan("Lookup", op, values.shape, dtype, 8 * prod(values.shape), None, default)
        return call.finish(plan, None, values, vocabulary, positions)


def _comparable(op: str, vocabulary: Array, dtype: DType) -> tuple[Array, Array]:
    """The entries that a value of `dtype` could equal, as that dtype, and their positions."""
    families = {
        "string" if dtypes.is_string(d) else d.kind if d.kind in "mM" else "number"
        for d in (vocabulary.dtype, dtype)
    }
    if len(families) > 1:
        raise TypeError(
            f"{op}: values of dtype {dtypes.name(dtype)} can never equal "
            f"a vocabulary of dtype {dtypes.name(vocabulary.dtype)}."
        )
    if families == {"string"}:
        return vocabulary, np.arange(len(vocabulary))
    positions = np.flatnonzero(representable(vocabulary, dtype))
    return dtypes.convert(vocabulary[positions], dtype), positions
