"""Turning what users pass to a string op into the form that its kernel takes."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array, DType, Shape
from .._base.errors import at_element, element
from .._base.text_sizes import require_text
from . import columns
from .arrays import as_any_array, host
from .lists import check_depth, sized
from .objects import is_null

BYTES = np.dtype(object)
# Each use makes a new instance. One holds the text of the first array that is given it.
Str = np.dtypes.StringDType


class Text(NamedTuple):
    """Strings in the form that `string_plans` describes."""

    flat: Array
    shape: Shape
    dtype: DType  # Of the strings made from these: StringDType or BYTES.

    def lengths(self) -> Array:
        """In characters for `str`, which is the least that they take in bytes."""
        if self.flat.dtype.kind == "T":
            return np.strings.str_len(self.flat)
        return np.fromiter(map(len, self.flat.tolist()), np.int64, len(self.flat))


def as_text(op: str, name: str, x: Any, null_is_empty: bool = False) -> Text:
    if isinstance(x, list | tuple | str | bytes):
        # Left to choose, NumPy would pad every string to the longest, and drop final NULs.
        with sized(op, name):
            array = np.asarray(x, object)
        if array.ndim == dtypes.MAX_RANK:
            check_depth(op, name, x)
    elif columns.is_column(x):
        array = columns.to_objects(op, name, x)
    else:
        array = host(as_any_array(op, name, x))
    if array.dtype.kind == "T" and 0 in array.strides:
        require_text(op, array.nbytes, (array, 1), what=name)
    flat, kind = array.reshape(-1), array.dtype.kind
    if kind == "T" and not hasattr(array.dtype, "na_object"):
        return Text(flat, array.shape, Str())
    if kind in "US" or not array.size:
        return Text(flat.astype(object), array.shape, BYTES if kind == "S" else Str())
    if kind not in "OT":
        raise TypeError(
            f"{op}: {name} must be strings, but the dtype is {dtypes.name(array.dtype)}."
        )

    items = flat.tolist()
    types = set(map(type, items))
    for wanted, dtype in (str, Str()), (bytes, BYTES):
        if all(issubclass(found, wanted) for found in types):
            return Text(np.require(flat, object, "A"), array.shape, dtype)

    empty = next((item[:0] for item in items if isinstance(item, str | bytes)), "")
    wanted = str if isinstance(empty, str) else bytes
    for position, item in enumerate(items):
        if isinstance(item, wanted):
            continue
        if not (kind == "T" or is_null(item)):
            mixed = f"earlier entries are {wanted.__name__}"
            raise TypeError(
                f"{op}: {element(name, array.shape, position)} is of type {type(item).__name__}, "
                f"but {mixed if isinstance(item, str | bytes) else 'must be a string'}."
            )
        if not null_is_empty:
            fact = "is null. Fill or remove nulls first."
            raise at_element(ValueError, op, name, array.shape, position, None, fact)
        items[position] = empty
    return Text(np.array(items, object), array.shape, Str() if wanted is str else BYTES)


@contextmanager
def naming_surrogates(op: str, name: str, text: Text) -> Iterator[None]:
    """Say which string a kernel could not encode. Looking first would take another pass."""
    try:
        yield
    except UnicodeEncodeError:
        for position, item in enumerate(text.flat):
            if not item.isascii():
                as_utf8(op, element(name, text.shape, position), item, Str())
        raise


def as_utf8(op: str, name: str, value: Any, dtype: DType) -> bytes:
    """A string option, which must be valid text unless it goes with bytes."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    if not isinstance(value, str | bytes):
        raise TypeError(f"{op}: {name} must be a string, not {reprlib.repr(value)}.")
    try:
        if isinstance(value, str):
            return value.encode()
        if dtype.kind == "T":
            value.decode()
    except (UnicodeEncodeError, UnicodeDecodeError) as error:
        found = error.object[error.start : error.start + 1]
        raise ValueError(f"{op}: {name} has {found!r}, which is not valid in UTF-8.") from None
    return bytes(value)
