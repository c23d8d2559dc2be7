"""The edges of a grid, and the cell of each point, for `Segments.from_bins`."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

import numpy as np

from .._arguments import columns, libraries
from .._arguments.arrays import Masked, as_any_array, as_array, as_skippable, host
from .._arguments.options import as_int
from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.dtypes import FLOAT64, INT32, INT64, Array
from .._base.errors import at_element
from .._base.limits import require_memory
from .._engine import registry
from .._engine.dispatch import Call

OP = "Segments.from_bins"


def cells_and_edges(
    values: dict[str, Any], bins: Any, limits: Any, right: bool
) -> tuple[Any, bool, tuple[Array, ...]]:
    """Each point's cell, whether any may be -1, and the grid's edges."""
    if not values:
        raise TypeError(f"{OP}: at least one array of values is needed.")
    if isinstance(bins, str):
        values = libraries.in_memory(OP, values)
        bins = _count_by_rule(values, bins, limits)
    axes = for_each_axis(len(values), bins, limits)
    are_found = [is_count(own) and ends is None for own, ends in axes]
    closed = tuple(is_found or not right for is_found in are_found)
    lazy = [x for x in values.values() if libraries.framework_of(x) == "dask"]
    series = [x for x in lazy if not hasattr(x, "chunks")]
    if not lazy or any(are_found) or 0 < len(series) < len(values):
        values, lazy, series = libraries.in_memory(OP, values), [], []
    shown = {name: x._meta if series else x for name, x in values.items()}
    for (name, x), own in zip(shown.items(), axes, strict=True):
        _require_one_clock(name, x, *own)
    arrays = [
        x if lazy and hasattr(x, "chunks") else read_values(name, x) for name, x in shown.items()
    ]
    plain = [x.array if isinstance(x, Masked) else x for x in arrays]
    if len(shapes := sorted({str(x.shape) for x in plain})) > 1:
        raise ValueError(
            f"{OP}: the values must have one shape, but have {shapes[0]} and {shapes[1]}."
        )
    edges = find_edges(axes, arrays, [dtypes.native(x.dtype) for x in plain])
    arrays = [np.ma.MaskedArray(*x) if isinstance(x, Masked) else x for x in arrays]
    find = partial(find_cells, edges, right, closed)
    if series:
        return libraries.adapter("dask").cells_by_partition(find, series), True, edges
    if lazy:
        return (
            libraries.adapter("dask").cells_by_chunk(
                OP, find, dict(zip(values, arrays, strict=True))
            ),
            True,
            edges,
        )
    return *find(*arrays), edges


def _require_one_clock(name: str, x: Any, bins: Any, limits: Any) -> None:
    """A time with no zone could be local, and must not be taken for UTC."""
    edges = limits if is_count(bins) else bins
    if edges is not None and _has_zone(x) != _has_zone(edges):
        raise TypeError(
            f"{OP}: of {name} and its edges, only one has a time zone. Give both one, as with "
            "pandas.date_range(..., tz=zone)."
        )


def _has_zone(x: Any) -> bool:
    if isinstance(x, list | tuple):
        return len(x) > 0 and getattr(x[0], "tzinfo", None) is not None
    return columns.zoned_rows(libraries.unlabelled(x), np.empty(0, INT64)) is not None


def read_values(name: str, x: Any) -> Any:
    """Real numbers or times on the host, which are `Masked` if any is null."""
    found = as_skippable(OP, name, x)
    array = host(as_array(OP, name, found.array if isinstance(found, Masked) else found))
    if dtypes.kind(array.dtype) not in ("bool", "int", "float", "time"):
        raise TypeError(
            f"{OP}: {name} has dtype {array.dtype}, but must hold real numbers or times."
        )
    return found._replace(array=array) if isinstance(found, Masked) else array


def for_each_axis(count: int, bins: Any, limits: Any) -> list[tuple[Any, Any]]:
    """Each axis's bins, which are a number or edges, and its range."""
    if is_count(bins) or (count == 1 and len(bins) != 1):
        bins = [bins] * count
    if limits is not None and is_count(limits):
        raise TypeError(f"{OP}: range is {limits}, but must be a pair of limits.")
    if limits is None or (count == 1 and len(limits) == 2):
        limits = [limits] * count
    for name, given in ("bins", bins), ("range", limits):
        if len(given) != count:
            raise ValueError(
                f"{OP}: {name} has {len(given)} items, but the values are {count} arrays."
            )
    return list(zip(bins, limits, strict=True))


def _count_by_rule(values: dict[str, Any], rule: str, limits: Any) -> int:
    """The number of bins that one of NumPy's rules gives, such as "auto"."""
    x = read_values(*next(iter(values.items())))
    x = x.array[~x.mask] if isinstance(x, Masked) else x
    if len(values) > 1 or x.dtype.kind in "mM":
        raise TypeError(f"{OP}: bins is {rule!r}, but a rule needs one array of numbers.")
    return len(np.histogram_bin_edges(x[np.isfinite(x)], rule, limits)) - 1


def is_count(bins: Any) -> bool:
    return not hasattr(bins, "__len__") or getattr(bins, "ndim", 1) == 0


