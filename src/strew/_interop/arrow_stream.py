"""Reading a column of strings through Arrow's C stream interface, with no need for pyarrow."""

from __future__ import annotations

import ctypes
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any

import numpy as np

from .._base.dtypes import Array
from .._base.encoded import Layout, StringChunk

_Release = CFUNCTYPE(None, c_void_p)
_Get = CFUNCTYPE(c_int, c_void_p, c_void_p)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# By the format strings of the text types and the binary types.
_LAYOUTS = {
    **dict.fromkeys((b"u", b"z"), Layout.OFFSETS32),
    **dict.fromkeys((b"U", b"Z"), Layout.OFFSETS64),
    **dict.fromkeys((b"vu", b"vz"), Layout.VIEWS),
}


class _Owned(ctypes.Structure):
    """A structure that the producer has filled, and that is handed back when it is dropped."""

    def __del__(self, _byref: Any = byref) -> None:
        # Bound as a default because module globals may be gone when the interpreter exits.
        if self.release:
            self.release(_byref(self))


class _ArrowSchema(_Owned):
    _fields_ = (
        *((name, c_char_p) for name in ("format", "name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *((name, c_void_p) for name in ("children", "dictionary")),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _ArrowArray(_Owned):
    _fields_ = (
        *((n, c_int64) for n in ("length", "null_count", "offset", "n_buffers", "n_children")),
        ("buffers", POINTER(c_void_p)),
        *((name, c_void_p) for name in ("children", "dictionary")),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _ArrowArrayStream(ctypes.Structure):
    """Its first fields. The capsule releases it."""

    _fields_ = (("get_schema", _Get), ("get_next", _Get))


class _Buffer:
    """Memory that lives as long as its `_ArrowArray`."""

    def __init__(self, owner: _ArrowArray, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "shape": (size,),
            "typestr": "|u1",
        }


def string_chunks(x: Any) -> list[StringChunk]:
    """The chunks of a column of strings or bytes, without a copy."""
    capsule = x.__arrow_c_stream__()
    stream = _ArrowArrayStream.from_address(_capsule_pointer(capsule, b"arrow_array_stream"))

    def fill(get: Any, structure: Any) -> Any:
        if code := get(byref(stream), byref(structure)):
            raise OSError(code, f"{type(x).__name__} could not export its strings.")
        return structure

    layout, chunks = _LAYOUTS[fill(stream.get_schema, _ArrowSchema()).format], []
    while (array := fill(stream.get_next, _ArrowArray())).release:
        if array.length:
            buffers = _buffers(array, layout)
            chunks.append(StringChunk.of_arrow(layout, array.offset, array.length, buffers))
    return chunks


def _buffers(array: _ArrowArray, layout: Layout) -> list[Array]:
    """Those after the validity bitmap."""

    def view(number: int, size: int) -> Array:
        if not size:
            return np.empty(0, np.uint8)
        return np.asarray(_Buffer(array, array.buffers[number], size))

    index = view(1, layout.index_bytes(array.offset + array.length))
    if layout is Layout.VIEWS:  # The last buffer has the sizes of those that hold the bytes.
        sizes = view(array.n_buffers - 1, 8 * (array.n_buffers - 3)).view(np.int64).tolist()
    else:
        sizes = index.view(np.int32 if layout is Layout.OFFSETS32 else np.int64)[-1:].tolist()
    return [index, *(view(number, size) for number, size in enumerate(sizes, 2))]
