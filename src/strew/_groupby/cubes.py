"""The group-by of xarray's data, one variable at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from .._base.reductions import REDUCERS
from .._ops.gather import gather
from .._ops.segment_reduce import segment_reduce
from .._ops.segments import Segments
from . import cube_chunks, cube_columns
from .cube_keys import combined, find, read_keys
from .methods import OP, GroupBy, about, along, inverse, listed, unknown, with_ddof

Variable = Any
_GROUP = "__group__"
# These give a group of one value that value.
_KEEPING = (
    "sum",
    "prod",
    "mean",
    "median",
    "quantile",
    "min",
    "max",
    "first",
    "last",
    "most_frequent",
    "logsumexp",
)
_OF_OBJECTS = ("min", "max", "first", "last", "count", "nunique", "most_frequent")
# For the methods with a result for each entry: a reduction that takes the same dtypes.
_TAKEN_AS = {"shift": "last", "last": "last", "sum": "sum", "min": "argmin", "max": "argmax"}


class CubeGroups(GroupBy[Any]):
    def __init__(self, data: Any, by: Any, dropna: bool, order_by: Any) -> None:
        self._data = self._whole = data
        self._keys = read_keys(data, by, dropna)
        self._key_names = [key.name for key in self._keys]
        ids = combined(self._keys)
        # Groups that overlap, such as seasons, add a dimension of their own.
        self._ids = ids = ids.transpose(*sorted(ids.dims, key=lambda dim: dim in data.dims))
        if clashes := [
            name for name in self._key_names if name in data.dims and name not in ids.dims
        ]:
            raise ValueError(
                f"{OP}: the key {clashes[0]!r} has the name of another dimension. Rename it."
            )
        self._segments = Segments(ids.data, prod(key.size for key in self._keys), mode="drop")
        if order_by is not None:
            keys = [find(data, "order_by", key).variable for key in listed(order_by)]
            if strays := [dim for key in keys for dim in key.dims if dim not in ids.dims]:
                raise ValueError(
                    f"{OP}: order_by has the dimension {strays[0]!r}, which is not grouped."
                )
            self._sort_by([key.set_dims(ids.sizes).to_numpy().reshape(-1) for key in keys])

    def _names(self) -> list[Hashable]:
        return list(getattr(self._whole, "data_vars", ()))

    def _select(self, names: Any) -> None:
        for name in names if isinstance(names, list) else [names]:
            if name not in self._names():
                raise unknown(name, "variable", self._names())
        self._data = self._whole[names]

    def _each(self, compute: Callable[[Variable], Variable], coords: Any, name: str) -> Any:
        """The data with each variable replaced. A Dataset loses those that have no such result."""
        data, results = self._data, {}
        is_array = isinstance(data, xr.DataArray)
        for label, x in [(data.name, data)] if is_array else data.items():
            if is_array or (label not in coords and self._takes(x.variable, name)):
                with about("variable", label):
                    results[label] = compute(x.variable.to_base_variable())
                    results[label].attrs = x.attrs
        if is_array:
            return xr.DataArray(results[data.name], coords, name=data.name)
        return xr.Dataset(results, coords, data.attrs)

    def _takes(self, x: Variable, name: str) -> bool:
        reducer = REDUCERS.get(name)
        if reducer is None or name in _OF_OBJECTS or (self._is_apart(x) and name in _KEEPING):
            return True
        return x.dtype.kind in "biufc" + reducer.times

    def _is_apart(self, x: Variable) -> bool:
        """Whether it is a Dataset's variable that has no grouped dimension."""
        return isinstance(self._whole, xr.Dataset) and not set(x.dims) & set(self._ids.dims)

    def _arranged(
        self, x: Variable, extra: list[Variable], in_order: bool
    ) -> tuple[Variable, Any, int]:
        """`x` with the grouped dimensions side by side, their groups, and the first one's axis.

        They stay as they lie in `x`, unless the order of the entries matters.
        """
        ids = self._ids
        sizes = {
            dim: size for y in (ids, *extra) for dim, size in y.sizes.items() if dim not in x.dims
        }
        x = x.set_dims(sizes | dict(x.sizes)) if sizes else x
        grouped = ids.dims if in_order else tuple(dim for dim in x.dims if dim in ids.dims)
        others, axis = [dim for dim in x.dims if dim not in grouped], min(x.get_axis_num(grouped))
        x = x.transpose(*others[:axis], *grouped, *others[axis:])
        if grouped == ids.dims:
            return x, self._segments, axis
        return (
            x,
            Segments(ids.transpose(*grouped).data, self._segments.num_segments, mode="drop"),
            axis,
        )

    def _flattened(self, x: Variable, axis: int) -> tuple[Any, Any]:
        """The values and the ids with one axis of entries, in the order of `order_by`."""
        values, ids = (
            cube_chunks.whole(x.data, axis, self._ids.ndim),
            self._segments._ids.reshape(-1),
        )
        values = values.reshape((*x.shape[:axis], len(ids), *x.shape[axis + self._ids.ndim :]))
        return (
            (values, ids)
            if self._order is None
            else (np.take(values, self._order, axis), ids[self._order])
        )

    def _beside(self, options: dict[str, Any]) -> dict[str, Variable]:
        if isinstance(name := options.get("weights"), str) and name in self._whole.dims:
            raise ValueError(
                f"{OP}: the first argument is weights, but {name!r} is a dimension. Only the "
                "grouped ones are reduced, so leave it out, and reduce the result over any other. "
                f"To weigh by it, pass data[{name!r}]."
            )
        return {
            n: find(self._whole, n, options[n]).variable
            for n in ("weights", "other")
            if options.get(n) is not None
        }

    def _table(self, x: Variable, name: str, options: dict[str, Any]) -> tuple[Variable, Variable]:
        """The results along `_GROUP`, arbitrary for an empty group, and `x` as arranged."""
        beside, follows_order = self._beside(options), name in ("first", "last", "most_frequent")
        x, groups, axis = self._arranged(x, list(beside.values()), follows_order)
        options, values, kind = with_ddof(name, options, 0), x.data, x.dtype.kind
        for option, y in beside.items():
            y = y.set_dims(x.sizes if option == "other" else x.dims).data
            options[option] = y
        if follows_order and self._order is not None:
            values, ids = self._flattened(x, axis)
            groups = Segments(ids, groups.num_segments, mode="drop")
        if kind not in "biufcmM" and name in _OF_OBJECTS:
            table = cube_columns.reduce_objects(np.asarray(values), groups, axis, name)
        else:
            if kind in "biu" and name in ("min", "max", "first", "last", "most_frequent"):
                options["default_value"] = 0
            is_narrow = name == "sum" and kind == "f" and x.dtype.itemsize < 8
            options |= {"dtype": np.float64} if is_narrow else {}
            run = partial(segment_reduce, reduce=name, axis=axis, skip_nan=True, **options)
            if hasattr(values, "chunks") and REDUCERS[name].family == "order":
                table = cube_chunks.reduce_whole_groups(run, values, groups, axis)
            else:
                table = run(values, groups)
            table = table.astype(x.dtype) if is_narrow else table
            if options.get("ddof") and kind != "m":  # Too few values make a divisor of 0.
                table = np.where(np.isinf(table), np.nan, table)
        dims = (*x.dims[:axis], _GROUP, *x.dims[axis + self._ids.ndim :])
        return xr.Variable((*["quantile"] * (table.ndim - len(dims)), *dims), table), x

    def _as_column(self, x: Variable, compute: Callable[[Any], Any]) -> Variable:
        return xr.Variable(x.dims, compute(cube_columns.groups_of(x, self._ids, self._order)).array)

    def _of_column(self, options: dict[str, Any]) -> dict[str, Any]:
        beside = self._beside(options)
        return options | {n: y.set_dims(self._ids.sizes).to_numpy() for n, y in beside.items()}

    def _reduce(self, name: str, **options: Any) -> Any:
        counts, grid = (
            xr.Variable(_GROUP, self._segments.counts),
            {key.name: key.size for key in self._keys},
        )
        kept = self._data.coords.to_dataset()
        kept = kept.drop_dims([dim for dim in self._ids.dims if dim in kept.dims])
        for key in self._keys:
            kept = kept.drop_vars(key.name, errors="ignore").assign_coords(key.coordinates)

        def laid_out(table: Variable) -> Variable:
            table = table if counts.all() else table.where(counts > 0)
            if len(grid) > 1 or self._ids.ndim > 1:
                table = table.transpose(..., _GROUP)
            if len(grid) == 1 and isinstance(self._data, xr.Dataset):
                table = table.transpose(_GROUP, ...)
            at = table.get_axis_num(_GROUP)
            dims = (*table.dims[:at], *grid, *table.dims[at + 1 :])
            table = xr.Variable(
                dims,
                table.data.reshape((*table.shape[:at], *grid.values(), *table.shape[at + 1 :])),
            )
            return table.transpose(..., "quantile") if "quantile" in dims else table

        if name == "size":
            return xr.DataArray(
                laid_out(counts.copy()),
                {n: x for n, x in kept.coords.items() if set(x.dims) <= set(grid)},
            )
        if name == "quantile":
            kept = kept.assign_coords(quantile=np.asarray(options["q"], float))

        def reduce(x: Variable) -> Variable:
            if self._is_apart(x):
                x = _alone(x, name, options)
                return laid_out(x.set_dims({_GROUP: len(counts), **x.sizes}).copy())
            if cube_columns.keeps_dtype(x, name):
                column = cube_columns.groups_of(x, self._ids, self._order)
                table = column._reduce(name, **self._of_column(options))
                return cube_columns.on_grid(table, grid, np.shape(options.get("q", 0.5)))
            return laid_out(self._table(x, name, options)[0])

        return self._each(reduce, kept.coords, name)

    def _transform(self, name: str, **options: Any) -> Any:
        self._require_no_overlap()

        def spread(x: Variable) -> Variable:
            if self._is_apart(x):
                return _alone(x, name, options)
            if cube_columns.keeps_dtype(x, name):
                return self._as_column(x, lambda g: g._transform(name, **self._of_column(options)))
            if name == "size":
                arranged = self._arranged(x, [], False)[0]
                sizes = {
                    _GROUP if dim in self._ids.dims else dim: n for dim, n in arranged.sizes.items()
                }
                table = xr.Variable(_GROUP, self._segments.counts).set_dims(
                    sizes | {_GROUP: self._segments.num_segments}
                )
                if arranged.chunks:
                    table = table.chunk({dim: arranged.chunksizes.get(dim, -1) for dim in sizes})
            else:
                table, arranged = self._table(x, name, options)
            axis, values, default = (
                table.get_axis_num(_GROUP),
                *self._with_blank(table.data, self._segments._drops),
            )
            ids = self._ids.transpose(*arranged.dims[axis : axis + self._ids.ndim]).data
            if hasattr(values, "chunks") and arranged.chunks:
                values = cube_chunks.spread(values, ids, arranged.data, axis, default)
            elif values.dtype.kind == "O":
                values = np.take(np.insert(values, values.shape[axis], np.nan, axis), ids, axis)
            else:
                values = gather(values, ids, axis=axis, mode="drop", default_value=default)
            return xr.Variable(arranged.dims, values).transpose(*x.dims, ...)

        return self._each(spread, self._data.coords, name)

    def _along(self, name: str, **options: Any) -> Any:
        self._require_no_overlap()
        options, count = with_ddof(name, options, 0), self._segments.num_segments

        def compute(x: Variable) -> Variable:
            if self._is_apart(x):
                return _alone(x, options.get("reduce", name if name == "rank" else "first"), {})
            if cube_columns.keeps_dtype(x, name) and name != "rank":
                return self._as_column(x, lambda g: g._along(name, **options))
            arranged, _, axis = self._arranged(x, [], True)
            values, ids = self._flattened(arranged, axis)
            if name == "rank":
                rank = partial(_ranks, ids, count, axis, options)
                values = (
                    values.map_blocks(rank, dtype=float)
                    if hasattr(values, "chunks")
                    else rank(values)
                )
            elif x.dtype.kind not in "biufcmM" and name in ("shift", "last", "min", "max"):
                values = cube_columns.move_objects(
                    np.asarray(values), ids, count, axis, name, options
                )
            else:
                values = self._with_blank(
                    values, self._segments._drops or name in ("shift", "rolling")
                )[0]
                more: dict[str, Any] = (
                    {"dtype": np.float64} if name == "sum" and values.dtype == np.float32 else {}
                )
                more |= {"default_value": -1} if options.get("reduce") == "count" else {}
                result = along(name, values, ids, count, axis=axis, **options, **more)
                result = np.where(result < 0, np.nan, result) if "default_value" in more else result
                values = result.astype(np.float32) if "dtype" in more else result
            values = values if self._order is None else np.take(values, inverse(self._order), axis)
            return xr.Variable(arranged.dims, values.reshape(arranged.shape)).transpose(
                *x.dims, ...
            )

        return self._each(compute, self._data.coords, _TAKEN_AS.get(name, "var"))

    def _with_blank(self, values: Any, is_needed: bool) -> tuple[Any, Any]:
        """The values in a dtype that can show no value, if that is needed, and its form of that."""
        kind = values.dtype.kind
        if is_needed and kind not in "fcmM":
            return values.astype(float if kind in "biu" else object), np.nan
        return values, np.nan if kind in "fc" else "NaT" if kind in "mM" else None

    def _require_no_overlap(self) -> None:
        if not set(self._ids.dims) <= set(self._whole.dims):
            raise ValueError(f"{OP}: the groups overlap, so an entry has no one result.")


def _alone(x: Variable, name: str, options: dict[str, Any]) -> Variable:
    """A variable that has no grouped dimension is the one value of each group."""
    if name in _KEEPING:
        fractions = np.shape(options.get("q", 0.5))
        return x.set_dims({"quantile": fractions[0], **x.sizes}) if fractions else x
    if name == "rank":
        return xr.where(x.notnull(), 1.0, np.nan)
    if name in ("count", "nunique", "size"):
        return (x.notnull() | (name == "size")).astype(np.int64)
    return (
        x.astype(bool)
        if name in ("any", "all")
        else x * (0.0 if name in ("var", "std") else np.nan)
    )


def _ranks(ids: Any, count: int, axis: int, options: dict[str, Any], values: Any) -> Any:
    """Each lane along the other axes has groups of its own."""
    lanes = np.moveaxis(values, axis, -1)
    cells = np.where(ids < 0, -1, ids + count * np.arange(prod(lanes.shape[:-1]))[:, None])
    ranks = along("rank", lanes.reshape(-1), cells.reshape(-1), count * len(cells), **options)
    return np.moveaxis(ranks.reshape(lanes.shape), -1, axis)
