"""The numbers and argument layouts of csrc/kernels/abi.h."""

from __future__ import annotations

import dataclasses
import functools
import struct
from math import prod
from typing import Any, Protocol

from ..._base import dtypes
from ..._base.dtypes import Array, DType, Shape
from ..._base.indexing import MODES, Indexing

(
    CONVERT,
    SCATTER,
    FILL_EMPTY_ROWS,
    GATHER,
    RAGGED_TO_DENSE,
    RAGGED_GATHER,
    RAGGED_RANGE,
    MULTI_HOT,
    MAP_WITH_SEGMENTS,
    LOG_OF_SUMS,
    SEGMENT_STATISTIC,
    SORT_INDICES,
    SPARSE_RESHAPE,
    DENSE_TO_SPARSE,
    UNIQUE,
    LOOKUP,
) = range(16)

_TYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
_REDUCTIONS = ("sum", "mean", "prod", "min", "max", "first", "last", "raise", "sqrtn", "long sum")
REDUCE = {name: code for code, name in enumerate(_REDUCTIONS)}
_MODE = {name: code for code, name in enumerate(MODES)}


class Machine(Protocol):
    """A place where the kernels run."""

    def empty(self, shape: Shape, dtype: DType) -> Any:
        """An uninitialised array."""

    def head(self, array: Any, rows: int) -> Any:
        """The first rows of an array that was allocated at its largest."""

    def rows(self, array: Any, count: int, width: int) -> tuple[Any, int]:
        """The array as [count, width] with contiguous rows: its argument, and their stride."""

    def call(self, *arguments: Any) -> int:
        """Run a kernel and return its count, or raise its `Fault`.

        An argument is an int, None (a null address), an array (its address) or packed words.
        """


@functools.lru_cache(maxsize=256)
def type_code(dtype: DType) -> int:
    return _TYPES.index("int64" if dtype.kind in "mM" else dtypes.name(dtype))


@functools.cache
def _packer(count: int) -> Any:
    return struct.Struct(f"{count}q").pack


def pack(*words: int) -> bytes:
    packed: bytes = _packer(len(words))(*words)
    return packed


def constant(value: Array) -> bytes:
    """One value of any type, as two words."""
    return value.tobytes().ljust(16, b"\0")


def pack_indexing(indexing: Indexing) -> bytes:
    """What the C++ `Indexing` reads, up to the array's address."""
    dims = indexing.dims
    depth = len(dims)
    packed: bytes = _packer(9 + depth)(
        type_code(indexing.dtype),
        _MODE[indexing.mode],
        prod(indexing.shape) // depth if depth else 0,
        indexing.count,
        indexing.cells,
        indexing.group,
        indexing.repeat,
        indexing.lanes,
        depth,
        *dims,
    )
    return packed


def plain_indices(machine: Machine, indices: Any) -> Any:
    """Indices as int32, int64 or uint64, for kernels that read coordinates themselves."""
    if indices.dtype.itemsize == 8 or dtypes.native(indices.dtype) == dtypes.INT32:
        return indices
    return cast(machine, indices, dtypes.INT64)


def pack_coordinates(machine: Machine, indexing: Indexing, indices: Any) -> tuple[bytes, Any]:
    """An `Indexing` and its array, for those kernels."""
    indices = plain_indices(machine, indices)
    return pack_indexing(dataclasses.replace(indexing, dtype=indices.dtype)), indices


def cast(machine: Machine, array: Any, dtype: DType) -> Any:
    """`array` as `dtype`, which must hold all its values."""
    if dtypes.native(array.dtype) == dtype:
        return array
    result = machine.empty(array.shape, dtype)
    codes = type_code(dtype), type_code(array.dtype)
    machine.call(CONVERT, *codes, prod(array.shape), array, result)
    return result
