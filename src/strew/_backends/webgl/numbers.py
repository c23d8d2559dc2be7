"""Dtypes as the shaders see them, and casts."""

from __future__ import annotations

from ..._base import dtypes
from ..._base.dtypes import DType
from .device import Device, DeviceArray, Rows

_KINDS = {"u": 0, "i": 1, "f": 2, "c": 2, "b": 3}
_FRACTION_BITS = {16: 10, 32: 23, 64: 52}


def type_of(dtype: DType) -> tuple[int, int, int, int]:
    """(kind, bits in a part, fraction bits, parts): see types.glsl."""
    if dtypes.is_bfloat16(dtype):
        return _KINDS["f"], 16, 7, 1
    parts = 2 if dtype.kind == "c" else 1
    bits = 8 * dtype.itemsize // parts
    return _KINDS[dtype.kind], bits, _FRACTION_BITS[bits] if dtype.kind in "fc" else 0, parts


def convert(gl: Device, x: DeviceArray, dtype: DType, over: Rows | None = None) -> DeviceArray:
    """`dtypes.convert`. May return `x` itself."""
    if x.dtype == dtype:
        return x
    types = {"source_type": type_of(x.dtype), "type": type_of(dtype)}
    return gl.map("convert", x.size, dtype, over, x=x, **types)
