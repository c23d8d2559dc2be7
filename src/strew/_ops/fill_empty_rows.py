"""Giving every row of a sparse array an entry."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

from .._base import dtypes
from .._base.dtypes import DType, Shape
from .._base.plans import FillEmptyRowsPlan
from .._engine.dispatch import run
from .arrays import as_entries, as_indices, check_values
from .entry import public
from .options import as_shape, cached, check_indices, count_elements, freeze, scalar

Kind = TypeVar("Kind")


class FilledRows(NamedTuple, Generic[Kind]):
    """The result of `sparse_fill_empty_rows`."""

    indices: Kind
    values: Kind
    empty_row_indicator: Kind
    reverse_index_map: Kind

    def __reduce__(self) -> tuple[Any, ...]:
        from .._pickles import filled_rows_v1

        return filled_rows_v1, tuple(self)


@public
def sparse_fill_empty_rows(
    indices: Any, values: Any, shape: Any, default_value: Any, *, backend: str | None = None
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
    op = "sparse_fill_empty_rows"
    indices, values = as_indices(op, "indices", indices), as_entries(op, values, default_value)
    default = freeze(op, "default_value", default_value)
    plan = _plan(
        indices.shape, indices.dtype, values.shape, values.dtype, as_shape(op, shape), default
    )
    filled = FilledRows(*run(plan, backend, None, indices, values))
    if indices.dtype.kind == "u":
        check_values(op, "indices", indices, dtypes.INT64)  # The unchecked coordinates too.
    return filled


@cached
def _plan(
    indices: Shape, index_dtype: DType, values: Shape, dtype: DType, shape: Shape, default: Any
) -> FillEmptyRowsPlan:
    op = "sparse_fill_empty_rows"
    check_indices(op, "indices", index_dtype)
    count_elements(op, shape)
    rank = len(shape)
    if rank == 0:
        raise ValueError(f"{op}: shape is (), but needs a first axis to count the rows.")
    if indices[1:] != (rank,) and indices != (0,):
        raise ValueError(f"{op}: indices has shape {indices}, but shape {shape} needs [N, {rank}].")
    entries, rows = indices[0], shape[0]
    if values != (entries,):
        raise ValueError(
            f"{op}: values has shape {values}, but indices of shape {indices} need {(entries,)}."
        )
    fill = scalar(op, "default_value", default, dtypes.value_dtype(op, "values", dtype))
    most = entries + rows
    nbytes = most * (8 * rank + fill.dtype.itemsize) + rows + 8 * entries
    return FillEmptyRowsPlan(
        "SparseFillEmptyRows",
        op,
        (most,),
        fill.dtype,
        nbytes,
        None,
        entries,
        rank,
        shape,
        index_dtype,
        fill,
    )
