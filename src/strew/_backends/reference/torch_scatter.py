"""The helper kernels of `_ops/torch_scatter_steps.py`."""

from __future__ import annotations

from math import prod

import numpy as np

from ..._base.dtypes import Array, Shape
from ..._base.errors import at_element


def range_ids(op: str, pointers: Array, length: int) -> Array:
    """The range that each of `length` positions is in, numbered across the batches, or -1."""
    bad, fact = (pointers < 0) | (pointers > length), f"must be from 0 to {length}"
    if not bad.any():
        bad[..., 1:] = pointers[..., 1:] < pointers[..., :-1]
        fact = "must not be less than the one before"
    if bad.any():
        value = pointers.item(place := int(bad.argmax()))
        raise at_element(
            ValueError, op, "indptr", bad.shape, place, value, f"is {value}, but {fact}."
        )
    # A range at each end takes what the pointers leave out.
    sizes = np.diff(pointers, prepend=0, append=length)
    numbers = np.full(sizes.shape, -1, np.int32)
    inner = numbers[..., 1:-1]
    inner[...] = np.arange(inner.size).reshape(inner.shape)
    return np.repeat(numbers, sizes.reshape(-1)).reshape(*pointers.shape[:-1], length)


def take_winners(
    op: str, data: Array, picks: Array, axis: int, dim: int, end: int, shape: Shape
) -> tuple[Array, Array]:
    """The values at `picks`, which count along the axes from `axis` to `end`, and their positions
    along `dim` alone. A pick of -1 gives zero, and the length of `dim`.
    """
    values, positions = np.zeros(shape, data.dtype), np.full(shape, data.shape[dim], np.int64)
    picks = picks.reshape(shape)
    if (found := picks >= 0).any():
        positions[found] = picks[found] // prod(shape[dim + 1 : end]) % data.shape[dim]
        values[found] = np.take_along_axis(data, np.where(found, positions, 0), dim)[found]
    return values, positions
