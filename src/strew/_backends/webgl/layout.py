"""The packed layout: a 2x2 block of the last two axes in each RGBA texel."""

from __future__ import annotations

from math import prod

from ..._base.dtypes import Shape


def as_3d(shape: Shape) -> tuple[int, int, int]:
    """(batches, rows, columns). A vector is one row."""
    *batches, rows, columns = (1, 1, *shape)
    return prod(batches), rows, columns


def packed_texels(shape: Shape) -> int:
    batches, rows, columns = as_3d(shape)
    return batches * ((rows + 1) // 2) * ((columns + 1) // 2)


def packs_alike(a: Shape, b: Shape) -> bool:
    """Whether two shapes of one size put every element in the same texel and channel."""
    (_, a_rows, a_columns), (_, b_rows, b_columns) = as_3d(a), as_3d(b)
    if prod(a) == 0 or (a_rows == b_rows == 1 and a_columns % 2 == b_columns % 2 == 0):
        return True
    return a_columns == b_columns and (a_rows == b_rows or a_rows % 2 == b_rows % 2 == 0)
