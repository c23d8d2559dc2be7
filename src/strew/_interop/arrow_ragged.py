"""List columns to and from `Ragged`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments import columns
from .._arguments.arrays import as_array
from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.dtypes import Array, DType
from .._base.errors import element
from .._base.shapes import splits_from_lengths
from .._ops.containers import Ragged, on_host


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
    values = as_array(op, "values", values)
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
    values, levels = on_host(op, values, row_splits)
    dtype = dtypes.value_dtype(op, "values", values.dtype)
    unit = _arrow_unit(dtype) if dtypes.kind(dtype) == "time" else ""
    if dtype.kind == "c" or dtypes.is_bfloat16(dtype) or unit is None:
        raise TypeError(f"{op}: values has dtype {dtypes.name(dtype)}, which Arrow cannot hold.")
    if unit:
        values = _in_unit(op, values, unit)
        dtype = values.dtype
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
    for splits in levels:
        array = pa.LargeListArray.from_arrays(splits, array)
    return array


def _arrow_unit(dtype: DType) -> str | None:
    """The unit of Arrow's that is nearest to that of these times. None if they have no length."""
    unit = np.datetime_data(dtype)[0]
    if unit == "generic" or (dtype.kind == "m" and unit in ("Y", "M")):
        return None
    if unit in ("Y", "M", "W", "D", "h", "m"):
        return "D" if dtype.kind == "M" and unit.isupper() else "s"
    return unit if unit in ("s", "ms", "us") else "ns"


def _in_unit(op: str, times: Array, unit: str) -> Array:
    """pyarrow would read a count of 10 seconds as seconds, and wrap days at 32 bits."""
    times = cast_exactly(op, "values", times, np.dtype(f"{times.dtype.kind}8[{unit}]"))
    if unit == "D":
        days = times.astype(np.int64)
        if (far := (days != days.astype(np.int32)) & ~np.isnat(times)).any():
            where, value = element("values", times.shape, int(far.argmax())), times[far][0]
            raise ValueError(f"{op}: {where} is {value}, which Arrow's dates cannot hold.")
    return times
