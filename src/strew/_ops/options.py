"""Checks of the arguments that are not arrays: shapes, axes, modes and scalar values."""

from __future__ import annotations

import functools
import operator
import reprlib
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.dtypes import MAX_RANK, Array, DType, Shape
from .._base.errors import one_of
from .._base.indexing import MODES
from .arrays import as_array, host

Function = TypeVar("Function", bound=Callable[..., Any])

SKIP_ADVICE = 'To skip such updates, pass mode="drop".'


def cached(planner: Function) -> Function:
    """Remember recent plans, for arguments that mean the same whenever they are equal."""
    # Typed, so that 1, 1.0 and True stay apart, and so do the dtypes "l" and "q".
    remembering = functools.lru_cache(maxsize=512, typed=True)(planner)

    @functools.wraps(planner)
    def plan(*arguments: Any) -> Any:
        return (remembering if all(map(_is_key, arguments)) else planner)(*arguments)

    return cast(Function, plan)


def _is_key(value: Any) -> bool:
    dtype = value.dtype if type(value) is Frozen else value
    if isinstance(dtype, np.dtype):
        return dtype.metadata is None
    try:
        hash(value)
    except TypeError:
        return False
    return True


def as_int(op: str, name: str, value: Any) -> int:
    if type(value) is int:
        return value
    try:
        if isinstance(value, bool | np.bool_ | list | tuple | range):
            raise TypeError
        return operator.index(value if hasattr(value, "__index__") else np.asarray(value))
    except (TypeError, ValueError):
        raise TypeError(f"{op}: {name} must be an integer, not {reprlib.repr(value)}.") from None


def as_size(op: str, name: str, value: Any) -> int:
    if (size := as_int(op, name, value)) < 0:
        raise ValueError(f"{op}: {name} is {size}, but may not be negative.")
    return size


def as_shape(op: str, shape: Any, name: str = "shape") -> Shape:
    """A tuple of Python ints, from a sequence, an array or a single integer."""
    if type(shape) is tuple:
        for size in shape:
            if type(size) is not int:
                break
        else:
            return shape
    if not isinstance(shape, tuple | list):
        array = host(as_array(op, name, shape))
        if array.ndim > 1:
            raise ValueError(f"{op}: {name} must be 1-D, but has shape {array.shape}.")
        shape = array.ravel().tolist()
    return tuple(as_int(op, f"{name}[{axis}]", size) for axis, size in enumerate(shape))


def count_elements(op: str, shape: Shape, name: str = "shape") -> int:
    """The number of elements in a shape, which may have no negative size."""
    count = 1
    for size in shape:
        if size < 0:
            raise ValueError(f"{op}: {name} is {shape}, but sizes may not be negative.")
        count *= size
    return count


def result_bytes(op: str, shape: Shape, dtype: DType) -> int:
    """The size of a result. The engine refuses one that is too large for memory."""
    count = count_elements(op, shape)
    if len(shape) > MAX_RANK:
        raise ValueError(f"{op}: the result has {len(shape)} axes, but the limit is {MAX_RANK}.")
    if count == 0:
        extent = count_elements(op, tuple(size for size in shape if size))
        if extent * max(dtype.itemsize, 8) > sys.maxsize:
            raise ValueError(f"{op}: shape {shape} is too large for an array, even an empty one.")
    return count * dtype.itemsize


def as_axis(op: str, axis: Any, rank: int, of: str) -> int:
    if not -rank <= (number := as_int(op, "axis", axis)) < rank:
        raise ValueError(f"{op}: axis is {axis}, but {of} has {rank} axes.")
    return number % rank


def check_choice(op: str, name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{op}: {name} is {value!r}, but must be {one_of(choices)}.")


def check_indices(op: str, name: str, dtype: DType, mode: str = "raise") -> None:
    if dtype.kind not in "iu":
        advice = " To turn strings into ids, use strew.unique or strew.lookup."
        raise TypeError(
            f"{op}: {name} must be integers, but the dtype is {dtypes.name(dtype)}."
            + advice * dtypes.is_string(dtype)
        )
    if mode not in MODES:
        check_choice(op, "mode", mode, MODES)


class Frozen(NamedTuple):
    """A scalar in a form that is safe as a cache key, where 0.0 would equal -0.0."""

    dtype: DType
    bits: bytes | Identity
    is_python: bool
    code: str = ""  # Tells apart dtypes that are equal, as "l" and "q" are.


class Identity:
    """Holds an array that has no bits to compare, so its plan is never found again."""

    def __init__(self, array: Array) -> None:
        self.array = array


def freeze(op: str, name: str, value: Any) -> Any:
    """A scalar argument as a planner takes it. `thaw` gives it back."""
    kind = type(value)
    if value is None or kind in (int, bool, str, bytes) or (kind is float and abs(value) > 0):
        return value
    if kind is float:
        return _freeze_float(value.hex())
    known = isinstance(value, list | tuple | range | complex) or hasattr(value, "__array__")
    array = host(as_array(op, name, value)) if known else np.array(value)
    if array.ndim:
        raise ValueError(f"{op}: {name} must be a scalar, but has shape {array.shape}.")
    opaque = array.dtype.hasobject or array.dtype.itemsize == 0
    return Frozen(
        array.dtype,
        Identity(array.copy()) if opaque else array.tobytes(),
        kind is complex,
        array.dtype.char,
    )


@functools.cache
def _freeze_float(text: str) -> Frozen:
    """Only zeros and NaN come here, so the cache stays small."""
    return Frozen(dtypes.FLOAT64, np.float64(float.fromhex(text)).tobytes(), True)


def thaw(op: str, name: str, value: Any) -> Array:
    if not isinstance(value, Frozen):
        array: Array = as_array(op, name, value)
        return array
    if isinstance(value.bits, Identity):
        return value.bits.array
    return np.frombuffer(value.bits, value.dtype).reshape(()).copy()


def scalar(op: str, name: str, value: Any, dtype: DType) -> Array:
    """A frozen scalar as a read-only 0-d array of `dtype`, or of a wider string. None is zero."""
    array = dtypes.zero(dtype) if value is None else thaw(op, name, value)
    array = cast_exactly(op, name, array, dtype)
    array = (
        np.array(array).view(dtype)
        if array.dtype == dtype and not dtype.hasobject
        else np.array(array)
    )
    array.flags.writeable = False
    return array
