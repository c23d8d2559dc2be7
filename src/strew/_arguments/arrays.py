"""Turning what users pass into NumPy arrays. Tensors pass through."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Number
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._base.dtypes import Array
from .._base.errors import at_element
from .._base.limits import UNCHECKED_BYTES
from .._base.text_sizes import require_text
from .._engine.tensor import Tensor, stored
from . import columns, libraries, lists, objects

_PLAIN = (list, tuple, range, int, float, complex, str, bytes)


def as_array(op: str, name: str, x: Any) -> Any:
    """A NumPy array or a `Tensor`, copying only if `x` is not laid out as an array already."""
    if type(x) is np.ndarray and x.dtype.kind != "O":
        return x
    array = as_any_array(op, name, x)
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
            fact = "is masked. Fill or remove masked entries first."
            raise at_element(ValueError, op, name, x.shape, int(np.argmax(mask)), None, fact)
        return np.asarray(x)
    if isinstance(x, _PLAIN):
        if (array := lists.from_python(op, name, x)).dtype.kind == "O":
            objects.refuse_missing_numbers(op, name, array)
        return array
    if (framework := libraries.framework_of(x)) == "xarray":
        return as_any_array(op, name, x.data)
    if framework == "dask":  # `np.asarray` would lose its masks and nulls.
        return as_any_array(op, name, libraries.in_memory(op, {name: x})[name])
    if framework == "torch":
        return libraries.adapter("torch").to_numpy(op, name, x)
    if framework == "jax":
        libraries.refuse_traced(op, name, x)
    if columns.is_column(x):
        return columns.to_numpy(op, name, x)
    if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
        return np.from_dlpack(x)
    if type(x).__module__.startswith("scipy.sparse"):
        raise TypeError(
            f"{op}: {name} is a SciPy sparse {type(x).__name__}, but must be dense. "
            "To get its entries, use strew.Sparse.from_scipy."
        )
    is_sequence = isinstance(x, Sequence) and not isinstance(x, memoryview)
    if is_sequence and len(x) and isinstance(x[0], str | bytes | list | tuple):
        return as_any_array(op, name, list(x))
    array = np.asarray(x)
    if array.dtype.kind == "O" and array.ndim == 0 and array.item() is x:
        raise TypeError(f"{op}: {name} must be array-like, not {type(x).__name__}.")
    return array


class Masked(NamedTuple):
    """Values of which some are masked or null, for an op that is to skip those."""

    array: Array  # Arbitrary where the mask is true.
    mask: Array

    def filled(self, value: Any) -> Array:
        return np.where(self.mask, np.asarray(value, self.array.dtype), self.array)


def as_skippable(op: str, name: str, x: Any) -> Any:
    """Like `as_any_array`, but `Masked` if any entry is masked or null."""
    if isinstance(x, np.ndarray):
        array, mask = np.asarray(x), getattr(x, "mask", None)
    elif columns.is_column(x):
        array, mask = columns.read(op, name, x)
    elif isinstance(x, list | tuple):
        array, mask = _numbers_and_nulls(op, name, lists.from_python(op, name, x))
    else:
        return as_any_array(op, name, x)
    return Masked(array, np.asarray(mask)) if mask is not None and mask.any() else array


def _numbers_and_nulls(op: str, name: str, items: Array) -> tuple[Array, Array | None]:
    if items.dtype.kind != "O" or not any(isinstance(item, Number) for item in items.flat):
        return items, None
    nulls = np.fromiter(map(objects.is_missing, items.flat), bool).reshape(items.shape)
    filled = np.where(nulls, items.flat[nulls.argmin()], items)
    return lists.from_python(op, name, filled.tolist()), nulls


def refuse_hidden(op: str, name: str, x: Any, hidden: Masked) -> NoReturn:
    """For an op that would skip the masked or null entries of `x`, if it were asked to."""
    what = "masked" if isinstance(x, np.ndarray) else "null"
    fact = f"is {what}. To leave such entries out, pass skip_nan=True."
    raise at_element(ValueError, op, name, hidden.mask.shape, int(hidden.mask.argmax()), None, fact)


def as_variable_width(op: str, name: str, x: Any) -> Any:
    """A flat list of strings as an array whose size follows the text, not rows x longest."""
    if isinstance(x, list | tuple) and x and isinstance(x[0], str | bytes):
        kinds = set(map(type, x))
        if all(issubclass(kind, bytes) for kind in kinds):
            return np.array(x, object)
        if all(issubclass(kind, str) for kind in kinds):
            if 4 * sum(map(len, x)) > UNCHECKED_BYTES:
                require_text(op, 16 * len(x), (np.array(x, object), 1), what=name)
            try:
                return np.array(x, np.dtypes.StringDType())
            except UnicodeError:  # Lone surrogates have no UTF-8.
                return np.array(x, object)
    return x


def as_keys(op: str, name: str, x: Any) -> Any:
    return as_array(op, name, as_variable_width(op, name, x))


def as_indices(op: str, name: str, x: Any, mode: str | None = None) -> Any:
    """Like `as_array`, but an empty list is int64. The plan checks the dtype.

    An op that has a `mode` passes it. With "drop", a null or a masked entry becomes -1.
    """
    if type(x) is np.ndarray:
        return x
    x = libraries.unlabelled(libraries.in_memory(op, {name: x})[name])
    if mode == "drop" and isinstance(x, np.ndarray) and np.any(getattr(x, "mask", False)):
        array, nulls = as_skippable(op, name, x)
    elif isinstance(x, np.ndarray | Tensor):
        return as_any_array(op, name, x)
    elif isinstance(x, _PLAIN) or not columns.is_column(x):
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
                fact = f"is {item}, which is beyond any array's size."
                raise at_element(IndexError, op, name, array.shape, position, item, fact)
            items[position] = -1 if item < 0 else 2**63 - 1
    return np.array(items, np.int64).reshape(array.shape)


def host(x: Any) -> Array:
    """The values of an array or `Tensor` on the host, without a copy where possible."""
    array: Array = stored(x).host() if isinstance(x, Tensor) else x
    return array


def is_nested(row_splits: Any) -> bool:
    """Whether this is a list of levels, and not one array of splits."""
    if not isinstance(row_splits, (list, tuple)) or not row_splits:
        return False
    first = row_splits[0]
    return isinstance(first, (list, tuple, range)) or len(getattr(first, "shape", ())) > 0


def as_levels(op: str, name: str, row_splits: Any) -> Any:
    """One array of row splits, or a list of them."""
    if is_nested(row_splits):
        return [as_indices(op, f"{name}[{n}]", level) for n, level in enumerate(row_splits)]
    return as_indices(op, name, row_splits)
