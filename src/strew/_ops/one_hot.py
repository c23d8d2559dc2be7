"""One-hot encoding."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
from numpy import ndarray

from .._base import dtypes
from .._base.casting import representable
from .._base.dtypes import Array, DType, Shape
from .._base.indexing import Indexing
from .._base.plans import OneHotPlan
from .._engine.dispatch import run
from .arrays import as_dtype, as_indices
from .entry import public
from .options import (
    Frozen,
    as_axis,
    as_int,
    as_size,
    cached,
    check_indices,
    freeze,
    result_bytes,
    scalar,
    thaw,
)


@public
def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = 1,
    off_value: Any = 0,
    *,
    axis: int = -1,
    dtype: Any = None,
    mode: str = "drop",
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """Add an axis of size `depth` that is `on_value` at each index and `off_value` elsewhere.

    Args:
        indices: Integers of any shape.
        depth: The size of the new axis.
        on_value: The value at each index.
        off_value: The value everywhere else.
        axis: Where the new axis goes in the result.
        dtype: The result's dtype. By default it is that of `on_value` and `off_value`, where
            Python numbers count as float32 (complex64 if complex) and two Python bools as bool.
        mode: What an index outside [0, depth) does. "drop" gives a row that is all off;
            the others are "raise", "wrap" and "clip".
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.one_hot([0, 2, -1], 3)
    array([[1., 0., 0.],
           [0., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    """
    op = "one_hot"
    if type(indices) is not ndarray:
        indices = as_indices(op, "indices", indices, mode)
    if type(on_value) is not int or type(off_value) is not int:
        on_value, off_value = freeze(op, "on_value", on_value), freeze(op, "off_value", off_value)
    if type(depth) is not int or type(axis) is not int:
        depth, axis = as_int(op, "depth", depth), as_int(op, "axis", axis)
    plan = _plan(indices.shape, indices.dtype, depth, on_value, off_value, axis, dtype, mode)
    return run(plan, backend, out, indices)


@cached
def _plan(
    indices: Shape,
    index_dtype: DType,
    depth: int,
    on_value: Any,
    off_value: Any,
    axis: int,
    dtype: Any,
    mode: str,
) -> OneHotPlan:
    op = "one_hot"
    check_indices(op, "indices", index_dtype, mode)
    depth = as_size(op, "depth", depth)
    axis = as_axis(op, axis, len(indices) + 1, "the result")
    on, off = _values(on_value, off_value, dtype)
    shape = (*indices[:axis], depth, *indices[axis:])
    count = prod(indices)
    advice = 'To give such indices a row that is all off, pass mode="drop".'
    indexing = Indexing(
        "indices", indices, index_dtype, mode, (depth,), count, count * depth, 1, "depth", 0, advice
    )
    indexing.lanes = prod(indices[axis:])
    nbytes = result_bytes(op, shape, on.dtype)
    return OneHotPlan("OneHot", op, shape, on.dtype, nbytes, None, indexing, on, off)


@cached
def _values(on_value: Any, off_value: Any, dtype: Any) -> tuple[Array, Array]:
    op = "one_hot"
    target = _default_dtype(on_value, off_value) if dtype is None else as_dtype(op, dtype)
    if dtypes.is_string(target) and type(off_value) is int and off_value == 0:
        off_value = None  # The signature's 0 stands for the empty string.
    for name, value in ("on_value", on_value), ("off_value", off_value):
        _check_not_rounded(name, value, target if dtype is None else None)
    off = scalar(op, "off_value", off_value, target)
    on = scalar(op, "on_value", on_value, off.dtype)
    return on, scalar(op, "off_value", off_value, on.dtype)


def _check_not_rounded(name: str, value: Any, inferred: DType | None) -> None:
    """An integer is rounded only into a float dtype that the user has asked for."""
    if inferred is None or value is None or dtypes.kind(inferred) not in ("float", "complex"):
        return
    array = thaw("one_hot", name, value)
    if array.dtype.kind in "iu" and not representable(array.reshape(1), inferred).all():
        raise ValueError(
            f"one_hot: {name} is {array}, which {dtypes.name(inferred)} would round. "
            "To keep it exact, pass an integer dtype."
        )


def _default_dtype(on_value: Any, off_value: Any) -> DType:
    """Values with a dtype of their own decide; Python numbers follow them."""
    op = "one_hot"
    given = {"on_value": on_value, "off_value": off_value}
    arrays = {name: thaw(op, name, value) for name, value in given.items() if value is not None}
    own = [
        dtypes.value_dtype(op, name, array.dtype)
        for name, array in arrays.items()
        if not _is_python_number(given[name])
    ]
    if own:
        try:
            return own[0] if own[0] == own[-1] else np.promote_types(*own)
        except TypeError:
            raise TypeError(
                f"{op}: on_value is {own[0]} and off_value is {own[1]}, which have no common dtype."
            ) from None
    kinds = {array.dtype.kind for array in arrays.values()}
    if kinds == {"b"}:
        return dtypes.BOOL
    return np.dtype(np.complex64) if "c" in kinds else dtypes.FLOAT32


def _is_python_number(value: Any) -> bool:
    return value.is_python if isinstance(value, Frozen) else isinstance(value, int | float)
