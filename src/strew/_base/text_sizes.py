"""The memory that strings take, found before an array is made of them.

A StringDType array has its own copy of each text, which its `nbytes` leaves out. A fixed-width
array pads each to the longest.
"""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .dtypes import Array
from .limits import UNCHECKED_BYTES, memory_limit, require_memory

_INLINE_BYTES = 15  # A text of this size fits inside its cell.
_MOST_BYTES_PER_CHARACTER = 4


def pads_cheaply(count: int, longest: int, total: int) -> bool:
    """Whether `count` strings with `total` characters stay in proportion when padded."""
    return count * longest <= max(1 << 20, 16 * (total + 8 * count))


def require_text(op: str, nbytes: int, *parts: tuple[Array, Any], what: str = "the result") -> None:
    """Refuse a StringDType array of `nbytes` whose text is too large for memory.

    Each part is some strings, and the number of copies of each: one number, or an array of them.
    """
    most = nbytes + _MOST_BYTES_PER_CHARACTER * sum(_total(*part, _characters) for part in parts)
    if most >= UNCHECKED_BYTES and most > memory_limit():
        text = sum(_total(*part, _bytes_outside_cells) for part in parts)
        require_memory(op, nbytes + text, what)


def longest_text(strings: Array) -> int:
    """In characters. For fixed-width strings it is their width."""
    if strings.dtype.kind in "US":
        return int(strings.itemsize // (4 if strings.dtype.kind == "U" else 1))
    return int(_characters(stored_part(strings)).max(initial=0))


def stored_part(array: Array) -> Array:
    """The array without the repeats that broadcasting has made."""
    return array[(*(slice(None if stride else 1) for stride in array.strides), ...)]


def _total(strings: Array, copies: Any, measure: Any) -> int:
    """Floats keep a huge sum from wrapping."""
    sizes = measure(stored_part(strings)).astype(np.float64) * copies
    repeats = strings.size // max(1, prod(sizes.shape))
    return int(sizes.sum()) * repeats


def _characters(strings: Array) -> Array:
    if strings.dtype.kind == "O":
        sizes = (len(item) if isinstance(item, str | bytes) else 0 for item in strings.flat)
        return np.fromiter(sizes, np.int64, strings.size).reshape(strings.shape)
    try:
        return np.asarray(np.strings.str_len(strings))
    except ValueError:  # NumPy gives a null no length.
        return _characters(strings.astype(object))


def utf8_sizes(strings: Array) -> Array:
    """The bytes in each text. This is slow, and so is for use near the limit of memory."""
    return np.fromiter(map(_utf8_size, strings.flat), np.int64, strings.size).reshape(strings.shape)


def _bytes_outside_cells(strings: Array) -> Array:
    sizes = utf8_sizes(strings)
    return np.where(sizes > _INLINE_BYTES, sizes, 0)


def _utf8_size(item: Any) -> int:
    if isinstance(item, str) and not item.isascii():
        return len(item.encode(errors="surrogatepass"))
    return len(item) if isinstance(item, str | bytes) else 0
