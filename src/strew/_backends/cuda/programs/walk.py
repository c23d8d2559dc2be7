"""Walking down one column of one segment. `grouping.Grouping` describes the arguments."""

from __future__ import annotations

import triton
import triton.language as tl

from ...._base import reductions
from .launch import program

RUN = tl.constexpr(reductions.RUN_LENGTH)


@triton.jit
def locate(
    bounds: tl.tensor,
    groups: tl.tensor,
    cells: tl.tensor,
    entries: tl.tensor,
    width: tl.tensor,
    lanes: tl.tensor,
    most: tl.tensor,
    BLOCK: tl.constexpr,
) -> tl.tuple:
    """For each lane: whether it has a group, the offset of its result, that of its column in the
    data, where its entries start in the order, and their number. A group of more than `most`
    counts as empty.
    """
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    live, row = lane < lanes, lane // width
    column, outer = lane - row * width, row // groups
    group = bounds + (row - outer * groups) * 3
    start, length = tl.load(group, live, 0), tl.load(group + 1, live, 0)
    cell = (outer * cells + tl.load(group + 2, live, 0)) * width + column
    return live, cell, outer * entries * width + column, start, tl.where(length > most, 0, length)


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


@program([{}])
def split_into_runs(
    runs: tl.tensor,
    totals: tl.tensor,
    first_slots: tl.tensor,
    bounds: tl.tensor,
    group_at: tl.tensor,
    size: tl.int64,
    lead: tl.int64,
    lanes: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    """Each lane fills one slot. `grouping.Runs` says what those are."""
    slot = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    place = (slot + 1) * (RUN // 2) - 1
    group = tl.load(group_at + place, (slot < lanes) & (place < size), -1)
    start = tl.load(bounds + group * 3, group >= 0, 0)
    length = tl.load(bounds + group * 3 + 1, group >= 0, 0)
    number, count = slot - start // (RUN // 2), (length + lead + RUN - 1) // RUN
    used = (count > 1) & (number < count)
    begin = tl.maximum(number * RUN - lead, 0)
    end = tl.minimum((number + 1) * RUN - lead, length)
    live = slot < lanes
    tl.store(runs + slot * 3, start + begin, live)
    tl.store(runs + slot * 3 + 1, tl.where(used, end - begin, 0), live)
    tl.store(runs + slot * 3 + 2, slot, live)
    tl.store(totals + slot * 3, slot, live)
    tl.store(totals + slot * 3 + 1, tl.where(used & (number == 0), count, 0), live)
    tl.store(totals + slot * 3 + 2, tl.load(bounds + group * 3 + 2, used, 0), live)
    tl.store(first_slots + slot, tl.where(used, slot - number, -1), live)
