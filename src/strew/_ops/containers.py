"""`Sparse` and `Ragged`, the named tuples by which ops chain, and the ops between the two."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from math import prod
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    NamedTuple,
    SupportsIndex,
    TypeAlias,
    TypeVar,
)

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import labels, libraries, pairing, specs
from .._arguments.arrays import Masked, as_array, as_levels, as_skippable, host
from .._arguments.roles import Dims, Indices, NestedSplits, Values
from .._arguments.rows import join_rows
from .._arguments.specs import Spec, Unknown
from .._base import dtypes
from .._base.dtypes import Array
from .._base.gathers import plan_take
from .._base.limits import require_memory
from .._base.pickling import holds_strings
from .._base.plans import plan_sort
from .._base.shapes import count_entries, count_rows
from .._declare import OPS, primitive
from .._engine import registry
from .._engine.dispatch import Call
from .._engine.runner import Runner

if TYPE_CHECKING:
    import pyarrow
    import scipy.sparse
    import torch

    from .segments import Segments

Kind = TypeVar("Kind")
# What the methods take and give, by the names that `help` shows. No one type covers each.
Item: TypeAlias = Any  # A Python value, or a list of them.
ListColumn: TypeAlias = Any
SameKind: TypeAlias = Any  # An array of the inputs' kind.


@holds_strings
class Sparse(NamedTuple, Generic[Kind]):
    """A sparse array: int64 coordinates [N, rank], values [N], and the dense shape.

    Args:
        indices: Each entry's coordinates.
        values: Each entry's value.
        shape: The shape of the dense array, as a tuple.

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
    def from_scipy(m: scipy.sparse.sparray | scipy.sparse.spmatrix) -> Sparse[Array]:
        """A SciPy sparse array or matrix of any format, as row-major entries.

        Repeated indices are summed, as SciPy reads them, and stored zeros are kept.
        """
        sparse: Sparse[Any] = libraries.adapter("scipy").from_scipy(m)
        return sparse

    def to_scipy(self) -> scipy.sparse.coo_array:
        """A `scipy.sparse.coo_array` of the entries. SciPy reads a repeated index as a sum."""
        self._check_labels("Sparse.to_scipy")
        return libraries.adapter("scipy").to_scipy(*self)

    def to_ragged(self) -> Ragged[Kind]:
        """The values of each row of a matrix, in column order. The columns themselves are lost.

        >>> strew.Sparse([[1, 5], [1, 2]], [7, 8], (3, 9)).to_ragged().to_lists()
        [[], [8, 7], []]
        """
        ragged: Ragged[Kind] = sparse_to_ragged(*self)
        return ragged

    @staticmethod
    def from_torch(t: torch.Tensor) -> Sparse[torch.Tensor]:
        """The entries of a torch sparse tensor of any layout, as torch tensors in row-major order.

        Repeats are summed, as torch means them. Blocks and dense axes give an entry per element.
        """
        sparse: Sparse[Any] = libraries.adapter("torch").from_torch(t)
        return sparse

    def to_torch(self) -> torch.Tensor:
        """A torch COO tensor of these entries. Repeats are kept, and torch takes their sum."""
        self._check_labels("Sparse.to_torch")
        tensor: torch.Tensor = libraries.adapter("torch").to_torch(*self)
        return tensor

    def _check_labels(self, op: str) -> None:
        if labels.are_among((self.indices, self.values)):
            pairing.check(op, pairing.by_row, ("indices", "values"), self._asdict())


