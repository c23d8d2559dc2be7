"""The keys of xarray's data, as ids and as the coordinates of a result."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from .._base.limits import require_memory
from .._ops.segments import Segments
from .methods import OP, listed, unknown


class Key(NamedTuple):
    name: Hashable  # The result's dimension.
    codes: Any  # A Variable, with -1 for an entry that is in no group.
    size: int
    coordinates: Any


def find(data: Any, argument: str, key: Any) -> Any:
    """A DataArray, from its name or itself, whose labels agree with the data's."""
    if isinstance(key, xr.Variable):
        key = xr.DataArray(key)
    if not isinstance(key, xr.DataArray):
        if not isinstance(key, Hashable):
            raise TypeError(
                f"{OP}: {argument} must be a name or a DataArray, whose dimensions have names, not "
                f"{type(key).__name__}."
            )
        try:
            return (data if isinstance(data, xr.Dataset) else data.coords)[key]
        except (AttributeError, KeyError):
            names = [*getattr(data, "data_vars", ()), *data.coords]
            raise unknown(key, "variable", names) from None
    for dim, size in key.sizes.items():
        if dim not in data.sizes:
            raise ValueError(
                f"{OP}: {argument} has the dimension {dim!r}, but data has {tuple(data.dims)}."
            )
        ours, theirs = data.indexes.get(dim), key.indexes.get(dim)
        if size != data.sizes[dim] or not (ours is None or theirs is None or ours.equals(theirs)):
            raise ValueError(
                f"{OP}: the labels along {dim!r} differ between data and {argument}. Align them "
                f"first, as with {argument}.reindex_like(data)."
            )
    return key


def read_keys(data: Any, by: Any, dropna: bool) -> list[Key]:
    pairs = (
        by.items()
        if isinstance(by, Mapping)
        else [(key, None) for key in listed(list(by) if isinstance(by, tuple) else by)]
    )
    keys = [_key(find(data, "by", key).compute(), grouper, dropna) for key, grouper in pairs]
    if not keys or len({key.name for key in keys}) < len(keys):
        raise ValueError(
            f"{OP}: the keys need distinct names, but have {[key.name for key in keys]}."
        )
    return keys


def _key(x: Any, grouper: Any, dropna: bool) -> Key:
    if not x.ndim:
        raise ValueError(f"{OP}: the key {x.name!r} has no dimension to group along.")
    x = x.rename("group") if x.name is None else x
    # xarray knows how to order objects such as cftime's dates, and keeps pandas' own dtypes.
    is_plain = isinstance(x.dtype, np.dtype) and x.dtype.kind != "O"
    if grouper is None and is_plain:
        groups = Segments.from_keys(values := x.to_numpy(), dropna=dropna)
        labels = xr.Variable(x.name, values.reshape(-1)[groups._firsts], x.attrs)
        return Key(
            x.name, xr.Variable(x.dims, groups._ids), len(labels), xr.Coordinates({x.name: labels})
        )
    if not isinstance(grouper, xr.groupers.Grouper | None):
        raise TypeError(
            f"{OP}: by gives {grouper!r} for {x.name!r}, but must give one of xarray.groupers."
        )
    found = copy.deepcopy(grouper or xr.groupers.UniqueGrouper()).factorize(x)
    (name,), index = found.unique_coord.dims, found.full_index
    codes = found.codes.variable.to_base_variable()
    if not dropna and (codes < 0).any():
        codes, index = codes.where(codes >= 0, len(index)), index.insert(len(index), np.nan)
    if index.nlevels > 1:
        return Key(name, codes, len(index), xr.Coordinates.from_pandas_multiindex(index, name))
    return Key(name, codes, len(index), xr.Coordinates({name: xr.Variable(name, index, x.attrs)}))


def combined(keys: list[Key]) -> Any:
    """Each entry's cell in the grid of all the keys' groups."""
    require_memory(OP, 8 * prod(key.size for key in keys), "a grid of so many groups")
    ids = keys[0].codes
    for key in keys[1:]:
        ids = (ids.astype(np.int64) * key.size + key.codes).where((ids >= 0) & (key.codes >= 0), -1)
    return ids
