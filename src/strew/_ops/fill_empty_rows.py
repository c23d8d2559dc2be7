"""Giving every row of a sparse array an entry."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

from .._arguments import pairing, specs
from .._arguments.roles import Dims, Entries, Indices, Scalar
from .._arguments.specs import Spec, Unknown
from .._base import dtypes
from .._base.dtypes import INT64
from .._base.indexing import check_integers
from .._base.pickling import holds_strings, pickled
from .._base.plans import FillEmptyRowsPlan
from .._base.scalars import scalar
from .._base.shapes import count_elements, count_entries
from .._declare import primitive
from .._engine.runner import Runner

Kind = TypeVar("Kind")


@holds_strings
class FilledRows(NamedTuple, Generic[Kind]):
    """The result of `sparse_fill_empty_rows`."""

    indices: Kind
    values: Kind
    empty_row_indicator: Kind
    reverse_index_map: Kind

    def __reduce__(self) -> tuple[Any, ...]:
        return filled_rows_v1, tuple(self)


@pickled
def filled_rows_v1(*fields: Any) -> FilledRows[Any]:
    return FilledRows(*fields)


def _infer_sparse_fill_empty_rows(a: specs.Given) -> Any:
    indices, values, shape = specs.entries(Unknown(), a.values, specs.shape_of(a.shape))
    return indices, values, Spec(shape[:1], dtypes.BOOL), Spec(a.values.shape[:1])


@primitive(
    "SparseFillEmptyRows",
    pairs=pairing.by_row,
    moves=("values", "default_value"),
    infer=_infer_sparse_fill_empty_rows,
)
def sparse_fill_empty_rows(
    call: Runner, indices: Indices, values: Entries, shape: Dims, default_value: Scalar
) -> FilledRows[Any]:
    """Give each row that has no entry the entry `[row, 0, ...]` with `default_value`.

    Entries come out ordered by row, and otherwise as given, with repeats kept. Only the row
    coordinate is checked.

    Args:
        indices: Integers of shape [N, rank].
        values: Shape [N].
        shape: The dense shape, whose first size is the number of rows.
        default_value: The value of the added entries. None is zero.
        backend: The backend to run on.

    Returns:
        A named tuple: `indices`, `values`, `empty_row_indicator` (True for each row that was
        empty) and `reverse_index_map` (where each input entry went).

    >>> filled = strew.sparse_fill_empty_rows([[2, 1], [0, 3]], [7, 8], (3, 4), -1)
    >>> filled.indices.tolist(), filled.values.tolist()
    ([[0, 3], [1, 0], [2, 1]], [8, -1, 7])
    >>> filled.empty_row_indicator.tolist(), filled.reverse_index_map.tolist()
    ([False, True, False], [2, 0])
    """
    op, rank = call.op, len(shape)
    check_integers(op, "indices", indices.dtype)
    count_elements(op, shape)
    if rank == 0:
        raise ValueError(f"{op}: shape is (), but needs a first axis to count the rows.")
    if indices.shape[1:] != (rank,) and indices.shape != (0,):
        raise ValueError(
            f"{op}: indices has shape {indices.shape}, but shape {shape} needs [N, {rank}]."
        )
    entries, rows = count_entries(op, indices.shape, shape, values.shape), shape[0]
    fill = scalar(
        op, "default_value", default_value, dtypes.value_dtype(op, "values", values.dtype)
    )
    nbytes = (entries + rows) * (8 * rank + fill.dtype.itemsize) + rows + 8 * entries
    plan = FillEmptyRowsPlan(
        kernel="SparseFillEmptyRows",
        op=op,
        shape=(entries + rows,),
        dtype=fill.dtype,
        nbytes=nbytes,
        entries=entries,
        rank=rank,
        dense_shape=shape,
        index_dtype=indices.dtype,
        default=fill,
    )
    filled = FilledRows(*call.finish(plan, indices, values))
    call.check_cast("indices", indices, INT64)  # The kernel has checked only the rows.
    return filled