@holds_strings
class Ragged(NamedTuple, Generic[Kind]):
    """Rows of different lengths: row i is `values[row_splits[i]:row_splits[i + 1]]`.

    Args:
        values: The values of all the rows, [N, ...].
        row_splits: Integers that start at 0, never decrease and end at `len(values)`. Every backend
            checks them on the host.
    """

    values: Kind
    row_splits: Kind

    @staticmethod
    def from_lists(rows: Iterable[Iterable[Item]]) -> Ragged[Array]:
        """Join rows, each a list or an array. Python strings become variable-width.

        >>> strew.Ragged.from_lists([[], [1, 2], []])
        Ragged(values=array([1, 2]), row_splits=array([0, 0, 2, 2]))
        """
        return Ragged(*join_rows("Ragged.from_lists", rows))

    @staticmethod
    def from_segment_ids(
        values: ArrayLike,
        segment_ids: ArrayLike | Segments,
        num_segments: SupportsIndex | None = None,
        *,
        mode: str = "raise",
        backend: str | None = None,
    ) -> Ragged[SameKind]:
        """A row for each segment, with its slices of `values`, [N, ...], in input order.

        `segment_ids` is [N], or a `Segments`. An entry that `mode="drop"` skips is in no row.

        >>> strew.Ragged.from_segment_ids([5, 6, 7], [2, 0, 2]).to_lists()
        [[6], [], [5, 7]]
        """
        group = OPS["ragged_from_segment_ids"].function
        ragged: Ragged[Any] = group(values, segment_ids, num_segments, mode=mode, backend=backend)
        return ragged

    def to_lists(self) -> list[list[Item]]:
        """The rows as Python lists, nested further if `row_splits` is a list of arrays.

        A masked value is None.
        """
        values, mask, levels = on_host("Ragged.to_lists", *self)
        if dtypes.is_bfloat16(values.dtype):
            values = dtypes.convert(values, dtypes.FLOAT32)
        # `tolist` would turn nanosecond times into integers.
        items: list[Any] = list(values) if values.dtype.kind in "mM" else values.tolist()
        if mask is not None:
            items = _hidden(items, mask.tolist())
        for splits in levels:
            items = [items[start:end] for start, end in itertools.pairwise(splits.tolist())]
        return items

    def to_sparse(self) -> Sparse[Kind]:
        """A sparse array with each row's values in its first columns.

        >>> sparse = strew.Ragged([7, 8], [0, 0, 2, 2]).to_sparse()
        >>> sparse.indices.tolist(), sparse.shape
        ([[1, 0], [1, 1]], (3, 2))
        """
        sparse: Sparse[Kind] = ragged_to_sparse(*self)
        return sparse

    @staticmethod
    def from_arrow(
        a: ListColumn, *, nulls: Literal["raise", "drop", "mask"] = "raise"
    ) -> Ragged[Array]:
        """A list column of Arrow, pandas or Polars, or an Awkward array of lists.

        A null row is empty, at any level. A null value is an error, unless `nulls` is "drop", which
        removes it from its row, or "mask", which gives the values as a NumPy masked array.

        Inner lists of a fixed size become axes of the values. Other inner lists make `row_splits`
        a list of arrays, outermost first, as `ragged_to_dense` takes it.
        """
        ragged: Ragged[Any] = libraries.adapter("arrow_ragged").from_arrow(a, nulls)
        return ragged

    def to_arrow(self) -> pyarrow.LargeListArray:
        """The rows as a `pyarrow.LargeListArray`."""
        return libraries.adapter("arrow_ragged").to_arrow(*self)


# Pickles name these by their public path, which never changes.
Sparse.__module__ = Ragged.__module__ = "strew"
# Otherwise `help` would show each field's type as a ForwardRef.
Sparse.__new__.__annotations__.update(indices="Array", values="Array", shape="tuple[int, ...]")
Ragged.__new__.__annotations__.update(values="Array", row_splits="Array")


@primitive(
    title="Sparse.to_ragged",
    pairs=pairing.by_row,
    moves=("values",),
    needs_values=True,
    infer=lambda a: (a.values, Spec((specs.shape_of(a.shape)[0] + 1,))),
)
def sparse_to_ragged(call: Runner, indices: Indices, values: Values, shape: Dims) -> Ragged[Any]:
    op, dtype = call.op, dtypes.value_dtype(call.op, "values", values.dtype)
    if len(shape) != 2:
        raise ValueError(f"{op}: shape is {shape}, but must have 2 axes.")
    count_entries(op, indices.shape, shape, values.shape)
    sort = plan_sort(op, indices, shape)
    require_memory(op, 8 * shape[0])
    if (splits := call.helper("OrderedSplits", indices, shape=shape)) is not None:
        return Ragged(call.helper("Flatten", values, dtype=dtype), splits)
    distinct, order, ranks = call.kernel(sort, indices)
    splits = call.helper("SortedSplits", distinct, ranks, rows=shape[0])
    return Ragged(call.kernel(plan_take(op, values, order), order, values), splits)


def _infer_ragged_to_sparse(a: specs.Given) -> Any:
    shape = (a.row_splits.shape[0] - 1, Unknown(), *a.values.shape[1:])
    return specs.entries(prod(a.values.shape), a.values, shape)


@primitive(
    title="Ragged.to_sparse", moves=("values",), needs_values=True, infer=_infer_ragged_to_sparse
)
def ragged_to_sparse(call: Runner, values: Values, row_splits: NestedSplits) -> Sparse[Any]:
    op, inner = call.op, values.shape[1:]
    if isinstance(row_splits, list):
        raise ValueError(f"{op}: row_splits is a list of levels, but must be one array.")
    splits, longest = call.splits(row_splits, count_rows(op, "values", values.shape))
    require_memory(op, 8 * prod(values.shape) * (2 + len(inner)))
    indices = call.helper("RaggedCoordinates", splits, inner=inner)
    flat = call.helper("Flatten", values, dtype=dtypes.native(values.dtype))
    return Sparse(indices, flat, (splits.shape[0] - 1, longest, *inner))


def _hidden(item: Any, mask: Any) -> Any:
    if isinstance(mask, list):
        return list(map(_hidden, item, mask))
    return None if mask else item


def on_host(op: str, values: Any, row_splits: Any) -> tuple[Array, Array | None, list[Array]]:
    """A ragged array's values, their mask if any, and its checked splits from the innermost out."""
    mask = None
    if (
        isinstance(values, np.ndarray)
        and type(found := as_skippable(op, "values", values)) is Masked
    ):
        values, mask = found.filled(dtypes.zero(found.array.dtype)), found.mask
    values = host(as_array(op, "values", values))
    with Call(op, registry.best_on_host().name) as call:
        total = count_rows(op, "values", values.shape)
        levels = call.levels(as_levels(op, "row_splits", row_splits), total)
    return values, mask, [splits for splits, _ in reversed(levels)]
