"""Programs that only copy bits."""

from __future__ import annotations

import triton.language as tl

from .launch import BITS, program, variants
from .walk import locate


@program(variants("out data default", BITS))
def take(
    out: tl.tensor,
    data: tl.tensor,
    default: tl.tensor,
    ids: tl.tensor,
    count: tl.int64,
    cells: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    """[outer, count, width] from data of [outer, cells, width]. An id of -1 takes the default."""
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    row = lane // width
    outer = row // count
    source = tl.load(ids + (row - outer * count), lane < lanes, -1)
    x = tl.load(data + (outer * cells + source - row) * width + lane, source >= 0, 0)
    tl.store(out + lane, tl.where(source >= 0, x, tl.load(default)), lane < lanes)


@program(variants("out data", BITS))
def keep_one(
    out: tl.tensor,
    data: tl.tensor,
    last: tl.int64,
    order: tl.tensor,
    bounds: tl.tensor,
    groups: tl.int64,
    cells: tl.int64,
    entries: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    """Copy each group's first or last row into its cell."""
    _, cell, column, start, length = locate(bounds, groups, cells, entries, width, lanes, BLOCK)
    row = tl.load(order + start + (length - 1) * last, length > 0, 0)
    tl.store(out + cell, tl.load(data + column + row * width, length > 0, 0), length > 0)
