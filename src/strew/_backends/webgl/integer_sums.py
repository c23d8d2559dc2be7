"""Exact sums of integers. Blending adds their bytes apart, as floats, and a shader carries."""

from __future__ import annotations

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import INT64, DType
from ..._base.errors import Fault, Problem
from .device import UINT32, DeviceArray
from .indexing import first_bad
from .numbers import type_of
from .table import EXACT_BITS, Table, Terms

# NumPy has no such integer. To a texture, a dtype is only the size of an item.
INT128 = np.dtype("V16")


def count(table: Table, with_own: bool = False) -> DeviceArray:
    """The number of updates to each cell as uint32, and one more `with_own`."""
    gl, table = table.gl, table.with_width(1)
    ones = Terms(gl.full(1, np.ones((), np.uint8)))
    counts = gl.full(table.cells, np.array(with_own, UINT32), table.over)
    return _add(table, ones, counts, range(1), largest_byte=1)


def integer_sum(table: Table, terms: Terms, dtype: DType) -> DeviceArray:
    """The totals as `dtype`. Raises at the first one whose true value does not fit."""
    zero = table.gl.full(1, np.zeros((), INT128))
    words = range(-(-_term_bytes(terms) // 4))
    surely_fits = _surely_fits(table, terms, dtype)
    totals = _resized(table, terms.own or zero, INT64 if surely_fits else INT128)
    totals = _add(table, terms, totals, words[:2])
    if not surely_fits:
        # A product of two 64-bit integers has four words. The upper two get a total of their own.
        upper = _add(table, terms, _resized(table, zero, INT128), words[2:]) if words[2:] else zero
        _check_fit(table, totals, upper, dtype)
    return totals if totals.dtype == dtype else _resized(table, totals, dtype)


def _term_bytes(terms: Terms) -> int:
    """The size of a value, or of its exact product with a weight of the same dtype."""
    return terms.values.dtype.itemsize * (1 if terms.weights is None else 2)


def _surely_fits(table: Table, terms: Terms, dtype: DType) -> bool:
    """Whether the dtypes and the number of updates alone show that no total can overflow."""
    low, high = _range(terms.values.dtype)
    if terms.weights is not None:
        low, high = low * high, max(low * low, high * high)
    own_low, own_high = _range(terms.own.dtype) if terms.own else (0, 0)
    (least, most), updates = _range(dtype), table.most_updates
    return least <= own_low + updates * low and own_high + updates * high <= most


def _range(dtype: DType) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _resized(table: Table, x: DeviceArray, dtype: DType) -> DeviceArray:
    """Integers, extended or cut to the size of `dtype`."""
    source = type_of(INT64 if x.dtype == INT128 else x.dtype)
    return table.map("resize", dtype, x=x, source_type=source, bits=8 * dtype.itemsize)


def _check_fit(table: Table, low: DeviceArray, high: DeviceArray, dtype: DType) -> None:
    """Raise at the first element for which `low + high * 2^64` does not fit `dtype`."""
    gl, over, type = table.gl, table.over, type_of(dtype)
    if over is not None:
        # Look at the updated rows first, so that a call with no error never covers the table.
        zero = gl.full(1, np.zeros((), INT128))
        a, b = (gl.take(x, over.ids, over.width, zero) for x in (low, high))
        if first_bad(gl, gl.map("overflowed", a.size, UINT32, low=a, high=b, type=type)) is None:
            return
    marks = gl.full(table.size, dtypes.zero(UINT32)) if over else gl.empty((table.size,), UINT32)
    gl.draw("overflowed", marks, over, low=low, high=high, type=type)
    if (position := first_bad(gl, marks)) is not None:
        raise Fault(Problem.OVERFLOW, position)


def _add(
    table: Table, terms: Terms, totals: DeviceArray, words: range, largest_byte: int = 255
) -> DeviceArray:
    """Add some words of each update to `totals`, and carry before a sum of bytes could round."""
    gl, updates = table.gl, len(table.rows.positions)
    terms, step = terms._replace(own=None), 2**EXACT_BITS // largest_byte
    if table.most_updates <= step:
        step = updates
    # A cell of a large table seldom gets a whole batch of updates, so first try them all at once.
    large = table.over is None and min(updates, table.cells) > step
    if large and (at_once := _add_batch(table, terms, totals, words, may_round=True)):
        return at_once
    for start in range(0, updates, step):
        # To carry in every cell after every batch would take updates x cells.
        batch = table._replace(rows=table.rows.part(slice(start, start + step))).narrowed()
        added = _add_batch(batch, terms, totals, words)
        assert added
        totals = added if batch.over is table.over else gl.copy(totals, added, batch.over)
    return totals


def _add_batch(
    table: Table, terms: Terms, totals: DeviceArray, words: range, may_round: bool = False
) -> DeviceArray | None:
    """New totals, or None if a sum of bytes may have rounded."""
    size = _term_bytes(terms)
    limb_count = max(min(size, 4), 1 + may_round)
    for word in words:
        choice = {"word": word, "term_bytes": size, "lifted": int(may_round)}
        limbs = table.blend("add_limbs", "FUNC_ADD", limb_count, terms, **choice)
        if may_round and first_bad(table.gl, table.map("rounded", UINT32, limbs=limbs)) is not None:
            return None
        place = {"limb_count": limb_count, "word": word - words.start}
        totals = table.map("carry", totals.dtype, totals=totals, limbs=limbs, **place)
    return totals
