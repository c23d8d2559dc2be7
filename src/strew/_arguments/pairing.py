"""Which axes of an op's arguments pair entry by entry, so that their labels must agree.

A rule gives each leading axis of an argument a place. Axes with the same place are paired, and an
axis with None, or with no place, pairs with nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from .._base.dtypes import MAX_RANK
from . import labels
from .options import as_int

Places: TypeAlias = Mapping[str, Iterable[int | None]]
# Called as rule(op, arrays, given): the op's name, the rank of each array, and all the arguments.
Rule: TypeAlias = Callable[[str, Mapping[str, int], Mapping[str, Any]], Places]


def check(op: str, rule: Rule, names: Iterable[str], given: Mapping[str, Any]) -> None:
    """Raise if the labels of any of these arrays disagree where the rule pairs them."""
    arrays = {name: given.get(name) for name in names}
    places = rule(op, {name: _rank(x) for name, x in arrays.items()}, given)
    labels.agree(op, {name: labels.of(op, name, arrays[name]) for name in places}, places)


def _rank(x: Any) -> int:
    """The number of axes, without reading the array. A column that has no shape has one."""
    depth = 0
    while isinstance(x, list | tuple) and depth <= MAX_RANK:
        x, depth = x[0] if x else None, depth + 1
    if hasattr(x, "shape"):
        return depth + len(x.shape)
    return depth + (hasattr(x, "__len__") and not isinstance(x, str | bytes))


def alike(op: str, ranks: Mapping[str, int], given: Mapping[str, Any]) -> Places:
    """All the arrays have one shape."""
    return {name: range(rank) for name, rank in ranks.items()}


def by_row(op: str, ranks: Mapping[str, int], given: Mapping[str, Any]) -> Places:
    """All the arrays have a row for each entry."""
    return dict.fromkeys(ranks, (0,))


def by_segment(op: str, ranks: Mapping[str, int], given: Mapping[str, Any]) -> Places:
    """The ids cover the first array from `axis` on. Any other has the shape of one of the two."""
    rank = next(iter(ranks.values()))
    axis = as_int(op, "axis", given.get("axis", 0))
    if not -rank <= axis < rank:
        return {}  # The op will refuse it.
    # One that has the rank of neither broadcasts, and so lines up with the last axes.
    lead = {
        name: axis % rank if own == ranks["segment_ids"] else max(rank - own, 0)
        for name, own in ranks.items()
    }
    start = {name: 0 if own == rank else lead[name] for name, own in ranks.items()}
    return {name: range(start[name], rank) for name in ranks}


def bags(op: str, ranks: Mapping[str, int], given: Mapping[str, Any]) -> Places:
    """Indices, ids and weights have a row for each entry. Weights may also have data's heads."""
    return {"data": (None, 1), "indices": (0,), "segment_ids": (0,), "weights": (0, 1)}


def dots(op: str, ranks: Mapping[str, int], given: Mapping[str, Any]) -> Places:
    """The two lists of rows pair with each other, and so do the later axes of the two tables."""
    tables = {name: (None, *range(MAX_RANK, MAX_RANK + ranks[name] - 1)) for name in "ab"}
    return {**tables, **{name: range(ranks[name]) for name in ("a_indices", "b_indices")}}


def batches(op: str, ranks: Mapping[str, int], given: Mapping[str, Any]) -> Places:
    """A gather's table and indices share their first `batch_dims` axes."""
    count = as_int(op, "batch_dims", given.get("batch_dims", 0))
    return dict.fromkeys(ranks, range(count + ranks["indices"] if count < 0 else count))


def scatters(op: str, ranks: Mapping[str, int], given: Mapping[str, Any]) -> Places:
    """The updates begin with the axes that list the indices, and end with the last axes of `x`."""
    listing, rank = max(ranks["indices"] - 1, 1), ranks["updates"]
    places: dict[str, Iterable[int | None]] = {"indices": range(listing), "updates": range(rank)}
    if "x" in ranks:
        places["x"] = [n if n >= listing else None for n in range(rank - ranks["x"], rank)]
    return places


def along_axis(op: str, ranks: Mapping[str, int], given: Mapping[str, Any]) -> Places:
    """The updates broadcast to the indices, which line up with `x` except on `axis`."""
    rank = ranks["indices"]
    places: dict[str, Iterable[int | None]] = {
        "indices": range(rank),
        "updates": range(rank - ranks["updates"], rank),
    }
    if given["axis"] is not None and ranks["x"] == rank:
        axis = as_int(op, "axis", given["axis"])
        places["x"] = [None if axis in (n, n - rank) else n for n in range(rank)]
    return places
