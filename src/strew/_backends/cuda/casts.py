"""Conversions between real dtypes, with NumPy's rounding."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ..._base import dtypes
from ..._base.dtypes import FLOAT32, FLOAT64, DType
from .arrays import BITS, DeviceArray, empty
from .programs.arithmetic import elementary, round_floats

SIGN = -(2**63)


def is_float(dtype: DType) -> bool:
    return dtypes.kind(dtype) == "float"


def integers(x: DeviceArray) -> Tensor:
    """Bools or integers as int64. A uint64 from 2^63 up comes out negative."""
    if x.dtype.kind == "b":
        return (x.dense() != 0).long()
    if x.dtype.kind == "u" and x.dtype.itemsize < 8:
        return x.dense().long() & ((1 << 8 * x.dtype.itemsize) - 1)
    return x.dense().long()


def ordered_integers(x: DeviceArray) -> Tensor:
    """int64 that compare as the values do."""
    return integers(x) ^ SIGN if x.dtype == np.uint64 else integers(x)


def floats(x: DeviceArray) -> Tensor:
    """Floats as a tensor that torch can compute with, of at least 32 bits."""
    if dtypes.is_bfloat16(x.dtype):
        return x.dense().view(torch.bfloat16).float()
    return x.typed().float() if x.dtype.itemsize == 2 else x.typed()


def of_floats(x: Tensor) -> DeviceArray:
    return DeviceArray(x, FLOAT32 if x.dtype == torch.float32 else FLOAT64)


def of_integers(x: Tensor, dtype: DType) -> DeviceArray:
    """They wrap around, as in NumPy."""
    return DeviceArray(x != 0 if dtype.kind == "b" else x.to(BITS[dtype.itemsize]), dtype)


def convert(x: DeviceArray, *steps: DType) -> DeviceArray:
    """`x` as each dtype in turn. It may be `x` itself."""
    for dtype in steps:
        if x.dtype != dtype:
            x = _to_float(x, dtype) if is_float(dtype) else _to_integer(x, dtype)
    return x


def _to_integer(x: DeviceArray, dtype: DType) -> DeviceArray:
    if not is_float(x.dtype):
        return of_integers(integers(x), dtype)
    values = floats(x)
    if dtype == np.uint64:
        values = torch.where(values >= 2.0**63, values - 2.0**64, values)
    return of_integers(values if dtype.kind == "b" else values.long(), dtype)


def _to_float(x: DeviceArray, dtype: DType) -> DeviceArray:
    if is_float(x.dtype):
        values = floats(x)
    else:
        values = integers(x)
        if dtype.itemsize == 2 and x.dtype.itemsize == 8:
            # Where float64 cannot hold the low 12 bits, they matter only as a tie-break.
            large = (values >= 2**53) | (values < (0 if x.dtype.kind == "u" else -(2**53)))
            values = torch.where(large & (values & 0xFFF != 0), values & ~0xFFF | 0x800, values)
        values = values.view(torch.uint64) if x.dtype == np.uint64 else values
    if dtype.itemsize > 2:
        return of_floats(values.float() if dtype.itemsize == 4 else values.double())
    return rounded(values if values.is_floating_point() else values.double(), dtype)


def rounded(values: Tensor, dtype: DType) -> DeviceArray:
    """Floats that have been computed, rounded once and with the standard NaN."""
    result = empty(tuple(values.shape), dtype, values.device)
    round_floats(out=result.typed(), data=values.contiguous(), lanes=values.numel())
    return result


def apply(name: str, x: Tensor) -> Tensor:
    """The "exp" of numbers up to 0, "log" of numbers from 1, or "sqrt"."""
    x = x.contiguous()
    elementary(out=(result := torch.empty_like(x)), data=x, NAME=name, lanes=x.numel())
    return result


def fits(x: DeviceArray, dtype: DType) -> Tensor:
    """Which values survive a cast to `dtype`. Floats may round, but may not overflow."""
    if is_float(dtype):
        finite = floats(convert(x, dtype)).isfinite()
        return finite | ~floats(x).isfinite() if is_float(x.dtype) else finite
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if is_float(x.dtype):
        values = floats(x)
        return (values >= float(low)) & (values < float(high + 1)) & (values.floor() == values)
    values, low = integers(x), 0 if x.dtype.kind == "u" else low
    return (values >= low) & (values <= min(high, 2**63 - 1))
