"""Casts that refuse to change a value: floats may round, and nothing else may."""

from __future__ import annotations

import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from . import dtypes
from .dtypes import Array, DType
from .errors import at_element
from .limits import require_memory
from .text_sizes import pads_cheaply, require_text

_CHUNK = 1 << 15


def cast_exactly(op: str, argument: str, array: Array, dtype: DType) -> Array:
    """Convert to `dtype`, or raise. Fixed-width strings widen so that none is cut short."""
    if array.dtype == dtype:
        return array
    target = dtypes.kind(dtype)
    if target == "string":
        return _to_strings(op, argument, array, dtype)
    if target == "time":
        return _to_times(op, argument, array, dtype)
    if array.dtype.kind == "O":
        return _objects_to_numbers(op, argument, array, dtype)
    check_cast(op, argument, array, dtype)
    return dtypes.convert(array, dtype)


def fit_strings(op: str, argument: str, array: Array, dtype: DType) -> tuple[Array, DType]:
    """`cast_exactly` to fixed-width strings, and the dtype that holds them all.

    Where padding them to that would take far more memory than their text, it is left undone.
    """
    if array.dtype.kind == dtype.kind:
        dtype, items = np.promote_types(array.dtype, dtype), array
        cheap = pads_cheaply(array.size, dtype.itemsize, array.nbytes)
    else:
        texts = _recoded(op, argument, array, dtype)
        dtype, items = _wide_enough(dtype, texts), np.array(texts, object).reshape(array.shape)
        cheap = pads_cheaply(array.size, dtype.itemsize // dtype.alignment, sum(map(len, texts)))
    return items.astype(dtype, copy=False) if cheap else items, dtype


def always_fits(source: DType, target: DType) -> bool:
    """Whether every number of dtype `source` survives a cast to `target`, up to rounding."""
    if source == target:
        return True
    kinds = dtypes.kind(source), dtypes.kind(target)
    if "string" in kinds or "time" in kinds:
        return dtypes.native(source) == target
    if kinds[0] == "int" and kinds[1] in ("float", "complex") and target != np.float16:
        return True
    if dtypes.is_bfloat16(target):
        return kinds[0] == "bool"
    return bool(np.can_cast(dtypes.FLOAT32 if dtypes.is_bfloat16(source) else source, target))


def check_cast(op: str, argument: str, array: Array, dtype: DType) -> None:
    """Raise unless every number in `array` fits `dtype`. Needs no full-size temporary."""
    if always_fits(array.dtype, dtype) or array.size == 0:
        return
    if dtypes.kind(array.dtype) in ("string", "time", None):
        raise _misfit(op, argument, array, 0, dtype)
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    for start in range(0, array.size, _CHUNK):
        fits = _fits(np.asarray(flat[start : start + _CHUNK]), dtype)
        if not fits.all():
            raise _misfit(op, argument, array, start + int(fits.argmin()), dtype)


def representable(values: Array, dtype: DType) -> Array:
    """Which numbers or times `dtype` holds with no change at all, not even rounding."""
    if dtypes.kind(dtype) == "time":
        return np.asarray((values.astype(dtype).astype(values.dtype) == values) | np.isnat(values))
    there = dtypes.convert(values, dtype)
    back = dtypes.convert(there, values.dtype)
    if dtypes.is_half(values.dtype):
        values, back = (dtypes.convert(x, dtypes.FLOAT32) for x in (values, back))
    same = (back == values) | (np.isnan(back) & np.isnan(values))
    return np.asarray(_fits(values, dtype) & _fits(there, values.dtype) & same)


def _fits(values: Array, dtype: DType) -> Array:
    target = dtypes.kind(dtype)
    if dtypes.is_half(values.dtype) or values.dtype.kind == "b":
        values = dtypes.convert(values, dtypes.FLOAT32)
    fits: Array = np.ones(values.shape, bool)
    if values.dtype.kind == "c" and target != "complex":
        fits, values = values.imag == 0, values.real
    if target in ("float", "complex"):
        result = dtypes.convert(values, dtype)
        if dtypes.is_half(dtype):
            result = dtypes.convert(result, dtypes.FLOAT32)
        fits &= np.isfinite(result) | ~np.isfinite(values)
        return fits
    low, high = (0, 1) if target == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if values.dtype.kind == "f":
        # high + 1 is a power of two, so it is exact as a float; high may not be.
        fits &= (values >= float(low)) & (values < float(high + 1)) & (np.floor(values) == values)
    else:
        fits &= (values >= low) & (values <= high)
    return fits


def _objects_to_numbers(op: str, argument: str, array: Array, dtype: DType) -> Array:
    """Python numbers one by one, for integers that no single NumPy dtype holds."""
    result = np.empty(array.size, dtype)
    for position, item in enumerate(array.flat):
        try:
            value = np.asarray(item)
            if value.dtype.kind == "O" and isinstance(item, int):
                value = np.asarray(float(item) if dtypes.kind(dtype) != "int" else None)
            elif isinstance(item, Decimal):
                value = _from_decimal(item, dtype)
            check_cast(op, argument, value, dtype)
            result[position] = dtypes.convert(value, dtype)
        except (ValueError, OverflowError):
            raise _misfit(op, argument, array, position, dtype) from None
    return result.reshape(array.shape)


def _from_decimal(item: Decimal, dtype: DType) -> Array:
    """A number that rounds to `dtype` as the decimal does. It is None if no cast can be right."""
    if dtypes.kind(dtype) in ("bool", "int"):
        return np.asarray(int(item) if item == item.to_integral_value() else None)
    nearest = np.asarray(float(item))
    if not item.is_finite() or not np.isfinite(nearest):
        return np.asarray(None) if item.is_finite() else nearest
    # With its last bit set if any was lost, it is safe to round again.
    if dtypes.real(dtype).itemsize < 8 and item != float(item) and not nearest.view(np.int64) & 1:
        return np.asarray(np.nextafter(nearest, np.inf if item > float(item) else -np.inf))
    return nearest


def _to_strings(op: str, argument: str, array: Array, dtype: DType) -> Array:
    if dtype.kind == "O" and not dtypes.is_bytes_objects(dtype):
        # Objects count as strings, among which NaN is a null.
        if not dtypes.is_string(array.dtype) and not (nulls := _is_nan(array)).all():
            raise _misfit(op, argument, array, int(nulls.argmin()), dtype)
        return array.astype(object)  # A NaT becomes None.
    if array.size == 0:
        return np.empty(array.shape, dtype)
    if array.dtype.kind == dtype.kind != "T":
        return array.astype(np.promote_types(array.dtype, dtype), copy=False)
    if dtype.kind == "T" and dtypes.is_string(array.dtype):
        require_text(op, array.size * dtype.itemsize, (array, 1), what=argument)
    items = _recoded(op, argument, array, dtype)
    if dtype.kind in "US":
        dtype = _wide_enough(dtype, items)
        require_memory(op, array.size * dtype.itemsize, argument)
    return np.array(items, dtype).reshape(array.shape)


def _wide_enough(dtype: DType, items: list[Any]) -> DType:
    return np.promote_types(dtype, f"{dtype.kind}{max(max(map(len, items), default=0), 1)}")


def _recoded(op: str, argument: str, array: Array, dtype: DType) -> list[Any]:
    """The strings as the `str` or the `bytes` that `dtype` holds."""
    items: list[Any] = array.ravel().tolist()
    for position, item in enumerate(items):
        if isinstance(item, str | bytes):
            try:
                items[position] = item = _recode(item, dtype.kind in "SO")
            except UnicodeError:
                raise _misfit(op, argument, array, position, dtype) from None
            fits = dtype.kind in "TO" or not ends_in_nul(item)
        else:
            fits = hasattr(dtype, "na_object") and _is_null(item, dtype.na_object)
        if not fits:
            raise _misfit(op, argument, array, position, dtype)
    return items


def _is_nan(array: Array) -> Array:
    return np.asarray(np.isnan(array)) if array.dtype.kind in "fmM" else np.zeros(array.shape, bool)


def ends_in_nul(text: str | bytes) -> bool:
    """NumPy's fixed-width strings lose trailing NULs."""
    return text[-1:] in (("\0",) if isinstance(text, str) else (b"\0",))


def _recode(text: str | bytes, as_bytes: bool) -> str | bytes:
    if isinstance(text, str):
        return text.encode() if as_bytes else text
    return text if as_bytes else text.decode()


def _is_null(item: Any, null: Any) -> bool:
    return item is null or all(isinstance(x, float) and x != x for x in (item, null))


def _to_times(op: str, argument: str, array: Array, dtype: DType) -> Array:
    if array.dtype.kind in "iu":
        return cast_exactly(op, argument, array, dtypes.INT64).view(dtype)
    if dtypes.is_string(array.dtype):
        # One by one, since NumPy would wrap or cut them all to fit one unit.
        result = np.empty(array.size, dtype)
        for position, item in enumerate(array.ravel().tolist()):
            try:
                result[position] = _to_times(op, argument, _as_time(item, dtype), dtype)
            except (ValueError, TypeError, OverflowError):
                raise _misfit(op, argument, array, position, dtype) from None
        return result.reshape(array.shape)
    if array.size and array.dtype.kind != dtype.kind:
        raise _misfit(op, argument, array, 0, dtype)
    if array.size and "generic" not in (
        np.datetime_data(array.dtype)[0],
        np.datetime_data(dtype)[0],
    ):
        fits = representable(array, dtype)
        if not fits.all():
            raise _misfit(op, argument, array, int(fits.argmin()), dtype)
    return array.astype(dtype)


def _as_time(item: Any, dtype: DType) -> Array:
    """A string, or a Python or pandas time, in a unit that holds all of it."""
    if isinstance(item, bytes):
        item = item.decode()
    if item is None or item != item or (isinstance(item, str) and item.lower() in ("", "nat")):
        return np.array("NaT", dtype)  # NumPy deprecates a NaT that has no unit.
    if hasattr(item, "to_numpy"):
        item = item.to_numpy()
    elif isinstance(item, datetime.timedelta):
        microseconds = item // datetime.timedelta(microseconds=1)
        seconds, rest = divmod(microseconds, 10**6)
        item = np.timedelta64(microseconds, "us") if rest else np.timedelta64(seconds, "s")
    return np.asarray(item if isinstance(item, int | np.generic) else dtype.type(item))


def _misfit(op: str, argument: str, array: Array, position: int, dtype: DType) -> Exception:
    found = array[(*np.unravel_index(position, array.shape), None)]
    if dtypes.is_bfloat16(found.dtype):
        found = dtypes.convert(found, dtypes.FLOAT32)
    value = found[0]
    shown = repr(found.item()) if dtypes.is_string(found.dtype) else str(value)
    fact = f"is {shown}, which {dtypes.name(dtype)} cannot hold."
    return at_element(ValueError, op, argument, array.shape, position, value, fact)
