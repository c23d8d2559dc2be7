"""The numbers and argument layouts of csrc/kernels/abi.h."""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterator
from math import prod
from typing import Any, Protocol, TypeAlias

from ..._base import dtypes
from ..._base.dtypes import Array, DType, Shape
from ..._base.indexing import MODES, Indexing
from ..._base.reductions import REDUCERS

Words: TypeAlias = tuple[Any, ...]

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
    CHECK_CAST,
    COUNT_IDS,
    CHECK_SPLITS,
    SELECT_ROWS,
    RANGE_SPLITS,
    COMPARABLE,
    RESOLVE_IDS,
    ROW_IDS,
    FILL_TABLE,
    FIND_IN_TABLE,
    UNIQUE_STRINGS,
    FILL_STRING_TABLE,
    FIND_STRINGS,
    SUM_ROWS,
    WRITE_ROWS,
    SPLIT_COORDINATES,
    SEGMENT_SCAN,
    SEGMENT_SORT,
    ROW_DOTS,
    COUNT_WINNERS,
    SUM_MATCHES,
    RANGE_IDS,
    TAKE_WINNERS,
    FIND,
    CHECK_LABELS,
    BIN_IDS,
    RANKS,
    ROLLING,
    SHIFT,
    COVARIANCE,
) = range(46)

FRESH, ONTO_BASE, LISTED_ROWS = range(3)  # The forms of a scatter.

_TYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
REDUCE = {name: code for code, name in enumerate(REDUCERS)}
_MODE = {name: code for code, name in enumerate(MODES)}


class Machine(Protocol):
    """A place where the kernels run."""

    def empty(self, shape: Shape, dtype: DType) -> Any:
        """An uninitialised array."""

    def upload(self, array: Array) -> Any:
        """A contiguous array in native byte order, where the kernels read it without a copy."""

    def head(self, array: Any, rows: int) -> Any:
        """The first rows of an array that was allocated at its largest."""

    def rows(self, array: Any, count: int, width: int) -> tuple[Any, int]:
        """The array as [count, width] with contiguous rows: its argument, and their stride."""

    def call(self, *arguments: Any) -> int:
        """Run a kernel and return its count, or raise its `Fault`.

        An argument is an int, None (a null address), an array (its address), or a tuple of those.
        """


@functools.lru_cache(maxsize=256)
def type_code(dtype: DType) -> int:
    return _TYPES.index("int64" if dtype.kind in "mM" else dtypes.name(dtype))


def constant(value: Array) -> Words:
    """One value of any type, as two words."""
    return struct.unpack("2q", value.tobytes().ljust(16, b"\0"))


def real(number: float) -> Words:
    """A float64 as one word."""
    return struct.unpack("q", struct.pack("d", number))


def pack_indexing(rule: Indexing, indices: Any) -> Words:
    """What the C++ `Indexing` reads."""
    lists = rule.batches * rule.group * rule.lanes if rule.dims else 0
    layout = lists, rule.count, rule.cells, rule.group, rule.repeat, rule.lanes
    return type_code(indices.dtype), _MODE[rule.mode], layout, len(rule.dims), rule.dims, indices


def flat(arguments: Words) -> Iterator[Any]:
    for argument in arguments:
        yield from flat(argument) if isinstance(argument, tuple) else (argument,)


def plain_indices(machine: Machine, indices: Any) -> Any:
    """Indices as int32, int64 or uint64, for kernels that read coordinates themselves."""
    if indices.dtype.itemsize == 8 or dtypes.native(indices.dtype) == dtypes.INT32:
        return indices
    return cast(machine, indices, dtypes.INT64)


def cast(machine: Machine, array: Any, dtype: DType) -> Any:
    """`array` as `dtype`, which must hold all its values."""
    if dtypes.native(array.dtype) == dtype:
        return array
    result = machine.empty(array.shape, dtype)
    codes = type_code(dtype), type_code(array.dtype)
    machine.call(CONVERT, *codes, prod(array.shape), array, result)
    return result
