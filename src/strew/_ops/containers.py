"""`Sparse` and `Ragged`: the named tuples by which ops chain."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, TypeVar

Kind = TypeVar("Kind")


def _conversions() -> Any:
    # They are built from ops, which in turn return these tuples.
    from . import conversions

    return conversions


def _interop(name: str) -> Any:
    return importlib.import_module(f"strew._interop.{name}")


class Sparse(NamedTuple, Generic[Kind]):
    """A sparse array: int64 coordinates [N, rank], values [N], and the dense shape.

    >>> sparse = strew.dense_to_sparse([[0, 7], [8, 0]])
    >>> sparse.indices.tolist(), sparse.values.tolist(), sparse.shape
    ([[0, 1], [1, 0]], [7, 8], (2, 2))
    >>> strew.sparse_to_dense(*sparse).tolist()
    [[0, 7], [8, 0]]
    """

    indices: Kind
    values: Kind
    shape: tuple[int, ...]

    @staticmethod
    def from_scipy(m: Any) -> Sparse[Any]:
        """A SciPy sparse array or matrix of any format, as row-major entries.

        Repeated indices are summed, as SciPy reads them, and stored zeros are kept.
        """
        sparse: Sparse[Any] = _interop("scipy").from_scipy(m)
        return sparse

    def to_scipy(self) -> Any:
        """A `scipy.sparse.coo_array` of the entries. SciPy reads a repeated index as a sum."""
        return _interop("scipy").to_scipy(*self)

    def to_ragged(self) -> Ragged[Kind]:
        """The values of each row of a matrix, in column order. The columns themselves are lost.

        >>> strew.Sparse([[1, 5], [1, 2]], [7, 8], (3, 9)).to_ragged().to_lists()
        [[], [8, 7], []]
        """
        ragged: Ragged[Kind] = _conversions().sparse_to_ragged(*self)
        return ragged

    @staticmethod
    def from_torch(t: Any) -> Sparse[Any]:
        """The entries of a torch sparse tensor of any layout, as torch tensors in row-major order.

        Repeats are summed, as torch means them. Blocks and dense axes give an entry per element.
        """
        from .._interop.torch.sparse import from_torch

        return from_torch(t)

    def to_torch(self) -> Any:
        """A torch COO tensor of these entries. Repeats are kept, and torch takes their sum."""
        from .._interop.torch.sparse import to_torch

        return to_torch(*self)


class Ragged(NamedTuple, Generic[Kind]):
    """Rows of different lengths: row i is `values[row_splits[i]:row_splits[i + 1]]`.

    `row_splits` starts at 0, never decreases and ends at `len(values)`.
    """

    values: Kind
    row_splits: Kind

    @staticmethod
    def from_lists(rows: Iterable[Iterable[Any]]) -> Ragged[Any]:
        """Join rows, each a list or an array. Python strings become variable-width.

        >>> strew.Ragged.from_lists([[], [1, 2], []])
        Ragged(values=array([1, 2]), row_splits=array([0, 0, 2, 2]))
        """
        ragged: Ragged[Any] = _conversions().ragged_from_lists(rows)
        return ragged

    def to_lists(self) -> list[list[Any]]:
        """The rows as Python lists, nested further if `row_splits` is a list of arrays."""
        rows: list[list[Any]] = _conversions().ragged_to_lists(*self)
        return rows

    def to_sparse(self) -> Sparse[Kind]:
        """A sparse array with each row's values in its first columns.

        >>> sparse = strew.Ragged([7, 8], [0, 0, 2, 2]).to_sparse()
        >>> sparse.indices.tolist(), sparse.shape
        ([[1, 0], [1, 1]], (3, 2))
        """
        sparse: Sparse[Kind] = _conversions().ragged_to_sparse(*self)
        return sparse

    @staticmethod
    def from_arrow(a: Any) -> Ragged[Any]:
        """A list column of Arrow, pandas or Polars. A null row is empty; a null value is an error.

        Inner lists of a fixed size become axes of the values. Other inner lists make `row_splits`
        a list of arrays, outermost first, as `ragged_to_dense` takes it.
        """
        ragged: Ragged[Any] = _interop("arrow_ragged").from_arrow(a)
        return ragged

    def to_arrow(self) -> Any:
        """The rows as a `pyarrow.LargeListArray`."""
        return _interop("arrow_ragged").to_arrow(*self)


class SparseIndices(NamedTuple, Generic[Kind]):
    """The result of `sparse_reshape`."""

    indices: Kind
    shape: tuple[int, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module("strew._pickles").sparse_indices_v1, tuple(self)


# Pickles name these by their public path, which never changes.
Sparse.__module__ = Ragged.__module__ = "strew"
