"""Scalar arguments, such as `default_value`, and the cache that spares casting them again."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from . import dtypes
from .casting import cast_exactly
from .dtypes import Array, DType

Function = TypeVar("Function", bound=Callable[..., Any])


def is_plain(dtype: DType) -> bool:
    """Whether this dtype is no more than its class: it has no metadata, unit, width or storage."""
    return dtype.isbuiltin > 0 and not dtype.hasobject


class Frozen(NamedTuple):
    """A scalar as a key of a cache. Its value would not do, since 0.0 equals -0.0."""

    key: object
    array: Array
    is_python: bool  # A Python number has no dtype of its own.

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frozen) and self.key == other.key


def freeze(array: Array, is_python: bool = False) -> Frozen:
    key = (type(array.dtype), array.tobytes(), is_python) if is_plain(array.dtype) else object()
    return Frozen(key, array.copy(), is_python)


def cached(function: Function) -> Function:
    """Remember a function of names, dtypes and frozen scalars, for plain dtypes."""
    # Typed, so that the dtypes "l" and "q", which are equal, stay apart.
    remembering = functools.lru_cache(maxsize=512, typed=True)(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        for value in arguments:
            dtype = value.array.dtype if type(value) is Frozen else value
            if isinstance(dtype, np.dtype) and not is_plain(dtype):
                return function(*arguments)
        return remembering(*arguments)

    return cast(Function, call)


@cached
def scalar(op: str, name: str, value: Frozen | int | float | None, dtype: DType) -> Array:
    """A scalar as a read-only 0-d array of `dtype`, or of a wider string. None is zero."""
    given = value.array if isinstance(value, Frozen) else np.array(value)
    array = np.array(dtypes.zero(dtype) if value is None else cast_exactly(op, name, given, dtype))
    if array.dtype == dtype and not dtype.hasobject:
        array = array.view(dtype)  # An equal dtype may have another name, or other metadata.
    array.flags.writeable = False
    return array
