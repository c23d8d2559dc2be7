"""List columns to and from `Ragged`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array
from .._ops import columns
from .._ops.arrays import as_array, as_indices, host
from .._ops.containers import Ragged
from .._ops.splits import as_splits, count_values, splits_from_lengths


def from_arrow(a: Any) -> Ragged[Any]:
    op, column = "Ragged.from_arrow", a
    exports = hasattr(a, "__arrow_c_array__") or hasattr(a, "__arrow_c_stream__")
    if exports and not columns.is_column(a):
        import pyarrow as pa

        column = pa.array(a) if hasattr(a, "__arrow_c_array__") else pa.chunked_array(a)
    if (rows := columns.lists(column)) is None:
        kind = getattr(column, "type", getattr(column, "dtype", None))
        found = type(a).__name__ + ("" if kind is None else f" of {kind}")
        raise TypeError(f"{op}: a must be a list column of Arrow, pandas or Polars, not {found}.")
    levels = [splits_from_lengths(op, rows.lengths)]
    while (inner := columns.lists(rows.items)) and inner.width is None and not inner.untyped:
        rows = inner
        levels.append(splits_from_lengths(op, rows.lengths))
    values, nulls = columns.read_items(op, "a", rows)
    if nulls is not None and nulls.any():
        raise ValueError(
            f"{op}: {_locate(levels, nulls)} is null. A row may be null, but a value may not."
        )
    if values.dtype.kind == "O" and set(map(type, values.flat)) <= {str}:
        values = values.astype(np.dtypes.StringDType())
    return Ragged(np.require(values, requirements="W"), levels if levels[1:] else levels[0])


def _locate(levels: list[Array], nulls: Array) -> str:
    position, *path = map(int, np.unravel_index(nulls.argmax(), nulls.shape))
    for splits in reversed(levels):
        row = int(np.searchsorted(splits, position, "right")) - 1
        position, path = row, [position - int(splits[row]), *path]
    return "a" + "".join(f"[{step}]" for step in (position, *path))


def to_arrow(values: Any, row_splits: Any) -> Any:
    import pyarrow as pa

    op = "Ragged.to_arrow"
    values = host(as_array(op, "values", values))
    count_values(op, values)
    dtype = dtypes.value_dtype(op, "values", values.dtype)
    if dtype.kind == "c" or dtypes.is_bfloat16(dtype):
        raise TypeError(f"{op}: values has dtype {dtypes.name(dtype)}, which Arrow cannot hold.")
    flat = values.reshape(-1)
    if dtypes.is_string(dtype):
        items = flat.tolist()
        binary = dtype.kind == "S" or any(isinstance(item, bytes) for item in items[:1])
        text = dtype.kind != "O" or all(isinstance(item, str) for item in items[:1])
        array = pa.array(
            items, pa.large_binary() if binary else pa.large_string() if text else None
        )
    else:
        # A copy, because Arrow takes it that the memory never changes.
        array = pa.array(flat.astype(dtype))
    for axis in reversed(range(1, values.ndim)):
        kind, length = pa.list_(array.type, values.shape[axis]), prod(values.shape[:axis])
        array = pa.Array.from_buffers(kind, length, [None], children=[array])
    nested = isinstance(row_splits, list | tuple) and row_splits and np.ndim(row_splits[0]) > 0
    for level in reversed(row_splits if nested else [row_splits]):
        splits = as_splits(op, as_indices(op, "row_splits", level), len(array))
        array = pa.LargeListArray.from_arrays(splits, array)
    return array
