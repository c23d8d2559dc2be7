"""List columns to and from `Ragged`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments import columns, libraries
from .._arguments.arrays import as_array
from .._arguments.options import as_choice
from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.dtypes import Array, DType
from .._base.errors import element
from .._base.fancy_indexing import pick
from .._base.shapes import splits_from_lengths
from .._ops.containers import Ragged, on_host


def from_arrow(a: Any, nulls: str) -> Ragged[Any]:
    op = "Ragged.from_arrow"
    nulls = as_choice(op, "nulls", nulls, ("raise", "drop", "mask"))
    column = a = libraries.unlabelled(a)
    exports = hasattr(a, "__arrow_c_array__") or hasattr(a, "__arrow_c_stream__")
    if exports and not columns.is_column(a):
        import pyarrow as pa

        column = pa.array(a) if hasattr(a, "__arrow_c_array__") else pa.chunked_array(a)
    if (rows := columns.lists(column)) is None:
        kind = getattr(column, "type", getattr(column, "dtype", None))
        found = type(a).__name__ + ("" if kind is None else f" of {kind}")
        raise TypeError(
            f"{op}: a must be a list column of Arrow, pandas, Polars or Awkward, not {found}."
        )
    levels = [splits_from_lengths(op, rows.lengths)]
    while (inner := columns.lists(rows.items)) and inner.width is None and not inner.untyped:
        rows = inner
        levels.append(splits_from_lengths(op, rows.lengths))
    values, mask = columns.read_items(op, "a", rows)
    if mask is not None and mask.any():
        if nulls == "raise":
            raise ValueError(
                f"{op}: {_locate(levels, mask)} is null. A row may be null, but a value may not. "
                'To allow it, pass nulls="drop" or nulls="mask".'
            )
        if nulls == "drop":
            values, levels[-1] = _without_nulls(op, values, mask, levels)
        else:
            values = _blanked(values, mask)
    if values.dtype.kind == "O" and set(map(type, values.flat)) <= {str}:
        values = values.astype(np.dtypes.StringDType())
    values = np.require(as_array(op, "values", values), requirements="W")
    if nulls == "mask":
        values = np.ma.MaskedArray(values, False if mask is None else np.array(mask))
    return Ragged(values, levels if levels[1:] else levels[0])


def _without_nulls(op: str, values: Array, mask: Array, levels: list[Array]) -> tuple[Array, Array]:
    """The values that are not null, and their innermost splits."""
    dropped = mask.all(axis=tuple(range(1, mask.ndim)), keepdims=True)
    if mask.ndim > 1 and (partial := mask & ~dropped).any():
        raise ValueError(
            f"{op}: {_locate(levels, partial)} is null, but is one part of a value of shape "
            f'{mask.shape[1:]}, and cannot be dropped alone. To keep it, pass nulls="mask".'
        )
    dropped = dropped.reshape(-1)
    splits = levels[-1] - np.searchsorted(np.flatnonzero(dropped), levels[-1])
    return pick(values, ~dropped), splits


def _blanked(values: Array, mask: Array) -> Array:
    """With zero or an empty string under the mask, where a column may hold anything."""
    blank = dtypes.zero(values.dtype)
    if values.dtype.kind == "O" and isinstance(values.flat[mask.argmin()], bytes):
        blank = np.array(b"", object)
    return np.where(mask, blank, values)


def _locate(levels: list[Array], nulls: Array) -> str:
    position, *path = map(int, np.unravel_index(nulls.argmax(), nulls.shape))
    for splits in reversed(levels):
        row = int(np.searchsorted(splits, position, "right")) - 1
        position, path = row, [position - int(splits[row]), *path]
    return "a" + "".join(f"[{step}]" for step in (position, *path))


def to_arrow(values: Any, row_splits: Any) -> Any:
    import pyarrow as pa

    op = "Ragged.to_arrow"
    values, mask, levels = on_host(op, values, row_splits)
    dtype = dtypes.value_dtype(op, "values", values.dtype)
    unit = _arrow_unit(dtype) if dtypes.kind(dtype) == "time" else ""
    if dtype.kind == "c" or dtypes.is_bfloat16(dtype) or unit is None:
        raise TypeError(f"{op}: values has dtype {dtypes.name(dtype)}, which Arrow cannot hold.")
    if unit:
        values = _in_unit(op, values, unit)
        dtype = values.dtype
    flat, mask = values.reshape(-1), None if mask is None else mask.reshape(-1)
    if dtypes.is_string(dtype):
        items = (
            flat if mask is None else np.where(mask, np.array(None), flat.astype(object))
        ).tolist()
        first = items[:1] if mask is None else flat[~mask][:1].tolist()
        binary = dtype.kind == "S" or any(isinstance(item, bytes) for item in first)
        text = dtype.kind != "O" or all(isinstance(item, str) for item in first)
        array = pa.array(
            items, pa.large_binary() if binary else pa.large_string() if text else None
        )
    else:
        # A copy, because Arrow takes it that the memory never changes.
        nulls = mask | np.isnat(flat) if mask is not None and unit else mask
        array = pa.array(flat.astype(dtype), mask=nulls)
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
