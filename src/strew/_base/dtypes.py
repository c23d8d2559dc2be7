"""The dtypes that strew accepts, and conversions that NumPy alone cannot do."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, Any]"
DType: TypeAlias = "np.dtype[Any]"
Shape: TypeAlias = tuple[int, ...]

BOOL = np.dtype(np.bool_)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
COMPLEX128 = np.dtype(np.complex128)
STRING_KINDS = "USTO"
MAX_RANK = 64  # NumPy's limit.

# NumPy has no bfloat16. Arrays arrive with ml_dtypes' dtype, or as bits under this tag.
BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16)])
# Objects in place of dtype "S", for bytes that differ too much in length to be padded.
BYTES_OBJECTS = np.dtype(object, metadata={"strew": "bytes"})


def is_bytes_objects(dtype: DType) -> bool:
    return dtype.metadata is not None and dtype.metadata.get("strew") == "bytes"


def is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16" or (dtype.kind == "V" and dtype == BFLOAT16_BITS)


def kind(dtype: DType) -> str | None:
    """Classify a dtype: bool, int, float, complex, time or string. None is unsupported."""
    if known := _KINDS_BY_CLASS.get(type(dtype)):
        return known
    if is_bfloat16(dtype):
        return "float"
    if dtype.kind in "fc" and (dtype.isbuiltin == 2 or dtype.itemsize > _WIDEST[dtype.kind]):
        return None
    return _KINDS.get(dtype.kind)


_WIDEST = {"f": 8, "c": 16}
_KINDS = {"b": "bool", "f": "float", "c": "complex"}
_KINDS |= dict.fromkeys("iu", "int") | dict.fromkeys("mM", "time") | dict.fromkeys("USTO", "string")
_KINDS_BY_CLASS = {type(dtype): _KINDS[dtype.kind] for dtype in map(np.dtype, "?bhilqBHILQefdFD")}


def is_string(dtype: DType) -> bool:
    return dtype.kind in STRING_KINDS


def is_half(dtype: DType) -> bool:
    """Whether this is float16 or bfloat16, which accumulate in float32."""
    return dtype.itemsize == 2 and kind(dtype) == "float"


def name(dtype: DType) -> str:
    if is_bfloat16(dtype):
        return "bfloat16"
    return str(dtype) if is_string(dtype) else dtype.name


def native(dtype: DType) -> DType:
    """The same dtype in this machine's byte order."""
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def value_dtype(op: str, argument: str, dtype: DType) -> DType:
    """Check that `dtype` can hold values, and return it in native byte order."""
    if kind(dtype) is None:
        raise TypeError(
            f"{op}: {argument} has dtype {dtype}, but values must be bool, integers, floats of "
            "up to 64 bits, complex, datetime64, timedelta64 or strings."
        )
    return native(dtype)


def convert(array: Array, dtype: DType) -> Array:
    """`array.astype(dtype)` without warnings, and with bfloat16. May return `array` itself."""
    if array.dtype == dtype:
        return array
    if is_bfloat16(array.dtype):
        widened = array.view(np.uint16).astype(np.uint32)
        widened <<= 16
        array = widened.view(FLOAT32)
    if array.dtype.kind == "c" and kind(dtype) != "complex":
        array = array.real
    with np.errstate(all="ignore"):
        if is_bfloat16(dtype):
            return _round_to_bfloat16(_round_to_odd(array)).view(dtype)
        return array.astype(dtype, copy=False)


def _round_to_odd(array: Array) -> Array:
    """As float32, toward zero, with the last bit set if any was lost: safe to round again."""
    if array.dtype.kind in "iu" and array.itemsize == 8:
        # Where float64 cannot hold the low 12 bits, they matter only as a tie-break.
        inexact = (abs(array.astype(FLOAT64)) >= 2.0**53) & (array & 0xFFF != 0)
        array = np.where(inexact, array >> 12 << 12 | 0x800, array)
    wide = array.astype(FLOAT64)
    nearest = wide.astype(FLOAT32)
    odd = (nearest.view(np.uint32) - (abs(nearest) > abs(wide))) | 1
    return np.where((nearest == wide) | np.isnan(wide), nearest, np.asarray(odd).view(FLOAT32))


def _round_to_bfloat16(array: Array) -> Array:
    bits = array.view(np.uint32)
    nearest_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(array), (bits >> 16) | 0x40, nearest_even).astype(np.uint16)


def zero(dtype: DType) -> Array:
    """The value of a cell that nothing reaches, as a 0-d array."""
    if dtype.kind == "O":
        return np.array(b"" if is_bytes_objects(dtype) else "", dtype)
    return np.zeros((), dtype)


def widest(dtype: DType) -> DType:
    """float64, or complex128 for complex numbers."""
    return np.dtype(np.complex128) if dtype.kind == "c" else FLOAT64


def can_be_missing(dtype: DType) -> bool:
    """Whether the dtype has a NaN, a NaT or a null."""
    nullable = dtype.kind == "O" or hasattr(dtype, "na_object")
    return nullable or kind(dtype) in ("float", "complex", "time")


def missing(array: Array) -> Array:
    """Where an array holds a NaN, a NaT or, among strings, a null."""
    if not is_string(array.dtype):
        return np.asarray(np.isnan(array))
    if array.dtype.kind == "T" and isinstance(null := getattr(array.dtype, "na_object", 0), str):
        return np.asarray(array == null)
    found = [_is_null(item) for item in array.ravel().tolist()]
    return np.array(found, bool).reshape(array.shape)


def _is_null(item: Any) -> bool:
    """None, or something that does not equal itself, as NaN, NaT and pandas' NA do not."""
    same = item == item
    return item is None or not (same is True or same is np.True_)


def real(dtype: DType) -> DType:
    """The dtype of each part of a complex number, or else `dtype` itself."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype
