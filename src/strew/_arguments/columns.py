"""Columns of pandas, Arrow, Polars and Awkward as plain arrays. None of these is imported here.

Each library has a reader in `strew._interop`, with its own `read`, `keys`, `is_ranked`,
`zoned_rows` and `lists`.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .._base.casting import representable
from .._base.dtypes import Array, Shape
from .._base.encoded import PackedStrings
from .._base.errors import at_element
from .._base.fancy_indexing import assign, pick
from .._base.text_sizes import longest_text, pads_cheaply
from . import libraries
from .objects import integers

_READERS = {"pandas": "pandas", "pyarrow": "arrow", "polars": "polars", "awkward": "awkward"}


class Values(NamedTuple):
    """A column's values in their own dtype, whether or not some are null."""

    array: Array  # Arbitrary at the nulls.
    nulls: Array | None  # Of the same shape. None if there are none.


class Categorical(NamedTuple):
    """A column as the codes of its categories. A code is arbitrary, but in range, at a null."""

    codes: Array
    categories: Any  # A 1-D column or array.
    are_distinct: bool  # The library does not let two categories be equal.
    are_ordered: bool = True  # The column sorts in the order of its categories.


class KeyColumn(NamedTuple):
    """A 1-D column in a form that is quicker to compare than an array of its values."""

    keys: PackedStrings | Categorical | Array  # An array holds only `str` objects.
    nulls: Array | None


class TensorLayout(NamedTuple):
    """How Arrow's fixed-shape tensor type stores each tensor as one flat list."""

    shape: Shape  # As stored, in row-major order.
    permutation: Shape  # Logical axis `i` is stored axis `permutation[i]`.

    def logical_shape(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.permutation)


class Lists(NamedTuple):
    """A list column taken apart."""

    items: Any  # The rows end to end, as a column or a NumPy array, which may be masked.
    lengths: Array  # 0 for a null row.
    nulls: Array
    width: int | None  # The length of every row, if the column's type fixes it.
    untyped: bool = False  # The column holds only nulls, and its type does not say of what.
    layout: TensorLayout | None = None  # Given if each row is a tensor, of `width` slices.


def _reader(x: Any) -> str | None:
    roots = (cls.__module__.partition(".")[0] for cls in type(x).__mro__)
    return next((_READERS[root] for root in roots if root in _READERS), None)


def is_column(x: Any) -> bool:
    return _reader(x) is not None


def read(op: str, name: str, x: Any) -> Values:
    """A column or a table, with dictionaries decoded, and lists of one length as an axis."""
    values: Values = libraries.adapter(_reader(x) or "").read(op, name, x)
    return values


def keys(op: str, name: str, x: Any) -> KeyColumn | None:
    """None unless `x` is a column of strings or of categories, with at least one row."""
    reader = _reader(x)
    column: KeyColumn | None = libraries.adapter(reader).keys(op, name, x) if reader else None
    return column


def is_ranked(x: Any) -> bool:
    """Whether `x` is an ordered categorical, which compares in the order of its categories."""
    reader = _reader(x)
    return bool(reader and libraries.adapter(reader).is_ranked(x))


def zoned_rows(x: Any, rows: Array) -> Any:
    """Those rows in the column's own library, if it has a time zone, which NumPy would lose."""
    reader = _reader(x)
    return libraries.adapter(reader).zoned_rows(x, rows) if reader else None


def lists(x: Any) -> Lists | None:
    """None unless `x` is a list column."""
    reader = _reader(x)
    rows: Lists | None = libraries.adapter(reader).lists(x) if reader else None
    return rows


def to_numpy(op: str, name: str, x: Any) -> Array:
    """The column's values. A null is refused, since NumPy would turn it into NaN or None."""
    array, nulls = read(op, name, x)
    refuse_nulls(op, name, nulls, "Fill or remove nulls first.")
    return array


def to_objects(op: str, name: str, x: Any) -> Array:
    """The column's values as Python objects, with None for a null."""
    array, nulls = read(op, name, x)
    return np.asarray(array, object) if nulls is None else np.where(nulls, np.array(None), array)


def refuse_nulls(op: str, name: str, nulls: Array | None, advice: str) -> None:
    if nulls is not None and nulls.any():
        position = int(nulls.argmax())
        raise at_element(ValueError, op, name, nulls.shape, position, None, f"is null. {advice}")


def read_items(op: str, name: str, rows: Lists) -> Values:
    if is_column(rows.items):
        items = read(op, name, rows.items)
    else:
        items = Values(np.asarray(rows.items), getattr(rows.items, "mask", None))
    if (layout := rows.layout) is None:
        return items
    count, shape = int((~rows.nulls).sum()), layout.logical_shape()

    def slices(flat: Array) -> Array:
        stored = flat.reshape(count, *layout.shape)
        logical = stored.transpose(0, *(axis + 1 for axis in layout.permutation))
        return logical.reshape(count * prod(shape[:1]), *shape[1:])

    return Values(slices(items.array), None if items.nulls is None else slices(items.nulls))


def tensors(rows: Lists, shape: Sequence[int], permutation: Sequence[int] | None) -> Lists:
    """The flat lists that store a fixed-shape tensor column, as lists of the tensors' slices."""
    layout = TensorLayout(tuple(shape), tuple(permutation or range(len(shape))))
    width = prod(layout.logical_shape()[:1])
    return rows._replace(lengths=np.where(rows.nulls, 0, width), width=width, layout=layout)


def struct(op: str, name: str, fields: list[tuple[str, Any]], nulls: Array) -> Values:
    """A struct column's fields as a last axis. Each field is a column, or else its `Values`."""
    parts = []
    for field, column in fields:
        if (rows := lists(column)) and not rows.untyped:
            raise field_is_not_numbers(op, name, field)
        part = column if isinstance(column, Values) else read(op, name, column)
        # Integers of more than 64 bits come as objects, as strings do.
        boxed = part.array.dtype.kind == "O" and part.array.size
        array = integers(part.array) if boxed else part.array
        if array.ndim != 1 or array.dtype.kind not in "biufc":
            raise field_is_not_numbers(op, name, field)
        if nulls.any():
            part = part._replace(nulls=nulls if part.nulls is None else nulls | part.nulls)
        parts.append(Values(array, part.nulls))
    return side_by_side(op, name, parts, len(nulls))


def field_is_not_numbers(op: str, name: str, field: str) -> TypeError:
    return TypeError(
        f"{op}: {name} holds structs whose field {field!r} is not a number. Only a struct of "
        "numbers can be an axis of an array, so pass the fields one at a time."
    )


def all_null(length: int) -> Values:
    """With no values to go by, int64 serves both as data and as ids."""
    return Values(np.zeros(length, np.int64), np.ones(length, bool))


def _masks(parts: list[Values]) -> list[Array] | None:
    if all(nulls is None for _, nulls in parts):
        return None
    return [np.zeros(array.shape, bool) if nulls is None else nulls for array, nulls in parts]


def end_to_end(chunks: list[Values]) -> Values:
    if len(chunks) == 1:
        return chunks[0]
    masks = _masks(chunks)
    array = np.concatenate([chunk.array for chunk in chunks])
    return Values(array, np.concatenate(masks) if masks else None)


def side_by_side(op: str, name: str, parts: list[Values], length: int) -> Values:
    if not parts:
        return Values(np.zeros((length, 0)), None)
    if len(shapes := sorted({part.array.shape for part in parts})) > 1:
        raise ValueError(
            f"{op}: {name} is not rectangular: it has columns of shapes {shapes[0]} and "
            f"{shapes[1]}. Pass the columns one at a time."
        )
    arrays, masks = in_one_dtype([part.array for part in parts]), _masks(parts)
    return Values(np.stack(arrays, axis=1), np.stack(masks, axis=1) if masks else None)


def in_one_dtype(arrays: list[Array]) -> list[Array]:
    """The arrays in a dtype that changes no value, which is object if no other will do."""
    found = {array.dtype for array in arrays}
    kinds = {dtype.kind for dtype in found}
    if len(found) == 1 or kinds == {"T"}:
        return arrays
    if kinds in ({"U"}, {"S"}):
        count, total = sum(x.size for x in arrays), sum(x.size * longest_text(x) for x in arrays)
        if pads_cheaply(count, max(map(longest_text, arrays)), total):
            return arrays
    choices = []
    if kinds <= set("biufc") or kinds in ({"m"}, {"M"}):
        choices = [np.result_type(*found)]
        if kinds <= set("biu") and choices[0].kind == "f":  # Signed integers beside uint64.
            choices = [np.dtype(np.int64), np.dtype(np.uint64)]
    for dtype in choices:
        if all(array.dtype == dtype or representable(array, dtype).all() for array in arrays):
            return [array.astype(dtype, copy=False) for array in arrays]
    # `astype` would turn nanosecond times into integers.
    return [
        np.fromiter(x.flat, object).reshape(x.shape) if x.dtype.kind in "mM" else x.astype(object)
        for x in arrays
    ]


def decoded(dictionary: Values, codes: Values) -> Values:
    """A dictionary-encoded column, which is null where its code or that code's entry is."""
    count = len(codes.array)
    if not len(dictionary.array):
        dtype = np.int64 if count else dictionary.array.dtype
        return Values(np.zeros(count, dtype), np.ones(count, bool))
    places, nulls = np.maximum(codes.array, 0), codes.nulls
    if dictionary.nulls is not None:
        nulls = dictionary.nulls[places] if nulls is None else dictionary.nulls[places] | nulls
    return Values(pick(dictionary.array, places), nulls)


def rectangle(op: str, name: str, rows: Lists) -> Values:
    """Lists of one length as an array with one more axis. A null row is null throughout."""
    present = ~rows.nulls
    width = rows.width or (int(rows.lengths[present.argmax()]) if present.any() else 0)
    if (differs := present & (rows.lengths != width)).any():
        row = int(differs.argmax())
        raise ValueError(
            f"{op}: {name} is not rectangular: row {row} has {rows.lengths[row]} values, "
            f"but those before it have {width}. Ragged.from_arrow reads such a column."
        )
    if not width:
        refuse_nulls(op, name, rows.nulls, "Fill or remove nulls first.")
    items, item_nulls = read_items(op, name, rows)
    inner = rows.layout.logical_shape() if rows.layout else (width, *items.shape[1:])
    count = int(present.sum())
    items = items.reshape(count, *inner)
    if present.all():
        return Values(items, None if item_nulls is None else item_nulls.reshape(items.shape))
    shape = (len(present), *inner)
    array, nulls = np.zeros(shape, items.dtype), np.ones(shape, bool)
    assign(array, present, items)
    nulls[present] = False if item_nulls is None else item_nulls.reshape(items.shape)
    return Values(array, nulls)
