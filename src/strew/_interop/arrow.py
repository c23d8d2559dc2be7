"""Reading Arrow's arrays and tables. `_arguments/columns.py` says what each function gives."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._arguments import columns
from .._arguments.columns import Categorical, KeyColumn, Lists, Values
from .._base.dtypes import Array
from .._base.encoded import Layout, PackedStrings, StringChunk

_FIXED = pa.FixedSizeListType
_LISTS = (pa.ListType, pa.LargeListType, pa.ListViewType, pa.LargeListViewType, _FIXED)
_NESTED = (*_LISTS, pa.StructType, pa.BaseExtensionType)
_TENSOR = "arrow.fixed_shape_tensor"
# By the name of the type: its layout, and whether it is text.
_STRINGS = {
    "string": (Layout.OFFSETS32, True),
    "binary": (Layout.OFFSETS32, False),
    "large_string": (Layout.OFFSETS64, True),
    "large_binary": (Layout.OFFSETS64, False),
    "string_view": (Layout.VIEWS, True),
    "binary_view": (Layout.VIEWS, False),
}


def read(op: str, name: str, x: Any) -> Values:
    if isinstance(x, pa.Table | pa.RecordBatch):
        parts = [read(op, name, column) for column in x.columns]
        return columns.side_by_side(op, name, parts, len(x))
    if isinstance(x, pa.Scalar):
        values, nulls = read(op, name, pa.repeat(x, 1))
        return Values(values[0, ...], None if nulls is None else nulls[0, ...])
    if not isinstance(x, pa.Array | pa.ChunkedArray):
        return Values(np.asarray(x), None)
    if (rows := lists(x)) and not rows.untyped:
        return columns.rectangle(op, name, rows)
    # Chunk by chunk, since joining them in Arrow overflows 32-bit offsets.
    return columns.end_to_end([_read_chunk(op, name, chunk) for chunk in _chunks(x)])


def _chunks(x: Any) -> list[Any]:
    chunks = (x.chunks or [pa.nulls(0, x.type)]) if isinstance(x, pa.ChunkedArray) else [x]
    return [_unwrapped(chunk) for chunk in chunks]


def _unwrapped(x: Any) -> Any:
    """The chunk without its encodings. A tensor column keeps its type, which holds its shape."""
    if isinstance(x, pa.ExtensionArray) and x.type.extension_name != _TENSOR:
        is_bool = x.type.extension_name == "arrow.bool8"
        return pc.not_equal(x.storage, 0) if is_bool else _unwrapped(x.storage)
    if isinstance(x, pa.RunEndEncodedArray):
        # `run_end_decode` does not take every type of value, but it does take their positions.
        runs = pa.RunEndEncodedArray.from_arrays(x.run_ends, pa.array(np.arange(len(x.values))))
        return _unwrapped(x.values.take(pc.run_end_decode(runs.slice(x.offset, len(x)))))
    if isinstance(x, pa.DictionaryArray) and isinstance(x.type.value_type, _NESTED):
        return _unwrapped(x.dictionary_decode())
    return x


def _read_chunk(op: str, name: str, x: Any) -> Values:
    if isinstance(x, pa.DictionaryArray):
        return columns.decoded(read(op, name, x.dictionary), read(op, name, x.indices))
    if pa.types.is_null(x.type):
        return columns.all_null(len(x))
    if isinstance(x, pa.StructArray):
        fields = [(field.name, part) for field, part in zip(x.type, x.flatten(), strict=True)]
        return columns.struct(op, name, fields, x.is_null().to_numpy(zero_copy_only=False))
    nulls = x.is_null().to_numpy(zero_copy_only=False) if x.null_count else None
    if x.null_count and (pa.types.is_integer(x.type) or pa.types.is_boolean(x.type)):
        x = x.fill_null(pa.scalar(0).cast(x.type))
    return Values(x.to_numpy(zero_copy_only=False), nulls)


def keys(op: str, name: str, x: Any) -> KeyColumn | None:
    if not isinstance(x, pa.Array | pa.ChunkedArray) or not len(x):
        return None
    is_dictionary = isinstance(x.type, pa.DictionaryType)
    if not is_dictionary and str(x.type) not in _STRINGS:
        return None
    nulls = x.is_null().to_numpy(zero_copy_only=False) if x.null_count else None
    chunks = [chunk for chunk in getattr(x, "chunks", [x]) if len(chunk)]
    if is_dictionary:
        categorical = _categorical(op, name, chunks)
        return categorical and KeyColumn(categorical, nulls)
    layout, is_text = _STRINGS[str(x.type)]
    parts = [
        StringChunk.of_arrow(
            layout, chunk.offset, len(chunk), list(map(_bytes, chunk.buffers()[1:]))
        )
        for chunk in chunks
    ]
    return KeyColumn(PackedStrings(parts, is_text, lambda: read(op, name, x).array, nulls), nulls)


def is_ranked(x: Any) -> bool:
    return bool(getattr(getattr(x, "type", None), "ordered", False))


def zoned_rows(x: Any, rows: Array) -> Any:
    kind = getattr(x, "type", None)
    kind = kind.value_type if isinstance(kind, pa.DictionaryType) else kind
    return x.take(rows).cast(kind) if getattr(kind, "tz", None) is not None else None


def _bytes(buffer: Any) -> Array:
    return np.frombuffer(buffer or b"", np.uint8)


def _categorical(op: str, name: str, chunks: list[Any]) -> Categorical | None:
    """Chunks may have dictionaries of their own. Those are put end to end, repeats and all."""
    dictionaries: list[Any] = []
    parts, start, total = [], 0, 0
    for chunk in chunks:
        own = chunk.dictionary
        if isinstance(own.type, _NESTED) or own.null_count == len(own):
            return None
        if not dictionaries or _place(own) != _place(dictionaries[-1]):
            dictionaries.append(own)
            start, total = total, total + len(own)
        codes = read(op, name, chunk.indices).array
        parts.append(np.add(codes, start, dtype=np.int64, casting="unsafe") if start else codes)
    wide = None if len(dictionaries) == 1 else np.int64
    codes = parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=wide, casting="unsafe")
    return Categorical(codes, pa.chunked_array(dictionaries), are_distinct=False)


def _place(x: Any) -> tuple[Any, ...]:
    """Where an array lies in memory. Comparing values would take 0.0 for -0.0."""
    return x.offset, len(x), *(buffer and buffer.address for buffer in x.buffers())


def lists(x: Any) -> Lists | None:
    if not isinstance(x, pa.Array | pa.ChunkedArray):
        return None
    chunks = _chunks(x)
    kind = chunks[0].type
    if pa.types.is_null(kind):
        return Lists(pa.nulls(0), np.zeros(len(x), np.int64), np.ones(len(x), bool), None, True)
    if isinstance(kind, pa.FixedShapeTensorType):
        flat = lists(pa.chunked_array([chunk.storage for chunk in chunks]))
        return flat and columns.tensors(flat, kind.shape, kind.permutation)
    if not isinstance(kind, _LISTS):
        return None
    # `flatten` heeds a slice's offset, and skips whatever lies under a null row.
    items = pa.chunked_array([chunk.flatten() for chunk in chunks])
    lengths = [pc.list_value_length(chunk).fill_null(0).to_numpy() for chunk in chunks]
    nulls = np.concatenate([chunk.is_null().to_numpy(zero_copy_only=False) for chunk in chunks])
    width = kind.list_size if isinstance(kind, _FIXED) else None
    return Lists(items, np.concatenate(lengths, dtype=np.int64), nulls, width)
