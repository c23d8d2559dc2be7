"""The variables of a cube that are not NumPy's numbers: objects, and pandas' own arrays."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .._ops.segment_reduce import segment_reduce
from .._ops.segments import Segments
from .methods import along
from .pandas import PandasGroups

_PICKING = ("min", "max", "first", "last", "most_frequent", "shift")


def keeps_dtype(x: Any, name: str) -> bool:
    """Whether the result needs a dtype of pandas', for its zone, its categories or its nulls."""
    if isinstance(x.dtype, np.dtype) or name in ("count", "nunique", "size"):
        return False
    return x.dtype.kind not in "biuf" or name in _PICKING


def groups_of(x: Any, ids: Any, order: Any) -> PandasGroups:
    """The same groups, of the variable as a Series."""
    if x.dims != ids.dims:
        raise TypeError(f"{x.dtype} can be grouped only along its own dimension. Use .astype().")
    keys = pd.arrays.IntegerArray(ids.data, ids.data < 0)
    groups = PandasGroups(pd.Series(x.data), keys, True, None)
    groups._order = order
    return groups


def on_grid(table: Any, grid: dict[Any, int], fractions: tuple[int, ...]) -> Any:
    """A Series of results, with a place for the empty groups. pandas' dtypes have one axis."""
    dims, shape = (*grid, *["quantile"] * len(fractions)), (*grid.values(), *fractions)
    cells = table.index.get_level_values(0).to_numpy(np.int64) * prod(fractions)
    cells += np.arange(len(cells)) % prod(fractions)
    values = table.set_axis(cells).reindex(range(prod(shape))).array
    return xr.Variable(dims, values.to_numpy(object).reshape(shape) if dims[1:] else values)


def _coded(values: Any) -> tuple[Any, Any]:
    """Strings or other objects as codes, masked where they are missing, and the value of each."""
    codes, distinct = pd.factorize(values.reshape(-1), sort=True)
    return np.ma.masked_less(codes.reshape(values.shape), 0), np.append(
        distinct.astype(object), np.nan
    )


def reduce_objects(values: Any, groups: Segments, axis: int, name: str) -> Any:
    codes, distinct = _coded(values)
    run = partial(segment_reduce, codes, groups, reduce=name, axis=axis, skip_nan=True)
    if name in ("count", "nunique"):
        return run()
    chosen = run(default_value=-1)
    return distinct[chosen].astype(values.dtype if (chosen >= 0).all() else object)


def move_objects(
    values: Any, ids: Any, count: int, axis: int, name: str, options: dict[str, Any]
) -> Any:
    codes, distinct = _coded(values)
    if is_extreme := name in ("min", "max"):
        options = options | {"skip_nan": True}
    chosen = along(name, codes, ids, count, axis=axis, default_value=-1, **options)
    return distinct[np.where(is_extreme & np.ma.getmaskarray(codes), -1, chosen)]
