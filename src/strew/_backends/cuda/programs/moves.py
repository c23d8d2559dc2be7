"""Programs that only copy bits."""

from __future__ import annotations

import triton.language as tl

from .launch import BITS, program, variants
from .walk import locate

COLUMNS = (1, 8, 32)


@program(variants("out data default", BITS, COLUMNS=COLUMNS))
def take(
    out: tl.tensor,
    data: tl.tensor,
    default: tl.tensor,
    ids: tl.tensor,
    count: tl.int64,
    cells: tl.int64,
    width: tl.int64,
    lanes: tl.int64,
    COLUMNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """[outer, count, width] from data of [outer, cells, width]. An id of -1 takes the default.

    Each row has `COLUMNS` lanes, which move neighbouring elements.
    """
    ROWS: tl.constexpr = BLOCK // COLUMNS
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    live, outer = row * COLUMNS < lanes, row // count
    source = tl.load(ids + (row - outer * count), live, -1)
    data += (outer * cells + source) * width
    done = width * 0
    while done < width:
        column = done + tl.arange(0, COLUMNS)[None, :]
        x = tl.load(data + column, (source >= 0) & (column < width), 0)
        x = tl.where(source >= 0, x, tl.load(default))
        tl.store(out + row * width + column, x, live & (column < width))
        done += COLUMNS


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
    most: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    """Copy each group's first or last row into its cell."""
    _, cell, column, start, length = locate(
        bounds, groups, cells, entries, width, lanes, most, BLOCK
    )
    row = tl.load(order + start + (length - 1) * last, length > 0, 0)
    tl.store(out + cell, tl.load(data + column + row * width, length > 0, 0), length > 0)
