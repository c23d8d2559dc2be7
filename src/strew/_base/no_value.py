"""What a result holds where it has no value, such as the mean of an empty segment.

That is the user's `default_value`, or else NaN or NaT. In a dtype that has neither, the kernel
writes a placeholder, and the call is an error if it had to.
"""

from __future__ import annotations

import numpy as np

from . import dtypes
from .dtypes import Array, DType
from .errors import at_element
from .scalars import Frozen, freeze, scalar

_NAN = freeze(np.array(np.nan), is_python=True)


def missing_value(dtype: DType) -> Frozen | None:
    """NaN or NaT as a `default_value`, or None if the dtype has neither."""
    if dtypes.kind(dtype) == "time":
        return freeze(np.array("NaT", dtypes.native(dtype)))
    return _NAN if dtypes.kind(dtype) in ("float", "complex") else None


def no_value(op: str, default: Frozen | None, dtype: DType, reduce: str) -> tuple[Array, bool]:
    """What a kernel is to write where there is no value, and whether that is only a placeholder."""
    if given := default or missing_value(dtype):
        return scalar(op, "default_value", given, dtype), False
    if dtypes.is_string(dtype):
        return scalar(op, "default_value", None, dtype), True
    # A result that lacks the placeholder needs no further check, so it is an unlikely value.
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return scalar(op, "default_value", low if reduce == "max" else high, dtype), True


def advice(dtype: DType) -> str:
    """The end of each error about a place that has no value."""
    return f"{dtypes.name(dtype)} has no NaN to show that. Pass default_value."


def require_values(op: str, name: str, positions: Array, dtype: DType) -> None:
    """Raise if any of the positions from which a result is taken is -1."""
    if (blank := np.asarray(positions) < 0).any():
        fact = f"has no value, and {advice(dtype)}"
        raise at_element(ValueError, op, name, blank.shape, int(blank.argmax()), None, fact)
