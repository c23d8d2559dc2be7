"""Reading values that will only be compared, with no Python object made for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array, Shape
from .._base.encoded import Coded, Encoded, ListedStrings, plain
from .._base.no_value import missing_value
from . import columns, libraries, objects
from .arrays import Masked, as_any_array, as_array, as_keys, as_skippable, host


def read_keys(op: str, name: str, x: Any) -> Any:
    """An array, a `Tensor` or an `Encoded` array. A null is refused."""
    if type(x) is np.ndarray:
        return as_array(op, name, x)
    if isinstance(x, list | tuple) and x and type(x[0]) is str:
        return ListedStrings(x, lambda: as_keys(op, name, x))
    if (found := read_encoded(op, name, x)) is None:
        return as_keys(op, name, x)
    columns.refuse_nulls(op, name, found[1], "Fill or remove nulls first.")
    return found[0]


def read_keys_and_nulls(op: str, name: str, x: Any) -> tuple[Any, Array | None]:
    """Keys on the host, and where they are null or masked, and so arbitrary, if anywhere."""
    if found := read_encoded(op, name, x := libraries.unlabelled(x)):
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


def flat_keys(op: str, keys: dict[str, Any]) -> tuple[list[Any], Shape]:
    """Keys of one shape as 1-D keys, and that shape. It is (-1,) if they are 1-D already."""
    given = [libraries.unlabelled(x) for x in keys.values()]
    for n, x in enumerate(given):
        if isinstance(x, list | tuple) and x and isinstance(x[0], list | tuple | np.ndarray):
            given[n] = as_any_array(op, f"keys[{n}]", x)
    shapes = [(-1,) if columns.is_column(x) else tuple(getattr(x, "shape", (-1,))) for x in given]
    if all(len(shape) == 1 for shape in shapes):
        return given, (-1,)
    if len(set(shapes)) > 1:
        found = " and ".join(sorted({str(np.shape(x)) for x in given}))
        raise ValueError(f"{op}: the keys must have one shape, but have {found}.")
    return [
        (x if isinstance(x, np.ndarray) else host(as_array(op, name, x))).reshape(-1)
        for name, x in zip(keys, given, strict=True)
    ], shapes[0]


def read_looked_up(op: str, name: str, x: Any) -> Any:
    """Like `read_keys`, but `Masked` if any is null or masked."""
    is_listed = isinstance(x, list | tuple) and type(None) in set(map(type, x))
    if not (is_listed or columns.is_column(x) or isinstance(x, np.ma.MaskedArray)):
        return read_keys(op, name, x)
    keys, nulls = read_keys_and_nulls(op, name, x)
    if nulls is None or not nulls.any():
        return keys
    is_objects = isinstance(keys, np.ndarray) and keys.dtype.kind == "O"
    return Masked(np.where(nulls, "", keys) if is_objects else keys, nulls)


def ranks_of(column: Coded) -> Array:
    """Each row's place in the order of the categories. One that is listed twice has its first."""
    if column.are_distinct:
        return column.codes
    _, firsts, inverse = np.unique(plain(column.categories), return_index=True, return_inverse=True)
    ranks: Array = firsts[inverse][column.codes]
    return ranks


class SortKeys(Encoded):
    """Stands for an array that sorts as `values` must: by category, and with the nulls last."""

    def __init__(self, keys: Array, values: Array, nulls: Array | None) -> None:
        super().__init__(keys.shape, keys.dtype, lambda: keys)
        self.values, self.nulls = values, nulls


def read_sortable(op: str, name: str, x: Any, arguments: object = None) -> Any:
    """An array or a `Tensor`, or `SortKeys` if its values alone do not tell their order."""
    if columns.is_ranked(x) and (found := read_encoded(op, name, x)):
        column, nulls = found
        ranks = ranks_of(column)
        return SortKeys(
            ranks if nulls is None else np.where(nulls, np.nan, ranks), column.plain(), nulls
        )
    if not isinstance(x := as_skippable(op, name, x), Masked):
        return as_array(op, name, x)
    if (missing := missing_value(x.array.dtype)) is not None:
        return SortKeys(x.filled(dtypes.convert(missing.array, x.array.dtype)), *x)
    ranks = np.full(x.mask.shape, np.nan)
    ranks[~x.mask] = np.unique(as_array(op, name, x.array[~x.mask]), return_inverse=True)[1]
    return SortKeys(ranks, *x)


def _read_list(op: str, name: str, x: Sequence[Any]) -> tuple[Any, Array | None]:
    if set(map(type, x)) <= {str, bytes, int, bool}:
        return read_keys(op, name, x), None
    stand_in = next((item for item in x if not objects.is_null(item)), 0)
    # Among numbers NaN stays, since it makes them floats.
    is_null = objects.is_null if isinstance(stand_in, str | bytes) else objects.is_missing
    nulls = list(map(is_null, x))
    filled = [stand_in if null else item for item, null in zip(x, nulls, strict=True)]
    return read_keys(op, name, filled), np.array(nulls)


def read_encoded(op: str, name: str, x: Any) -> tuple[Any, Array | None] | None:
    """The keys and their nulls, if `x` is a column of strings or categories."""
    if (column := columns.keys(op, name, x)) is None:
        return None
    if not isinstance(keys := column.keys, columns.Categorical):
        return column
    if found := read_encoded(op, name, keys.categories):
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
