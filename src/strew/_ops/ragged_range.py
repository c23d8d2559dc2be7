"""`ragged_range`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.dtypes import FLOAT64, INT64, Array, DType
from .._base.errors import element
from .._base.plans import Plan
from .._engine.dispatch import Call
from .arrays import as_array, host
from .containers import Ragged
from .entry import public
from .splits import splits_from_lengths

OP = "ragged_range"


@public
def ragged_range(
    starts: Any, limits: Any, deltas: Any = 1, *, backend: str | None = None
) -> Ragged[Any]:
    """One row for each `np.arange(start, limit, delta)`.

    Each argument is 1-D or a scalar. The values have the arguments' common dtype, in which Python
    numbers follow the arrays. A float is `start + i * delta` in float64, rounded once, and a row
    stops short of its limit. A delta of zero, a NaN or an infinity is a `ValueError`.

    >>> strew.ragged_range([0, 5, 9], [3, 5, 5], [1, 1, -2]).to_lists()
    [[0, 1, 2], [], [9, 7]]
    """
    given = {"starts": starts, "limits": limits, "deltas": deltas}
    inputs = {name: as_array(OP, name, x) for name, x in given.items()}
    shapes = {x.shape for x in inputs.values()} - {()}
    if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        found = ", ".join(str(x.shape) for x in inputs.values())
        raise ValueError(
            f"{OP}: starts, limits and deltas have shapes {found}, "
            "but must be scalars, or 1-D and of one length."
        )
    rows = shapes.pop() if shapes else (1,)
    dtype = _common_dtype(given, inputs)
    is_float = dtypes.kind(dtype) == "float"
    first, limit, step = (
        np.broadcast_to(_widen(name, host(x), dtype, is_float), rows) for name, x in inputs.items()
    )
    lengths = (
        _count_floats(first, limit, step, dtype)
        if is_float
        else _count_integers(first, limit, step)
    )
    splits = splits_from_lengths(OP, lengths)
    total = int(splits[-1])
    plan = Plan("RaggedRange", OP, (total,), dtype, total * dtype.itemsize, None)
    with Call(OP, backend, *inputs.values()) as call:
        first = first if is_float else first.astype(INT64)
        return Ragged(call.finish(plan, None, first, step, splits), call.result(splits))


def _common_dtype(given: dict[str, Any], inputs: dict[str, Any]) -> DType:
    for name, x in inputs.items():
        if dtypes.kind(x.dtype) not in ("int", "float"):
            raise TypeError(
                f"{OP}: {name} must be real numbers, but the dtype is {dtypes.name(x.dtype)}."
            )
    weak = [
        n
        for n, x in given.items()
        if type(x) in (int, float) or (isinstance(x, list | tuple) and not x)
    ]
    own = [dtypes.native(x.dtype) for name, x in inputs.items() if name not in weak]
    floats = any(type(x) is float for x in given.values())
    if not own or (floats and all(dtype.kind in "iu" for dtype in own)):
        return FLOAT64 if floats else INT64
    if len(set(own)) == 1:
        return own[0]
    common = np.result_type(*(dtypes.FLOAT32 if dtypes.is_bfloat16(d) else d for d in own))
    # NumPy would make floats of uint64 beside a signed integer.
    return (
        np.dtype(np.uint64) if common.kind == "f" and all(d.kind in "iu" for d in own) else common
    )


def _widen(name: str, x: Array, dtype: DType, is_float: bool) -> Array:
    """A private copy as float64, int64 or uint64. Deltas may be negative for any dtype."""
    if is_float:
        x = dtypes.convert(cast_exactly(OP, name, x, dtype), FLOAT64).copy()
    else:
        wide = dtype if dtype == np.uint64 and name != "deltas" else INT64
        x = cast_exactly(OP, name, x, wide if name == "deltas" else dtype).astype(wide)
    bad = ~np.isfinite(x) | ((x == 0) & (name == "deltas"))
    if bad.any():
        position = int(bad.argmax())
        need = "finite and not zero" if name == "deltas" else "finite"
        raise ValueError(
            f"{OP}: {element(name, x.shape, position)} is {x.item(position)}, but must be {need}."
        )
    return x


def _count_integers(first: Array, limit: Array, step: Array) -> Array:
    """Exact over the whole range of int64, since every distance fits uint64."""
    rising = step > 0
    low, high = np.where(rising, first, limit), np.where(rising, limit, first)
    distance = high.astype(np.uint64) - low.astype(np.uint64)
    return np.where(high > low, (distance - 1) // np.abs(step).astype(np.uint64) + 1, 0)


def _count_floats(first: Array, limit: Array, step: Array, dtype: DType) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        counts = np.maximum(np.ceil((limit - first) / step), 0)

        def reaches_limit(places: Array) -> Array:
            values = dtypes.convert(dtypes.convert(first + places * step, dtype), FLOAT64)
            return np.where(step > 0, values >= limit, values <= limit)

        # Rounding can carry the last values onto the limit, so bisect for the first such.
        high = np.minimum(counts, 2.0**53)
        low = np.where(reaches_limit(high - 1), 0, high)
        while (low < high).any():
            middle = np.floor(low + (high - low) / 2).clip(max=high - 1)
            there, open_ = reaches_limit(middle), low < high
            low, high = (
                np.where(open_ & ~there, middle + 1, low),
                np.where(open_ & there, middle, high),
            )
    lengths: Array = np.where(high == 2.0**53, counts, high)
    return lengths
