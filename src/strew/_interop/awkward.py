"""Reading Awkward's arrays. `_arguments/columns.py` says what each function gives."""

from __future__ import annotations

from typing import Any

import awkward as ak
import numpy as np

from .._arguments import columns
from .._arguments.columns import KeyColumn, Lists, Values
from .._base.dtypes import Array
from .._base.encoded import Layout, PackedStrings, StringChunk


def read(op: str, name: str, x: Any) -> Values:
    if not isinstance(x, ak.Array):
        raise TypeError(f"{op}: {name} must be an awkward.Array, not {type(x).__name__}.")
    if (rows := lists(x)) is not None:
        return columns.all_null(len(x)) if rows.untyped else columns.rectangle(op, name, rows)
    kind = _item_type(x)
    if isinstance(kind, ak.types.UnionType):
        raise TypeError(f"{op}: {name} has type {x.type}, but its values must all be of one type.")
    present, nulls = _without_nulls(x)
    if isinstance(kind, ak.types.RecordType):
        return columns.struct(op, name, [(field, x[field]) for field in x.fields], nulls)
    values = np.array(present.to_list(), object) if _is_string(kind) else ak.to_numpy(present)
    if not nulls.any():
        return Values(np.asarray(values), None)
    array = np.full(len(x), None) if _is_string(kind) else np.zeros(len(x), values.dtype)
    array[~nulls] = values
    return Values(array, nulls)


def keys(op: str, name: str, x: Any) -> KeyColumn | None:
    if not isinstance(x, ak.Array) or not len(x) or not _is_string(kind := _item_type(x)):
        return None
    present, nulls = _without_nulls(x)
    packed = ak.to_packed(present).layout
    if packed.is_indexed:  # Packing keeps the codes of a categorical array.
        packed = packed.project()
    packed = packed.to_ListOffsetArray64(True)
    offsets = np.asarray(packed.offsets)[np.concatenate([[0], np.cumsum(~nulls)])]
    buffers = [offsets.view(np.uint8), np.ascontiguousarray(packed.content.data)]
    chunk = StringChunk.of_arrow(Layout.OFFSETS64, 0, len(x), buffers)
    is_text, mask = kind.parameter("__array__") == "string", nulls if nulls.any() else None
    return KeyColumn(PackedStrings([chunk], is_text, lambda: read(op, name, x).array, mask), mask)


def is_ranked(x: Any) -> bool:
    return False


def zoned_rows(x: Any, rows: Any) -> None:
    """Awkward has no time zones."""


def lists(x: Any) -> Lists | None:
    if not isinstance(x, ak.Array):
        return None
    kind = _item_type(x)
    if isinstance(kind, ak.types.UnknownType):
        empty = np.zeros(len(x), np.int64)
        return Lists(empty[:0], empty, np.ones(len(x), bool), None, untyped=True)
    if not isinstance(kind, ak.types.ListType | ak.types.RegularType) or _is_string(kind):
        return None
    present, nulls = _without_nulls(x)
    lengths = np.zeros(len(x), np.int64)
    lengths[~nulls] = ak.to_numpy(ak.num(present, axis=1))
    return Lists(ak.flatten(present, axis=1), lengths, nulls, getattr(kind, "size", None))


def _item_type(x: Any) -> Any:
    """The type of the items that are not None."""
    kind = x.type.content
    return kind.content if isinstance(kind, ak.types.OptionType) else kind


def _is_string(kind: Any) -> bool:
    return kind.parameter("__array__") in ("string", "bytestring")


def _without_nulls(x: Any) -> tuple[Any, Array]:
    """The items that are not None, and where the others were."""
    if not x.layout.is_option:
        return x, np.zeros(len(x), bool)
    return ak.Array(x.layout.project()), np.array(x.layout.mask_as_bool(valid_when=False))
