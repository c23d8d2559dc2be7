"""Tensors as NumPy arrays and back, sharing memory."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._C import _functorch
from torch._functorch.pyfunctorch import temporarily_clear_interpreter_stack

from ..._arguments import float8
from ..._arguments.arrays import as_array
from ..._base import dtypes
from ..._base.dtypes import Array, DType

_SHARED = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_NUMPY = {getattr(torch, n): np.dtype(n) for n in [*_SHARED.split(), "complex64", "complex128"]}


@functools.cache
def _extra_dtype(name: str) -> DType:
    """bfloat16 or a float8, which NumPy lacks."""
    try:
        import ml_dtypes

        dtype: DType = np.dtype(getattr(ml_dtypes, name))
    except (ImportError, AttributeError):
        return dtypes.BFLOAT16_BITS if name == "bfloat16" else float8.tagged(name)
    return dtype


def numpy_dtype(op: str, name: str, dtype: torch.dtype) -> DType:
    if dtype in _NUMPY:
        return _NUMPY[dtype]
    if (own := str(dtype).removeprefix("torch.")).startswith(("bfloat16", "float8_")):
        return _extra_dtype(own)
    raise TypeError(f"{op}: {name} has dtype {dtype}, which strew does not support.")


def check_device(op: str, name: str, tensor: Tensor) -> None:
    if not (tensor.is_cpu or tensor.is_cuda):
        raise ValueError(
            f"{op}: {name} is on device {tensor.device}, but strew takes only CPU and CUDA "
            "tensors. To copy it, call .cpu()."
        )


def check_dense(op: str, name: str, tensor: Tensor) -> None:
    check_device(op, name, tensor)
    if tensor.is_nested:
        raise TypeError(f"{op}: {name} is a nested tensor. Pass its values() and offsets().")
    if tensor.layout != torch.strided:
        raise TypeError(
            f"{op}: {name} has layout {tensor.layout}, but must be dense. "
            "To read a sparse tensor, use strew.Sparse.from_torch."
        )


def to_numpy(op: str, name: str, tensor: Tensor) -> Array:
    """A view of the tensor's values, outside autograd. Only a lazy conjugate or sign is copied.

    Resizing the tensor frees the view's memory, so the view must not outlive the op.
    """
    check_dense(op, name, tensor)
    if not tensor.is_cpu:
        raise ValueError(
            f"{op}: {name} is on device {tensor.device}, but this call reads it on the host. "
            "To copy it, call .cpu()."
        )
    if torch._C._are_functorch_transforms_active():
        return _within_transform(op, name, tensor)
    dtype = numpy_dtype(op, name, tensor.dtype)
    return np.asarray(_Export(readable(op, name, tensor))).view(dtype)


def unwrapped(x: Any) -> Any:
    """The plain tensor within PyG's `Index` or `EdgeIndex`. Anything else is returned as it is."""
    is_wrapper = isinstance(x, Tensor) and type(x).__name__ in ("Index", "EdgeIndex")
    return x.as_tensor() if is_wrapper and hasattr(x, "as_tensor") else x


def readable(op: str, name: str, tensor: Tensor) -> Tensor:
    """A tensor whose memory holds these values."""
    tensor = _functorch.unwrap_if_dead(unwrapped(tensor))
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.detach().resolve_conj().resolve_neg()
    if type(tensor) is not Tensor or not tensor.data_ptr():
        tensor = _with_memory(op, name, tensor)
    return tensor


class _Export:
    """A tensor's memory, as items of the right size.

    `Tensor.numpy` would make the storage unresizable for good, and lacks some dtypes.
    """

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, size = tensor, tensor.itemsize
        self.__array_interface__ = {
            "version": 3,
            "typestr": f"V{size}",
            "shape": tuple(tensor.shape),
            "strides": None if tensor.is_contiguous() else tuple(n * size for n in tensor.stride()),
            "data": (tensor.data_ptr(), False) if tensor.numel() else bytearray(),
        }


def _with_memory(op: str, name: str, tensor: Tensor) -> Tensor:
    """A tensor may have no memory of its own, and then its address is null."""
    if tensor._is_zerotensor():  # Autograd's stand-in for a gradient of zeros.
        return torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    if torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python):
        raise TypeError(
            f"{op}: {name} is a {type(tensor).__name__}, whose values strew cannot read. "
            "Convert it to a plain tensor first."
        )
    if tensor.numel() and not tensor.data_ptr():
        raise ValueError(f"{op}: {name} has no memory behind it. Its storage may have been freed.")
    return tensor


def _within_transform(op: str, name: str, tensor: Tensor) -> Array:
    """`to_numpy` within `torch.func`, whose tensors are wrappers with no memory of their own."""
    while _functorch.is_gradtrackingtensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    if _functorch.is_batchedtensor(tensor) or _functorch.is_legacy_batchedtensor(tensor):
        raise ValueError(f"{op}: {name} must be the same for all of vmap's batch.")
    with temporarily_clear_interpreter_stack():
        return to_numpy(op, name, tensor)


def from_numpy(array: Array) -> Tensor:
    """A tensor that shares the memory of a writable array of numbers."""
    if dtypes.is_bfloat16(array.dtype):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    if name := float8.name_of(array.dtype):
        return torch.from_numpy(array.view(np.uint8)).view(getattr(torch, name))
    return torch.from_numpy(array)


def copy_to_tensor(op: str, name: str, x: Any) -> Tensor:
    """Anything array-like as a tensor of its own, with the dtype that an op would see in it."""
    array = np.asarray(as_array(op, name, x))
    if dtypes.kind(array.dtype) in ("string", "time", None) and not float8.is_float8(array):
        raise TypeError(f"{op}: {name} has dtype {array.dtype}, which torch cannot hold.")
    return from_numpy(np.array(array, dtypes.native(array.dtype), order="C"))


def join_rows(op: str, rows: list[Any], splits: Array) -> tuple[Tensor, Tensor]:
    """The values and row splits of rows among which are tensors. Gradients flow to those."""
    parts, device = [], next(row.device for row in rows if isinstance(row, Tensor))
    for number, row in enumerate(rows):
        if isinstance(row, Tensor):
            check_dense(op, f"rows[{number}]", row)
            if row.device != device:
                raise ValueError(f"{op}: rows has tensors on {device} and on {row.device}.")
            parts.append(row)
        elif len(row):
            parts.append(copy_to_tensor(op, f"rows[{number}]", row).to(device))
    # An empty row has no say in the dtype or the shape.
    parts = [part for part in parts if len(part)] or parts[:1]
    kinds = {(part.dtype, tuple(part.shape[1:])) for part in parts}
    if len(kinds) > 1:
        found = " and ".join(sorted(f"{dtype} {shape}" for dtype, shape in kinds))
        raise ValueError(f"{op}: rows must hold values of one dtype and shape, but hold {found}.")
    return torch.cat(parts), from_numpy(splits).to(device)


def is_inexact(x: Any) -> bool:
    """Whether this is a tensor, or the outline of one, of floats or complex numbers."""
    dtype = getattr(x, "dtype", None)
    return isinstance(dtype, torch.dtype) and (dtype.is_floating_point or dtype.is_complex)
