"""Arrays of which only the shape and dtype are known, as in a trace.

An op's `infer` rule gives the specs of its results from those of its arguments. The plans cannot,
since they cache on sizes, which here may be a framework's symbols. A rule checks nothing: the op
does that when the graph runs.
"""

from __future__ import annotations

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from .._base.dtypes import INT64, DType
from .._base.reductions import REDUCERS
from . import float8


class Given(SimpleNamespace):
    """A call's arguments by name, with a `Spec` for each array and a NumPy dtype for `dtype`.

    `assume(condition)` compares symbols. If only values can tell, it is true, and checked later.
    """


class Unknown:
    """A size that depends on values. Each one becomes a symbol of its own."""

    def _another(self, other: Any) -> Unknown:
        return Unknown()

    __add__ = __mul__ = __rmul__ = __floordiv__ = __rfloordiv__ = _another


@dataclass
class Spec:
    shape: tuple[Any, ...]
    dtype: DType = INT64

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def reshaped(self, *shape: Any) -> Spec:
        return Spec(shape, self.dtype)

    def reduced(self, reduce: str, shape: tuple[Any, ...], dtype: DType | None = None) -> Spec:
        """The result of a scatter of these values, which are cast to `dtype` if it is given."""
        if float8.name_of(self.dtype):  # It is only moved.
            return self.reshaped(*shape)
        dtype = self.dtype if dtype is None else dtype
        return Spec(shape, REDUCERS[reduce].result_dtype(dtype) if reduce in REDUCERS else dtype)

    def by_segment(self, reduce: str, shape: tuple[Any, ...], dtype: DType | None = None) -> Spec:
        """The same for a segment op, which widens integer totals unless `dtype` is given."""
        given = self.dtype if dtype is None else dtype
        return Spec(shape, REDUCERS[reduce].segment_dtype(given, dtype is not None))


def size_of(size: Any) -> Any:
    """A size that is left out, or held in an array, is known only from values."""
    return Unknown() if size is None or isinstance(size, Spec) else size


def shape_of(shape: Any) -> tuple[Any, ...]:
    if isinstance(shape, Spec):
        return tuple(Unknown() for _ in range(shape.shape[0] if shape.ndim else 1))
    return tuple(map(size_of, shape if isinstance(shape, list) else [shape]))


def is_free(size: Any) -> bool:
    """Whether it is the -1 that stands for a size to work out."""
    return isinstance(size, int) and size == -1


def entries(count: Any, values: Spec, shape: tuple[Any, ...]) -> tuple[Any, ...]:
    """The parts of a `Sparse`."""
    return Spec((count, len(shape))), values.reshaped(count), shape
