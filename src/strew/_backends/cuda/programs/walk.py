"""Walking down one column of one segment. `grouping.Groups` describes the arguments."""

from __future__ import annotations

import triton
import triton.language as tl


@triton.jit
def locate(
    bounds: tl.tensor,
    groups: tl.tensor,
    cells: tl.tensor,
    entries: tl.tensor,
    width: tl.tensor,
    lanes: tl.tensor,
    BLOCK: tl.constexpr,
) -> tl.tuple:
    """For each lane: whether it has a group, the offset of its result, that of its column in the
    data, where its entries start in the order, and their number.
    """
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    live, row = lane < lanes, lane // width
    column, outer = lane - row * width, row // groups
    group = bounds + (row - outer * groups) * 3
    start, length = tl.load(group, live, 0), tl.load(group + 1, live, 0)
    cell = (outer * cells + tl.load(group + 2, live, 0)) * width + column
    return live, cell, outer * entries * width + column, start, length


@triton.jit
def read(pointers: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """The values, or zeros, in the type that they are combined in."""
    x = tl.load(pointers, mask, 0)
    if x.dtype == tl.int16:
        x = (x.to(tl.int32) << 16).to(tl.float32, bitcast=True)
    elif x.dtype == tl.float16:
        x = x.to(tl.float32)
    return x


@triton.jit
def fetch(
    column: tl.tensor, rows: tl.tensor, left: tl.tensor, width: tl.tensor, AHEAD: tl.constexpr
) -> tl.tuple:
    """The next `AHEAD` values of each lane, and their rows. Past the `left` that remain, zeros.

    A segment's additions must wait for each other, but its loads need not.
    """
    places = ()
    for n in tl.static_range(AHEAD):
        places += (tl.load(rows + n, left > n, 0),)
    values = ()
    for n in tl.static_range(AHEAD):
        values += (read(column + places[n] * width, left > n),)
    return values, places
