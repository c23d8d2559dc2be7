"""Python lists and scalars as arrays, without the changes that NumPy would make in silence."""

from __future__ import annotations

import numbers
import sys
from typing import Any

import numpy as np

from .._base.casting import ends_in_nul
from .._base.dtypes import Array
from .._base.errors import element


def from_python(op: str, name: str, x: Any) -> Array:
    """`np.asarray`, except that whatever it would change is kept as objects or refused."""
    if "numpy.ma" in sys.modules and isinstance(x, list | tuple):
        _refuse_masks(op, name, x, ())
    try:
        array = np.asarray(x)
    except UnicodeError:
        return np.array(x, object)  # Strings mixed with bytes that are not ASCII.
    except ValueError as error:
        raise ValueError(f"{op}: {name} is not rectangular: {error}") from None
    if array.dtype.kind in "US":
        items = np.array(x, object)
        for position, item in enumerate(items.flat):
            if not isinstance(item, str | bytes | np.ndarray):
                where = element(name, array.shape, position)
                raise ValueError(f"{op}: {where} is {item!r}, but other entries are strings.")
        if any(ends_in_nul(item) for item in items.flat if isinstance(item, str | bytes)):
            return items
    elif array.dtype == np.float64 and array.size > 1 and not isinstance(x, range):
        # NumPy makes floats of integers that no one integer dtype holds, such as -1 and 2**63.
        first = x
        while isinstance(first, list | tuple):
            first = first[0]
        if isinstance(first, int | np.integer):
            items = np.array(x, object)
            if all(isinstance(item, int | np.integer) for item in items.flat):
                return integers(items)
    return array


def integers(items: Array) -> Array:
    """Objects that are all integers, as int64 or uint64 if either holds them."""
    values = [int(item) for item in items.flat]
    low, high = min(values, default=0), max(values, default=0)
    if low >= -(2**63) and high < 2**63:
        return np.array(values, np.int64).reshape(items.shape)
    return np.array(values, np.uint64).reshape(items.shape) if low >= 0 and high < 2**64 else items


def _refuse_masks(op: str, name: str, items: Any, path: tuple[int, ...]) -> None:
    nested = list, tuple, np.ma.MaskedArray
    if not any(issubclass(kind, nested) for kind in set(map(type, items))):
        return
    for n, item in enumerate(items):
        if isinstance(item, list | tuple):
            _refuse_masks(op, name, item, (*path, n))
        elif np.ma.is_masked(item):
            where = ", ".join(map(str, (*path, n, *np.argwhere(item.mask)[0])))
            raise ValueError(
                f"{op}: {name}[{where}] is masked. Fill or remove masked entries first."
            )


def without_nulls(op: str, name: str, array: Array) -> Array:
    """Refuse None among numbers, which would otherwise pass for strings, being objects."""
    if array.dtype.kind == "O" and any(isinstance(item, numbers.Number) for item in array.flat):
        for position, item in enumerate(array.flat):
            if item is None:
                where = element(name, array.shape, position)
                raise ValueError(f"{op}: {where} is null. Fill or remove nulls first.")
    return array
