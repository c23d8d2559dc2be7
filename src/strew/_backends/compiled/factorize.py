"""Callers of the hash table's kernels."""

from __future__ import annotations

import os
import struct
from math import prod
from typing import Any

from ..._base import dtypes
from ..._base.dtypes import INT64
from ..._base.encoded import Kept
from ..._base.errors import Declined
from ..._base.limits import require_memory
from ..._base.plans import LookupPlan, UniquePlan
from . import abi, strings
from .abi import Machine, Words, type_code

# The hash's key, which keeps anyone from preparing values that collide.
_SECRET = struct.unpack("2q", os.urandom(16))


def unique(inputs: tuple[Any], machine: Machine, plan: UniquePlan) -> tuple[Any, Any, Any]:
    x, dtype = inputs[0], plan.dtype
    if dtypes.is_string(dtype):
        column = strings.describe(plan.op, machine, x)
        if plan.outer == plan.inner == 1:
            return _number(machine, plan.length, plan.counts, abi.UNIQUE_STRINGS, column.words)
        # Slices are equal where the numbers of their strings are.
        x, dtype = (
            _number(machine, prod(x.shape), False, abi.UNIQUE_STRINGS, column.words)[0],
            INT64,
        )
    slices = x, type_code(dtype), plan.outer, plan.length, plan.inner
    return _number(machine, plan.length, plan.counts, abi.UNIQUE, slices)


def _number(
    machine: Machine, length: int, counted: bool, kernel: int, keys: Words
) -> tuple[Any, Any, Any]:
    inverse, index = machine.empty((length,), INT64), machine.empty((length,), INT64)
    counts = machine.empty((length,), INT64) if counted else None
    size = machine.call(kernel, _SECRET, keys, inverse, index, counts)
    return inverse, machine.head(index, size), machine.head(counts, size) if counted else None


def lookup(inputs: tuple[Any, Any, Any], machine: Machine, plan: LookupPlan) -> Any:
    values, vocabulary, positions = inputs
    result, default = machine.empty(plan.shape, INT64), int(plan.default)
    if dtypes.is_string(plan.dtype):  # Their positions always count from 0.
        column = strings.describe(plan.op, machine, values)
        if isinstance(vocabulary, Kept):
            table, _strings = vocabulary.table(machine, _string_table, plan.op, machine, vocabulary)
        else:
            table, _strings = _string_table(plan.op, machine, vocabulary)
        machine.call(abi.FIND_STRINGS, _SECRET, table, column.words, default, result)
    elif isinstance(vocabulary, Kept):
        table = vocabulary.table(machine, _table, plan, machine, vocabulary, positions)
        machine.call(abi.FIND_IN_TABLE, _SECRET, table, values, prod(plan.shape), default, result)
    else:
        arrays = values, prod(plan.shape), vocabulary, vocabulary.shape[0], positions
        machine.call(abi.LOOKUP, _SECRET, type_code(plan.dtype), *arrays, default, result)
    return result


def _slot_bits(entries: int) -> int:
    """A table is at most half full. Collisions cost time, so one that fits in cache is roomier."""
    return ((8 if entries <= 4096 else 2) * max(entries, 1) - 1).bit_length()


def _table(plan: LookupPlan, machine: Machine, vocabulary: Kept, positions: Kept) -> Words:
    (count,), places = vocabulary.shape, positions.plain()
    require_memory(plan.op, 16 << (bits := _slot_bits(count)), "the table")
    keys, slots = machine.upload(vocabulary.plain()), machine.empty((2 << bits,), INT64)
    table = keys, type_code(plan.dtype), count, slots, bits
    machine.call(abi.FILL_TABLE, _SECRET, table)
    # They ascend, so they count from 0 unless the last has been pushed up.
    return *table, machine.upload(places) if count and places[-1] >= count else None


def _string_table(op: str, machine: Machine, vocabulary: Any) -> tuple[Words, strings.Column]:
    """The table, and the strings that it points into."""
    if (bits := _slot_bits(count := vocabulary.shape[0])) > 32:
        raise Declined("the table holds at most 2^31 strings")
    require_memory(op, (8 << bits) + 16 * count, "the table")
    column = strings.describe(op, machine, vocabulary)
    slots, entries = machine.empty((1 << bits,), INT64), machine.empty((count + 1, 2), INT64)
    table = slots, entries, bits, column.base
    machine.call(abi.FILL_STRING_TABLE, _SECRET, table, column.words)
    return table, column