def find_edges(
    axes: list[tuple[Any, Any]], values: list[Any], types: list[Any]
) -> tuple[Array, ...]:
    """Those of `np.histogram` for one array, and of `np.histogramdd` for more."""
    counts = [as_int(OP, "bins", bins) if is_count(bins) else len(bins) - 1 for bins, _ in axes]
    if min(counts) < 1:
        raise ValueError(
            f"{OP}: each axis needs at least one bin, and so two edges, but the bins are {counts}."
        )
    require_memory(OP, 8 * prod(counts), "a grid of so many cells")
    found = []
    for (bins, limits), count, x, dtype in zip(axes, counts, values, types, strict=True):
        if is_count(bins):
            found.append(_even_edges(count, limits, x, dtype, types))
        elif limits is not None:
            raise ValueError(f"{OP}: range is {limits}, but the edges are given, so it has no use.")
        else:
            found.append(_as_edges("bins", bins, dtype))
    return tuple(found)


def _as_edges(name: str, given: Any, dtype: Any) -> Array:
    edges = np.array(host(as_any_array(OP, name, given)))
    if dtype.kind in "mM" and dtypes.is_string(edges.dtype):
        edges = cast_exactly(OP, name, edges, np.promote_types(dtype, f"{dtype.kind}8[us]"))
    if edges.ndim != 1 or (
        edges.dtype.kind != dtype.kind if dtype.kind in "mM" else edges.dtype.kind not in "biuf"
    ):
        wanted = "times" if dtype.kind in "mM" else "real numbers"
        raise TypeError(
            f"{OP}: {name} must list {wanted}, like its values, "
            f"but is {edges.dtype}{list(edges.shape)}."
        )
    if (is_bad := (edges != edges) | np.r_[False, edges[1:] < edges[:-1]]).any():
        at = int(is_bad.argmax())
        raise at_element(
            ValueError,
            OP,
            name,
            edges.shape,
            at,
            None,
            f"is {edges[at]}, but the edges must ascend.",
        )
    return edges


def _even_edges(count: int, limits: Any, x: Any, dtype: Any, types: list[Any]) -> Array:
    if limits is not None:
        if len(ends := _as_edges("range", limits, dtype)) != 2 or not np.isfinite(ends).all():
            raise ValueError(f"{OP}: range is {limits}, but must be two finite limits.")
    else:
        shown = x.array[~x.mask] if isinstance(x, Masked) else x
        shown = dtypes.convert(shown, dtypes.FLOAT32) if dtypes.is_bfloat16(dtype) else shown
        ends = np.array([shown.min(), shown.max()] if shown.size else [0, 1]).astype(shown.dtype)
        if not np.isfinite(ends).all():
            return _even_edges(count, None, shown[np.isfinite(shown)], shown.dtype, types)
    if dtype.kind in "mM":
        low, high = ends.astype(np.promote_types(ends.dtype, dtype))
        span = max(int(high.astype(INT64)) - int(low.astype(INT64)), 1)
        return np.asarray(
            low
            + np.array([span * n // count for n in range(count + 1)]).astype(
                np.dtype(low.dtype.str.replace("M", "m"))
            )
        )
    ends = ends.astype(np.uint8) if ends.dtype.kind == "b" else ends
    sample = np.empty(
        0, np.uint8 if dtype.kind == "b" else dtypes.FLOAT32 if dtypes.is_bfloat16(dtype) else dtype
    )
    given = None if limits is None else tuple(limits)
    if len(types) == 1:
        return np.histogram_bin_edges(ends if limits is None else sample, count, given)
    common = np.result_type(*(t for t in types if t.kind in "iuf"), sample.dtype)
    low, high = ends.astype(common) if limits is None else limits
    if not np.isfinite(float(high) - float(low)):
        raise ValueError(f"{OP}: the range from {low} to {high} is too wide for a float.")
    return np.linspace(*((low - 0.5, high + 0.5) if low == high else (low, high)), count + 1)


def find_cells(
    edges: tuple[Array, ...], right: bool, closed: tuple[bool, ...], *values: Any
) -> tuple[Array, bool]:
    """The ids, and whether any is -1."""
    arrays: list[Any] = []
    hidden: Any = None
    x: Any
    for number, (x, own) in enumerate(zip(values, edges, strict=True)):
        if isinstance(x := read_values(f"values[{number}]", x), Masked):
            x, hidden = x.array, x.mask if hidden is None else hidden | x.mask
        if x.dtype.itemsize == 8 and x.dtype.kind == own.dtype.kind == "u":
            x, own = ((y ^ np.uint64(2**63)).view(INT64) for y in (x, own))  # In the same order.
        common: Any = FLOAT64
        if x.dtype.kind in "mM":
            common = np.promote_types(x.dtype, own.dtype)
        elif x.dtype.itemsize == 8 and x.dtype.kind == own.dtype.kind == "i":
            common = INT64
        arrays += (
            x if common == FLOAT64 else cast_exactly(OP, f"values[{number}]", x, common),
            cast_exactly(OP, "bins", own, common),
        )
    dtype = INT32 if prod(len(own) - 1 for own in edges) < 2**31 else INT64
    with Call(OP, registry.best_on_host().name) as call:
        ids, drops = call.result(
            call.helper("BinIds", *arrays, right=right, closed=closed, dtype=dtype)
        )
    return (ids, bool(drops)) if hidden is None else (np.where(hidden, -1, ids), True)
