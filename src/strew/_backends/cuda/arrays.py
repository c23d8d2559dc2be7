"""The backend's arrays: a torch tensor of bits, and the NumPy dtype that they stand for."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._base import dtypes
from ..._base.dtypes import BOOL, INT64, Array, DType, Shape
from ..._base.errors import BackendError
from .programs.launch import INTERPRETED

# By item size. torch can do little with unsigned integers, and a move must keep a NaN's payload.
BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64, 16: torch.complex128}
_FLOATS = {2: torch.float16, 4: torch.float32, 8: torch.float64}


class DeviceArray:
    __slots__ = ("bits", "dtype", "shape")

    def __init__(self, tensor: Tensor, dtype: DType) -> None:
        """`tensor` has any dtype of the right size, and any strides."""
        bits = BITS[dtype.itemsize]
        self.bits, self.dtype = tensor if tensor.dtype is bits else tensor.view(bits), dtype
        self.shape: Shape = tuple(tensor.shape)

    @property
    def device(self) -> torch.device:
        return self.bits.device

    def dense(self) -> Tensor:
        """The bits in row-major order, which is a copy only if they were not."""
        return self.bits.contiguous()

    def typed(self) -> Tensor:
        """`dense()` as programs take it: floats as such, but bfloat16 as int16."""
        is_native_float = self.dtype.kind == "f" and not dtypes.is_bfloat16(self.dtype)
        return self.dense().view(_FLOATS[self.dtype.itemsize]) if is_native_float else self.dense()

    def reshape(self, *shape: int) -> DeviceArray:
        return self if shape == self.shape else DeviceArray(self.bits.reshape(shape), self.dtype)

    def copy(self) -> DeviceArray:
        return DeviceArray(self.bits.clone(memory_format=torch.contiguous_format), self.dtype)


def of_indices(tensor: Tensor) -> DeviceArray:
    return DeviceArray(tensor, INT64)


def of_flags(tensor: Tensor) -> DeviceArray:
    return DeviceArray(tensor, BOOL)


def bits_of(value: Array) -> Any:
    """A 0-d array's bits, as the Python number that torch takes with no copy to the device."""
    return value.view(f"i{value.itemsize}").item()


def empty(shape: Shape, dtype: DType, device: torch.device) -> DeviceArray:
    return DeviceArray(torch.empty(shape, dtype=BITS[dtype.itemsize], device=device), dtype)


def full(shape: Shape, value: Array, device: torch.device) -> DeviceArray:
    bits = torch.full(shape, bits_of(value), dtype=BITS[value.itemsize], device=device)
    return DeviceArray(bits, value.dtype)


def current_device() -> torch.device:
    if INTERPRETED:
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise BackendError("The cuda backend cannot run: torch finds no GPU.")
    return torch.device("cuda", torch.cuda.current_device())


def upload(array: Array) -> DeviceArray:
    if array.size == 1 and array.itemsize <= 8:  # A fill does not wait for the device.
        return full(array.shape, array, current_device())
    if not array.size:
        return empty(array.shape, array.dtype, current_device())
    bits = array.view("c16" if array.itemsize == 16 else f"i{array.itemsize}")
    if not (bits.flags.writeable and bits.flags.aligned) or min(bits.strides, default=0) < 0:
        bits = bits.copy()  # torch takes none of these.
    placed = empty(array.shape, array.dtype, current_device())
    placed.bits.copy_(torch.from_numpy(bits))
    return placed


def download(x: DeviceArray) -> Array:
    result = np.empty(x.shape, "c16" if x.dtype.itemsize == 16 else f"i{x.dtype.itemsize}")
    if result.size:
        torch.from_numpy(result).copy_(x.bits)
    return result.view(x.dtype)


def on_device_of(op: str, *inputs: Any) -> AbstractContextManager[Any]:
    """Make the inputs' device the current one, where Triton launches."""
    devices = {x.device for x in inputs if isinstance(x, DeviceArray)}
    if len(devices) > 1:
        found = " and ".join(sorted(map(str, devices)))
        raise ValueError(f"{op}: the arguments are on {found}, but must be on one device.")
    if INTERPRETED or not devices or (device := devices.pop()).index == torch.cuda.current_device():
        return nullcontext()
    return torch.cuda.device(device)
