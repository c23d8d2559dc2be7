"""Reading the arguments that are not arrays: sizes, shapes, names, flags and scalars."""

from __future__ import annotations

import datetime
import numbers
import operator
import reprlib
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import DType, Shape
from .._base.errors import one_of
from .._base.scalars import Frozen, freeze
from . import libraries
from .arrays import as_any_array, host


def _wrong_type(op: str, name: str, due: str, value: Any) -> TypeError:
    return TypeError(f"{op}: {name} must be {due}, not {reprlib.repr(value)}.")


def as_int(op: str, name: str, value: Any) -> int:
    if type(value) is int:
        return value
    try:
        if isinstance(value, bool | np.bool_ | list | tuple | range):
            raise TypeError
        return operator.index(value if hasattr(value, "__index__") else np.asarray(value))
    except (TypeError, ValueError):
        raise _wrong_type(op, name, "an integer", value) from None


def as_size(op: str, name: str, value: Any) -> int:
    if (size := as_int(op, name, value)) < 0:
        raise ValueError(f"{op}: {name} is {size}, but may not be negative.")
    return size


def as_real(op: str, name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or value != value:
        raise _wrong_type(op, name, "a number", value)
    return float(value)


def as_flag(op: str, name: str, value: Any) -> bool:
    try:
        return bool(value)
    except (TypeError, ValueError):
        raise _wrong_type(op, name, "True or False", value) from None


def as_choice(op: str, name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{op}: {name} is {reprlib.repr(value)}, but must be {one_of(choices)}.")
    return choices[choices.index(value)]


def as_shape(op: str, name: str, shape: Any) -> Shape:
    """A tuple of Python ints, from a sequence, an array or a single integer."""
    if not isinstance(shape, tuple | list):
        array = host(as_any_array(op, name, shape))
        if array.ndim > 1:
            raise ValueError(f"{op}: {name} must be 1-D, but has shape {array.shape}.")
        shape = array.ravel().tolist()
    sizes = enumerate(shape)
    return tuple([n if type(n) is int else as_int(op, f"{name}[{axis}]", n) for axis, n in sizes])


def as_dtype(op: str, name: str, dtype: Any) -> DType:
    if type(dtype).__module__ == "torch":
        dtype = libraries.adapter("torch").numpy_dtype(op, "the result", dtype)
    try:
        result = np.dtype(dtype)
    except (TypeError, ValueError, RecursionError):
        shown = reprlib.repr(dtype)
        raise TypeError(f"{op}: {name} is {shown}, which NumPy does not know.") from None
    return dtypes.value_dtype(op, "the result", result)


def as_scalar(op: str, name: str, value: Any) -> Frozen:
    if type(value) in (bool, int, float, complex):
        return freeze(np.array(value), is_python=True)
    known = isinstance(value, list | tuple | range | str | bytes) or hasattr(value, "__array__")
    array = host(as_any_array(op, name, value)) if known else np.array(value)
    if array.ndim:
        raise ValueError(f"{op}: {name} must be a scalar, but has shape {array.shape}.")
    return freeze(array)


def as_reals(op: str, name: str, value: Any) -> float | tuple[float, ...]:
    """One number, or a tuple for a list or a 1-D array of them."""
    if not (isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1):
        return as_real(op, name, value)
    items = value if isinstance(value, list | tuple) else value.tolist()
    return tuple(as_real(op, f"{name}[{n}]", x) for n, x in enumerate(items))


def as_window(op: str, name: str, value: Any) -> Any:
    """An int, a float or a `timedelta64`, above zero."""
    if isinstance(value, datetime.timedelta):
        longest = datetime.timedelta(days=10**8)  # More would wrap, as microseconds.
        exact = getattr(value, "to_timedelta64", None)  # pandas' own has nanoseconds.
        value = exact() if exact else np.timedelta64(min(value, longest))
    size: float
    if isinstance(value, np.timedelta64):
        size = 0 if np.isnat(value) else int(value.astype(np.int64))
    else:
        is_real = isinstance(value, float | np.floating)
        value = size = as_real(op, name, value) if is_real else as_int(op, name, value)
    if size <= 0:
        raise ValueError(f"{op}: {name} is {value}, but must be above 0.")
    return value
