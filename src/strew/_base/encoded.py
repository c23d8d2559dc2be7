"""Inputs in a form that some kernels read faster than a plain array."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .dtypes import Array, DType, Shape
from .fancy_indexing import pick

Table = TypeVar("Table")


class Prepared:
    """An argument of strew's own making, which no backend or adapter need be asked about."""

    __slots__ = ()


class Encoded:
    """Stands for an array. A kernel gets that array, unless it says that it reads these."""

    def __init__(self, shape: Shape, dtype: DType, decode: Callable[[], Array]) -> None:
        self.shape, self.dtype, self._decode = shape, dtype, decode
        self._plain: Array | None = None

    @property
    def is_decoded(self) -> bool:
        return self._plain is not None

    def plain(self) -> Array:
        if self._plain is None:
            self._plain = self._decode()
        return self._plain


def plain(x: Any) -> Any:
    return x.plain() if isinstance(x, Encoded) else x


class Layout(enum.IntEnum):
    """Arrow's ways to store strings. `StringLayout` in csrc/kernels/string_column.h."""

    OFFSETS32 = 0
    OFFSETS64 = 1
    VIEWS = 2

    def index_bytes(self, rows: int) -> int:
        """The size of the offsets or the views of that many rows."""
        return 16 * rows if self is Layout.VIEWS else (rows + 1) * (4 << self)


class StringChunk(NamedTuple):
    layout: Layout
    rows: int
    # Of uint8. The first has the offsets or the views of just these rows, and the rest the bytes.
    buffers: list[Array]

    @staticmethod
    def of_arrow(layout: Layout, first: int, rows: int, buffers: list[Array]) -> StringChunk:
        """Some rows of an Arrow array, from the buffers that follow its validity bitmap."""
        end, size = layout.index_bytes(first + rows), layout.index_bytes(rows)
        if len(buffers[0]) < end:
            raise ValueError(f"An Arrow array of {rows} strings has too few offsets or views.")
        return StringChunk(layout, rows, [buffers[0][end - size : end], *buffers[1:]])


class PackedStrings(Encoded):
    """A 1-D array of `str` or `bytes` objects, none of which has been made."""

    def __init__(
        self,
        chunks: list[StringChunk],
        is_text: bool,
        decode: Callable[[], Array],
        nulls: Array | None = None,
    ) -> None:
        super().__init__((sum(chunk.rows for chunk in chunks),), np.dtype(object), decode)
        self.chunks = chunks if nulls is None else _without_null_views(chunks, nulls)
        self.is_text = is_text


def _without_null_views(chunks: list[StringChunk], nulls: Array) -> list[StringChunk]:
    """A null's view may point anywhere, so it becomes that of an empty string."""
    safe, first = [], 0
    for layout, rows, (index, *rest) in chunks:
        if layout is Layout.VIEWS:
            index = index.copy()
            index.view(np.uint32)[::4][nulls[first : first + rows]] = 0
        safe.append(StringChunk(layout, rows, [index, *rest]))
        first += rows
    return safe


class ListedStrings(Encoded):
    """A list or a tuple that starts with a `str`, and so most likely holds nothing else.

    Then it stands for an array of StringDType. Whatever reads the items must check them.
    """

    def __init__(self, items: Sequence[Any], decode: Callable[[], Array]) -> None:
        super().__init__((len(items),), np.dtypes.StringDType(), decode)
        self.items = items


class Coded(Encoded):
    """`categories[codes]`, where both are 1-D. The categories may be encoded too."""

    def __init__(
        self, codes: Array, categories: Any, are_distinct: bool, are_ordered: bool
    ) -> None:
        super().__init__(codes.shape, categories.dtype, lambda: pick(plain(categories), codes))
        self.codes, self.categories = codes, categories
        self.are_distinct = are_distinct  # No two categories count as one value.
        self.are_ordered = are_ordered  # The column sorts in the order of its categories.


class Kept(Encoded):
    """An array that never changes, so each backend can keep the table that it builds from it."""

    def __init__(self, array: Array) -> None:
        super().__init__(array.shape, array.dtype, lambda: array)
        self._tables: dict[object, Any] = {}

    def table(self, backend: object, build: Callable[..., Table], *arguments: Any) -> Table:
        # Two threads may both build it. The tables are alike, and each is whole when it is stored.
        if backend not in self._tables:
            self._tables[backend] = build(*arguments)
        table: Table = self._tables[backend]
        return table
