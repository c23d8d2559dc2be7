"""Where to cut a result so that each of its chunks needs few chunks of the input.

This can be known only of indices that are not lazy.
"""

from __future__ import annotations

import numpy as np

from ... import unique
from ..._base.dtypes import Array

# A link is a chunk of the result that needs a chunk of the input, and costs about a task.
# Sorted ids make at most three for each input chunk, and cycles such as months a few more.
_LINKS_PER_INPUT = 6
# Cuts must spare at least a quarter of the links that there could be.
_MOST_LINKED = 0.75


def distinct(x: Array) -> Array:
    """The values that are not negative, once each and in order."""
    x = x.reshape(-1)
    if len(x) and (low := int(x.min())) >= -1 and (span := int(x.max()) + 1 - low) <= 8 * len(x):
        seen = np.zeros(span, bool)
        seen[np.subtract(x, low, dtype=np.int64, casting="unsafe")] = True
        values = np.flatnonzero(seen) + low
    else:
        values = np.sort(unique(x)[0]).astype(np.int64)
    return values[values >= 0]


def cut(along: tuple[int, ...], reached: list[Array]) -> tuple[int, ...]:
    """The chunks of an axis, cut further where the input chunks that reach it change.

    `reached` has the `distinct` places along the axis that each input chunk reaches. If they are
    too scattered, fewer cuts are made, or none.
    """
    if len(reached := [places for places in reached if len(places)]) < 2:
        return along
    starts = _changes(reached)
    step = 1 + len(starts) // (_LINKS_PER_INPUT * len(reached))
    while len(chosen := starts[step - 1 :: step]):
        links = sum(len(chunks_of(places, chosen)) for places in reached)
        if links <= len(reached) * min(_LINKS_PER_INPUT, _MOST_LINKED * (len(chosen) + 1)):
            return tuple(np.diff(np.union1d(np.cumsum([0, *along]), chosen)).tolist())
        step *= 2
    return along


def chunks_of(places: Array, starts: Array) -> Array:
    """The chunks that hold these `distinct` places. `starts` are those of all but the first."""
    if len(places) < len(starts):
        return np.unique(np.searchsorted(starts, places, "right"))
    return np.flatnonzero(np.diff(np.searchsorted(places, starts), prepend=0, append=len(places)))


def _changes(reached: list[Array]) -> Array:
    """The places that other chunks reach than reach the place before."""
    # A sum of random labels stands for a set of chunks. A clash would only lose one cut.
    labels = np.random.default_rng(0).integers(2**63, size=len(reached))
    places = distinct(np.concatenate(reached))
    sets = np.zeros(len(places), np.int64)
    for label, own in zip(labels, reached, strict=True):
        sets[np.searchsorted(places, own)] += label
    changes: Array = places[1:][np.diff(sets) != 0]
    return changes
