"""Lists of strings as arrays whose size follows the text, not the rows times the longest."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array
from .._base.scalars import Frozen
from .._base.text_sizes import longest_text, pads_cheaply, require_text


def unpadded(op: str, name: str, items: Array) -> Array:
    """Objects that are all strings: bytes stay objects, and `str` becomes StringDType."""
    kinds = {issubclass(kind, bytes) for kind in set(map(type, items.flat))}
    if kinds == {True}:
        return items.astype(dtypes.BYTES_OBJECTS)
    require_text(op, 16 * items.size, (items, 1), what=name)
    try:
        if True in kinds:  # As NumPy does, read bytes among `str` as ASCII.
            texts = [x.decode("ascii") if isinstance(x, bytes) else x for x in items.flat]
            return np.array(texts, np.dtypes.StringDType()).reshape(items.shape)
        return items.astype(np.dtypes.StringDType())
    except UnicodeError:  # Lone surrogates have no UTF-8.
        return items


def beside_longer_strings(op: str, name: str, arguments: Mapping[str, Any]) -> Array:
    """An array that was made from a list, unpadded if a default or an update would bloat it."""
    array: Array = arguments[name]
    others = [x.array if isinstance(x, Frozen) else x for x in arguments.values() if x is not array]
    texts = [x for x in others if isinstance(x, np.ndarray) and dtypes.is_string(x.dtype)]
    longest, own = max(map(longest_text, texts), default=0), longest_text(array)
    if longest <= own or pads_cheaply(array.size, longest, array.size * own + longest):
        return array
    return unpadded(op, name, array.astype(object))
