"""The labels of pandas and xarray, which must agree wherever two arguments pair entry by entry.

Ops pair entries by position, so labels that differ are a sign that the wrong entries would meet.
`torch.compile` traces `are_among`.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

_UNLABELLED = frozenset({np.ndarray, int, float, str, bool, type(None)})


class Axis(NamedTuple):
    """The labels of one axis of an array."""

    dimension: Hashable = None  # xarray's name for it.
    ticks: Any = None  # A pandas Index, with a label for each position.
    coordinates: Mapping[Hashable, Any] = {}  # xarray's other coordinates that run along it.
    is_columns: bool = False  # The ticks are the names of a DataFrame's columns.


Labels: TypeAlias = tuple[Axis, ...]


def are_among(values: Iterable[Any]) -> bool:
    """Whether any of these is an array with labels, or a list of such arrays."""
    for x in values:
        if type(x) not in _UNLABELLED:
            item = x[0] if type(x) in (list, tuple) and len(x) else x
            # `torch.compile` traces this, and cannot follow `_library` for Python's own classes.
            if type(item) not in (*_UNLABELLED, list, tuple, type) and _library(item):
                return True
    return False


def _library(x: Any) -> str | None:
    for base in type(x).__mro__:
        if base.__name__ in ("Series", "DataFrame", "DataArray", "Variable"):
            library = base.__module__.partition(".")[0]
            if library in ("pandas", "xarray"):
                return library
    return None


def of(op: str, name: str, x: Any) -> Labels:
    """An `Axis` for each axis of `x`, or () if it has no labels."""
    if type(x).__module__ == "strew":
        return getattr(x, "_labels", ())  # A `Segments` has those of its keys or ids.
    if type(x) in (list, tuple) and are_among([x]):
        rows = shared(op, {f"{name}[{n}]": row for n, row in enumerate(x)})
        return (Axis(), *rows)
    if (library := _library(x)) == "pandas":
        rows = (Axis(ticks=x.index),)
        return rows if x.ndim == 1 else (*rows, Axis(ticks=x.columns, is_columns=True))
    return tuple(_xarray_axis(x, dimension) for dimension in x.dims) if library else ()


def _xarray_axis(x: Any, dimension: Hashable) -> Axis:
    ticks, coordinates = None, {}
    for name, variable in x.coords.variables.items() if hasattr(x, "coords") else ():
        if name == dimension and variable.dims == (dimension,) and variable.chunks is None:
            ticks = variable.to_index()
        # To compare coordinates that Dask backs, they would have to be computed.
        elif dimension in variable.dims and variable.chunks is None:
            coordinates[name] = variable
    return Axis(dimension, ticks, coordinates)


def shared(op: str, arrays: Mapping[str, Any]) -> Labels:
    """The labels of arrays that pair axis by axis, all together. Raises if any two disagree."""
    found = {name: of(op, name, x) for name, x in arrays.items()}
    merged = agree(op, found, {name: range(len(axes)) for name, axes in found.items()})
    return tuple(merged.values())


def agree(
    op: str, found: Mapping[str, Labels], places: Mapping[str, Iterable[int | None]]
) -> dict[int, Axis]:
    """Raise unless the axes that have the same place agree. Gives the labels of each place.

    `places` numbers the leading axes of each argument. An axis with None pairs with no other.
    """
    by_place: dict[int, list[tuple[str, Axis]]] = {}
    for name, own in places.items():
        for place, axis in zip(own, found.get(name, ()), strict=False):
            if place is not None:
                by_place.setdefault(place, []).append((name, axis))
    for axes in by_place.values():
        for n, (second, b) in enumerate(axes):
            for first, a in axes[:n]:
                if fact := _difference(first, a, second, b, found):
                    raise ValueError(
                        f"{op}: {first} and {second} are paired entry by entry, but {fact}. "
                        "Align them first, or pass plain arrays to pair them by position."
                    )
    return {place: _merged([axis for _, axis in axes]) for place, axes in by_place.items()}


def _merged(axes: list[Axis]) -> Axis:
    dimension = next((axis.dimension for axis in axes if axis.dimension is not None), None)
    indexed = next((axis for axis in axes if axis.ticks is not None), axes[0])
    coordinates = {name: x for axis in axes for name, x in axis.coordinates.items()}
    return indexed._replace(dimension=dimension, coordinates=coordinates)


def _difference(first: str, a: Axis, second: str, b: Axis, found: Mapping[str, Labels]) -> str:
    """How the labels of two paired axes differ, or "" if they do not."""
    if a.dimension is not None and b.dimension is not None and a.dimension != b.dimension:
        ours, theirs = (tuple(axis.dimension for axis in found[name]) for name in (first, second))
        return (
            f"their dimensions differ: {a.dimension!r} of {ours} in {first} "
            f"meets {b.dimension!r} of {theirs} in {second}"
        )
    if (position := _first_difference(a, b)) is not None:
        dimension = b.dimension if a.dimension is None else a.dimension
        what = "column labels" if a.is_columns or b.is_columns else "index labels"
        what = what if dimension is None else f"labels along {dimension!r}"
        ours, theirs = (axis.ticks[position : position + 1].tolist()[0] for axis in (a, b))
        return (
            f"their {what} differ: position {position} has {ours!r} in {first} "
            f"and {theirs!r} in {second}"
        )
    # The levels of a MultiIndex are coordinates too, and have just been compared.
    levels = () if a.ticks is None or b.ticks is None else a.ticks.names
    for name, x in a.coordinates.items():
        y = b.coordinates.get(name)
        if y is None or name in levels or dict(x.sizes) != dict(y.sizes):
            continue
        if not x.equals(y if x.dims == y.dims else y.transpose(*x.dims)):
            return f"their coordinates {name!r} differ"
    return ""


def _first_difference(first: Axis, second: Axis) -> int | None:
    """None if the ticks agree, or if their lengths differ, which is for the op to judge."""
    a, b = first.ticks, second.ticks
    if a is None or b is None or len(a) != len(b) or not len(a):
        return None
    if getattr(a, "tz", None) and getattr(b, "tz", None) and a.tz != b.tz:
        b = b.tz_convert(a.tz)
    if _are_equal(a, b):
        return None
    if first.is_columns and second.is_columns:
        # Columns of weights may have names of their own. Only a name that has moved is a mistake.
        names = set(a)
        pairs = enumerate(zip(a, b, strict=True))
        return next((n for n, (x, y) in pairs if x != y and y in names), None)
    low, high = 0, len(a)
    while high - low > 1:  # Only `equals` compares every kind of index, nulls included.
        middle = (low + high) // 2
        low, high = (middle, high) if _are_equal(a[low:middle], b[low:middle]) else (low, middle)
    return low


def _are_equal(a: Any, b: Any) -> bool:
    """pandas sees at once that two indexes are views of one. It tells int64 from Int64, though."""
    return bool(a.equals(b) or (a.dtype != b.dtype and a.astype(object).equals(b.astype(object))))
