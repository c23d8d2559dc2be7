"""Errors found in one chunk, reworded for the whole array."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from ..._backends.reference.indexing import cell_ids
from ..._base.dtypes import Array, Shape
from ..._base.errors import Fault, moved
from ..._base.indexing import Indexing


class Failure(NamedTuple):
    """An error on its way up the tree, where it meets the others and the lowest rank wins.

    Raising at once would report whichever chunk happened to run first.
    """

    rank: tuple[int, ...]
    error: Exception


def relocate(error: Any, origins: dict[str, Shape]) -> Failure:
    """Move the element that an error names by the origin of its chunk.

    `origins` lists the arguments in the order in which the op checks them. An error that names no
    element is raised as it is.
    """
    if not getattr(error, "position", ()) or error.argument not in origins:
        raise error
    error = moved(error, origins[error.argument])
    order = list(origins).index(error.argument)
    return Failure((isinstance(error, IndexError), order, *error.position), error)


def span_in_range(indexing: Indexing, block: Array) -> range | None:
    """From the lowest index to the highest, if each is one coordinate that needs no `mode`."""
    if len(indexing.dims) != 1 or not block.size:
        return None
    span = range(int(block.min()), int(block.max()) + 1)
    return span if span.start >= 0 and span.stop <= min(indexing.dims[0], 2**62) else None


def checked_cells(op: str, indexing: Indexing, block: Array, count: int, rows: int = 1) -> Array:
    """The flat cell of each of a chunk's `count` indices, or -1 for one that is dropped.

    Each of `rows` equal runs of the indices has cells of its own.
    """
    group = count // max(rows, 1)
    local = replace(indexing, shape=block.shape, batches=rows, group=group, repeat=1, lanes=1)
    try:
        return cell_ids(local, block)
    except Fault as fault:
        raise local.out_of_range(op, fault) from None
