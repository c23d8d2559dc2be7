"""Errors found in one chunk, reworded for the whole array."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from math import prod

from ..._backends.reference.indexing import cell_ids
from ..._base.dtypes import Array, Shape
from ..._base.errors import Fault
from ..._base.indexing import Indexing


@dataclass(frozen=True)
class Failure:
    """An error on its way up the tree, where it meets the others and the lowest rank wins.

    Raising at once would report whichever chunk happened to run first.
    """

    rank: tuple[int, ...]
    error: Exception


def relocate(error: Exception, origins: dict[str, Shape]) -> Failure:
    """Move the element that an error names by the origin of its chunk.

    `origins` lists the arguments in the order in which the op checks them. An error that names no
    element is raised as it is.
    """
    found = re.fullmatch(r"(\w+: )(\w+)\[([\d, ]+)\](.*)", str(error), re.DOTALL)
    if not found or found[2] not in origins:
        raise error
    op, name, local, rest = found.groups()
    place = [int(i) + start for i, start in zip(local.split(","), origins[name], strict=True)]
    rank = (isinstance(error, IndexError), list(origins).index(name), *place)
    return Failure(rank, type(error)(f"{op}{name}{place}{rest}"))


def checked_cells(op: str, indexing: Indexing, block: Array, count: int, rows: int = 1) -> Array:
    """The flat cell of each of a chunk's `count` indices, or -1 for one that is dropped.

    Each of `rows` equal runs of the indices has cells of its own.
    """
    local = replace(
        indexing,
        shape=block.shape,
        count=count,
        cells=rows * prod(indexing.dims),
        group=count // max(rows, 1),
        repeat=1,
        lanes=1,
    )
    try:
        return cell_ids(local, block)
    except Fault as fault:
        raise local.out_of_range(op, fault) from None
