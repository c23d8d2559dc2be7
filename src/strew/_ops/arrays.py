"""Turning what users pass into NumPy arrays. Tensors pass through."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.casting import always_fits, cast_exactly, check_cast
from .._base.dtypes import Array, DType
from .._base.errors import element
from .._engine.tensor import Tensor, from_host, stored
from . import columns, frameworks, lists, objects

_PLAIN = (list, tuple, range, int, float, complex, str, bytes)


def as_array(op: str, name: str, x: Any) -> Any:
    """A NumPy array or a `Tensor`, copying only if `x` is not laid out as an array already."""
    if type(x) is np.ndarray and x.dtype.kind != "O":
        return x
    array = as_any_array(op, name, x)
    # A scalar such as 2**70 may be a default, which is yet to take the data's dtype.
    return _without_boxed_numbers(op, name, array) if array.shape else array


def _without_boxed_numbers(op: str, name: str, array: Any) -> Any:
    if isinstance(array, np.ndarray) and array.dtype.kind == "O":
        objects.refuse_numbers(op, name, array)
    return array


def as_any_array(op: str, name: str, x: Any) -> Any:
    """Like `as_array`, for a caller that casts or checks objects, which may then be numbers."""
    if type(x) is np.ndarray:
        return x
    if isinstance(x, Tensor):
        stored(x, op)
        return x
    if isinstance(x, np.ndarray | np.generic):
        if np.any(mask := getattr(x, "mask", False)):
            where = element(name, x.shape, int(np.argmax(mask)))
            raise ValueError(f"{op}: {where} is masked. Fill or remove masked entries first.")
        return np.asarray(x)
    if isinstance(x, _PLAIN):
        if (array := lists.from_python(op, name, x)).dtype.kind == "O":
            objects.refuse_missing_numbers(op, name, array)
        return array
    if frameworks.owner(x) == "torch":
        return frameworks.adapter("torch").to_numpy(op, name, x)
    if columns.is_column(x):
        return columns.to_numpy(op, name, x)
    if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
        return np.from_dlpack(x)
    if type(x).__module__.startswith("scipy.sparse"):
        raise TypeError(
            f"{op}: {name} is a SciPy sparse {type(x).__name__}, but must be dense. "
            "To get its entries, use strew.Sparse.from_scipy."
        )
    array = np.asarray(x)
    if array.dtype.kind == "O" and array.ndim == 0 and array.item() is x:
        raise TypeError(f"{op}: {name} must be array-like, not {type(x).__name__}.")
    return array


def as_variable_width(x: Any) -> Any:
    """A flat list of strings as an array whose size follows the text, not rows x longest."""
    if isinstance(x, list | tuple) and x and isinstance(x[0], str | bytes):
        kinds = set(map(type, x))
        if all(issubclass(kind, bytes) for kind in kinds):
            return np.array(x, object)
        if all(issubclass(kind, str) for kind in kinds):
            try:
                return np.array(x, np.dtypes.StringDType())
            except UnicodeError:  # Lone surrogates have no UTF-8.
                return np.array(x, object)
    return x


def as_indices(op: str, name: str, x: Any, mode: str | None = None) -> Any:
    """Like `as_array`, but an empty list is int64. The plan checks the dtype.

    An op that has a `mode` passes it. With "drop", a null becomes -1, which that mode skips.
    """
    if isinstance(x, np.ndarray | Tensor):
        return as_any_array(op, name, x)
    if isinstance(x, _PLAIN) or not columns.is_column(x):
        read = lists.from_python if isinstance(x, _PLAIN) else as_any_array
        array, nulls = read(op, name, x), None
        if array.size == 0 and isinstance(x, _PLAIN):
            return array.astype(np.int64)
        if array.dtype.kind == "O":
            nulls = np.fromiter(map(objects.is_missing, array.flat), bool).reshape(array.shape)
    else:
        array, nulls = columns.read(op, name, x)
    if mode != "drop":
        advice = "" if mode is None else 'To skip nulls, pass mode="drop".'
        columns.refuse_nulls(op, name, nulls, advice)
    elif nulls is not None and nulls.any() and array.dtype.kind in "iuO":
        if array.dtype == np.uint64:
            array = np.minimum(array, 2**63 - 1)  # Still beyond any array's size.
        array = np.where(nulls, -1, array.astype(np.int64) if array.dtype.kind == "u" else array)
    return _unboxed_indices(op, name, array, mode) if array.dtype.kind == "O" else array


def _unboxed_indices(op: str, name: str, array: Array, mode: str | None) -> Array:
    """Objects as int64, if they are all integers."""
    items = array.ravel().tolist()
    if any(isinstance(item, bool) or not objects.is_integer(item) for item in items):
        return array
    for position, item in enumerate(items):
        if not -(2**63) <= item < 2**63:
            if mode not in ("drop", "clip"):
                where = element(name, array.shape, position)
                raise IndexError(f"{op}: {where} is {item}, which is beyond any array's size.")
            items[position] = -1 if item < 0 else 2**63 - 1
    return np.array(items, np.int64).reshape(array.shape)


def host(x: Any) -> Array:
    """The values of an array or `Tensor` on the host, without a copy where possible."""
    array: Array = stored(x).host() if isinstance(x, Tensor) else x
    return array


def as_values(op: str, name: str, x: Any, dtype: Any) -> Any:
    """Like `as_array`, for values that a kernel will cast to `dtype` unless that is None.

    Kernels cast numbers block by block. Other casts are made here.
    """
    array = as_any_array(op, name, x)
    if dtype is None or (target := as_dtype(op, dtype)).kind == array.dtype.kind == "O":
        return _without_boxed_numbers(op, name, array)
    if {dtypes.kind(array.dtype), dtypes.kind(target)} & {"string", "time"}:
        return on_host(array, lambda values: cast_exactly(op, name, values, target))
    return array


def on_host(x: Any, change: Callable[[Array], Array]) -> Any:
    """Apply a NumPy function to an array, or to a `Tensor`, which stays on its backend."""
    return from_host(change(host(x)), stored(x).slot) if isinstance(x, Tensor) else change(x)


def check_values(op: str, name: str, x: Any, dtype: DType) -> None:
    """Raise unless every number in `x` fits `dtype`."""
    if not always_fits(x.dtype, dtype):
        check_cast(op, name, host(x), dtype)


def as_dtype(op: str, dtype: Any) -> DType:
    """The `dtype=` argument as a supported dtype."""
    if type(dtype).__module__ == "torch":
        dtype = frameworks.adapter("torch").numpy_dtype(op, "the result", dtype)
    try:
        result = np.dtype(dtype)
    except (TypeError, ValueError, RecursionError):
        raise TypeError(
            f"{op}: dtype is {reprlib.repr(dtype)}, which NumPy does not know."
        ) from None
    return dtypes.value_dtype(op, "the result", result)


def as_entries(op: str, values: Any, default: Any) -> Any:
    """Like `as_array`. No values give no sign of their kind, so a string default decides."""
    array = as_array(op, "values", values)
    if isinstance(default, str) and array.shape == (0,) and array.dtype.kind in "if":
        return on_host(array, lambda _: np.empty(0, np.dtypes.StringDType()))
    return array
