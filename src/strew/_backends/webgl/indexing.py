"""From coordinates to cell ids, with the indices staying on the device."""

from __future__ import annotations

from math import prod

import numpy as np

from ..._base.errors import Fault, Problem
from ..._base.indexing import MODES, Indexing
from .device import NONE, UINT32, Device, DeviceArray, Rows
from .numbers import type_of

NOTHING = np.array(NONE, UINT32)
MOST_AXES = 64  # NumPy's limit, and the length of `dims` in ravel.frag.glsl.
SEARCH_BLOCK = 32


def cell_ids(
    gl: Device, indexing: Indexing, indices: DeviceArray, problem: Problem = Problem.BAD_INDEX
) -> DeviceArray:
    """The `indexing.count` cell ids as uint32, with NONE for those that mode="drop" skips."""
    dims, depth = indexing.dims, len(indexing.dims)
    ids = gl.map(
        "ravel",
        indices.size // depth if depth else prod(indexing.shape[:-1]),
        UINT32,
        indices=indices,
        type=type_of(indices.dtype),
        mode=MODES.index(indexing.mode),
        depth=depth,
        dims=dims + (0,) * (MOST_AXES - depth),
    )
    can_fail = indexing.mode == "raise" or (indexing.mode != "drop" and 0 in dims)
    if can_fail and (row := first_bad(gl, ids)) is not None:
        for axis, value in enumerate(gl.peek(indices, row * depth, depth)):
            if dims[axis] == 0 or (indexing.mode == "raise" and not 0 <= value < dims[axis]):
                raise Fault(problem, row * depth + axis, value)
    if indexing.count == indexing.group == ids.size:
        return ids
    sizes = {"repeat": indexing.repeat, "group": indexing.group, "lanes": indexing.lanes}
    return gl.map("spread", indexing.count, UINT32, ids=ids, block=prod(dims), **sizes)


def first_bad(gl: Device, ids: DeviceArray) -> int | None:
    """The position of the first id that a shader has marked BAD. Only that is read back."""
    if ids.size == 0:
        return None
    found = gl.full(1, NOTHING)
    blocks = -(-ids.size // SEARCH_BLOCK)
    inputs = {"ids": ids, "block": SEARCH_BLOCK}
    gl.launch("find", "position", found, "POINTS", blocks, None, inputs)
    position = int(gl.download(found)[0])
    return None if position == NONE else position


def winners(
    gl: Device, ids: DeviceArray, cells: int, first: bool, over: Rows | None
) -> DeviceArray:
    """For each cell, the position of the last or first id that reaches it, or NONE."""
    result = gl.full(cells, NOTHING, over)
    gl.draw("position", result, Rows.of(ids).part(slice(None, None, -1 if first else 1)))
    return result


def check_no_repeats(gl: Device, ids: DeviceArray, firsts: DeviceArray) -> None:
    """Raise at the first id that has appeared before."""
    position = first_bad(gl, gl.map("repeats", ids.size, UINT32, ids=ids, firsts=firsts))
    if position is not None:
        (cell,) = gl.peek(ids, position)
        raise Fault(Problem.REPEATED_INDEX, position, *gl.peek(firsts, cell))
