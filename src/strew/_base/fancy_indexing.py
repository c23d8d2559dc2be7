"""Indexing with arrays, for values that may be of StringDType.

A string of more than 15 bytes lies in memory that its array owns. When older NumPy indexes with an
array it often looks in the wrong array's memory, and gives another string or raises. So there
these use only `take` and single elements, which every version gets right.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .dtypes import Array
from .text_sizes import stored_part

MISHANDLES_STRINGS = np.lib.NumpyVersion(np.__version__) < "2.3.2"


def pick(x: Array, key: Any) -> Array:
    """`x[key]`, where the key is or holds an array."""
    picked: Array
    if x.dtype.kind != "T" or not MISHANDLES_STRINGS:
        picked = x[key]
    elif isinstance(key, np.ndarray) and key.dtype.kind == "i" and x.flags.c_contiguous:
        picked = x.take(key, axis=0)
    else:
        stored = stored_part(x)
        places = np.broadcast_to(_places(stored), x.shape)[key]
        picked = stored.ravel().take(places)
    return picked


def assign(x: Array, key: Any, values: Array) -> None:
    """`x[key] = values`, where the values do not overlap `x`."""
    if x.dtype.kind != "T" or not MISHANDLES_STRINGS:
        x[key] = values
        return
    places = _places(x)[key]
    cells = zip(*np.unravel_index(places.ravel(), x.shape), strict=True)
    for cell, item in zip(cells, np.broadcast_to(values, places.shape).flat, strict=True):
        x[cell] = item


def _places(x: Array) -> Array:
    return np.arange(x.size).reshape(x.shape)
