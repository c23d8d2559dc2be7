"""Arrays of Python objects, which count as strings: nulls and numbers among them."""

from __future__ import annotations

import numbers
import sys
from typing import Any

import numpy as np

from .._base.dtypes import Array
from .._base.errors import TAKES_DTYPE, at_element


def is_missing(item: Any) -> bool:
    """Whether this is None or pandas' NA."""
    return item is None or item is getattr(sys.modules.get("pandas"), "NA", None)


def is_null(item: Any) -> bool:
    """Among strings, NaN is a null too."""
    return bool(np.isnan(item)) if isinstance(item, float | np.floating) else is_missing(item)


def is_integer(item: Any) -> bool:
    """NumPy's timedelta64 is a subclass of its integers."""
    return isinstance(item, int | np.integer) and not isinstance(item, np.timedelta64)


def integers(items: Array) -> Array:
    """The objects as int64 or uint64, if all are integers and either holds them."""
    if not all(map(is_integer, items.flat)):
        return items
    values = [int(item) for item in items.flat]
    low, high = min(values, default=0), max(values, default=0)
    if low >= -(2**63) and high < 2**63:
        return np.array(values, np.int64).reshape(items.shape)
    return np.array(values, np.uint64).reshape(items.shape) if low >= 0 and high < 2**64 else items


def refuse_missing_numbers(op: str, name: str, items: Array) -> None:
    if any(isinstance(item, numbers.Number) for item in items.flat):
        for position, item in enumerate(items.flat):
            if is_missing(item):
                fact = "is null. Fill or remove nulls first."
                raise at_element(ValueError, op, name, items.shape, position, None, fact)


def refuse_numbers(op: str, name: str, items: Array) -> None:
    """Raise if the objects are numbers, which would get "" for their zero.

    The first that is not null decides, so that a gather does not read its whole table.
    """
    present = ((n, item) for n, item in enumerate(items.flat) if not is_null(item))
    position, first = next(present, (0, None))
    if not isinstance(first, numbers.Number | np.bool_) or isinstance(first, np.timedelta64):
        return
    if integers(items) is items:
        for n, item in enumerate(items.flat):
            if is_integer(item) and _outgrows_floats(int(item)):
                fact = (
                    f"is {item}, but no integer dtype holds all of {name}, and floats may round "
                    f"it. Convert {name} to one dtype first."
                )
                raise at_element(ValueError, op, name, items.shape, n, item, fact)
    advice = f"Convert {name} to a numeric dtype first"
    advice += ', or pass dtype="float64"' * (op in TAKES_DTYPE and name != "x")
    fact = f"is {first!r}, but dtype object is for strings. {advice}."
    raise at_element(TypeError, op, name, items.shape, position, first, fact)


def _outgrows_floats(number: int) -> bool:
    """Whether float64 rounds it, or it is too large for NumPy to try floats."""
    return abs(number) >= 2**63 or float(number) != number
