"""Reading values that will only be compared, with no Python object made for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array
from .._base.encoded import Coded, ListedStrings
from . import columns, libraries, objects
from .arrays import as_array, as_keys, host


def read_keys(op: str, name: str, x: Any) -> Any:
    """An array, a `Tensor` or an `Encoded` array. A null is refused."""
    if type(x) is np.ndarray:
        return as_array(op, name, x)
    if isinstance(x, list | tuple) and x and type(x[0]) is str:
        return ListedStrings(x, lambda: as_keys(op, name, x))
    if (found := _encoded(op, name, x)) is None:
        return as_keys(op, name, x)
    columns.refuse_nulls(op, name, found[1], "Fill or remove nulls first.")
    return found[0]


def read_keys_and_nulls(op: str, name: str, x: Any) -> tuple[Any, Array | None]:
    """Keys on the host, and where they are null or masked, and so arbitrary, if anywhere."""
    if found := _encoded(op, name, x := libraries.unlabelled(x)):
        return found
    if columns.is_column(x):
        array, nulls = columns.read(op, name, x)
    elif isinstance(x, np.ma.MaskedArray):
        array, nulls = np.asarray(x), np.ma.getmaskarray(x)
    elif isinstance(x, list | tuple):
        return _read_list(op, name, x)
    else:
        return host(as_keys(op, name, x)), None
    if array.dtype.kind == "O" and nulls is not None:
        array = np.where(nulls, np.array(None), array)
    return as_array(op, name, array), nulls


def _read_list(op: str, name: str, x: Sequence[Any]) -> tuple[Any, Array | None]:
    if set(map(type, x)) <= {str, bytes, int, bool}:
        return read_keys(op, name, x), None
    stand_in = next((item for item in x if not objects.is_null(item)), 0)
    # Among numbers NaN stays, since it makes them floats.
    is_null = objects.is_null if isinstance(stand_in, str | bytes) else objects.is_missing
    nulls = list(map(is_null, x))
    filled = [stand_in if null else item for item, null in zip(x, nulls, strict=True)]
    return read_keys(op, name, filled), np.array(nulls)


def _encoded(op: str, name: str, x: Any) -> tuple[Any, Array | None] | None:
    """The keys and their nulls, if `x` is a column of strings or categories."""
    if (column := columns.keys(op, name, x)) is None:
        return None
    if not isinstance(keys := column.keys, columns.Categorical):
        return column
    if found := _encoded(op, name, keys.categories):
        categories, nulls = found
    else:
        categories, nulls = columns.read(op, name, keys.categories)
        # Other objects may be refused, by an error that names their row in the column.
        if (
            categories.ndim != 1
            or categories.dtype.kind == "O"
            or not dtypes.kind(categories.dtype)
        ):
            return None
    if isinstance(categories, Coded):
        return None
    if nulls is not None and nulls.any():  # A row is also null where its category is.
        nulls = nulls[keys.codes] | (False if column.nulls is None else column.nulls)
    else:
        nulls = column.nulls
    return Coded(keys.codes, categories, keys.are_distinct, keys.are_ordered), nulls
