"""Strings as csrc/kernels/string_column.h reads them."""

from __future__ import annotations

import functools
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import INT64, Array
from ..._base.encoded import Layout, ListedStrings, PackedStrings, StringChunk, plain
from ..._base.errors import BackendError, Declined, Fault, Problem
from ..._base.limits import require_memory
from ..._base.plans import CustomPlan
from ..._engine import registry
from .abi import Machine, Words

_BYTE = np.dtype(np.uint8)
_MOST_BUFFER_BYTES = 2**31 - 1  # What a view can address.


class Column(NamedTuple):
    words: Words  # What the C++ `StringColumn` reads.
    buffers: list[Array]  # The words hold their addresses, so they must outlive any use of those.

    @property
    def base(self) -> Any:
        return self.words[0]


def describe(op: str, machine: Machine, x: Any) -> Column:
    """Strings of any form and shape as one column. Raises `Declined` for any other objects."""
    chunks = x.chunks if isinstance(x, PackedStrings) else [_write_views(op, x)]
    if getattr(machine, "reads_host_memory", False):
        return _in_place(chunks)
    buffers = [buffer for chunk in chunks for buffer in chunk.buffers]
    # Slices of one array share their bytes, which must not be copied once for each.
    distinct = {_span(buffer): buffer for buffer in buffers}
    require_memory(op, sum(map(len, distinct.values())), "the text")
    starts = dict(zip(distinct, accumulate(map(len, distinct.values()), initial=0), strict=False))
    base = machine.upload(np.concatenate(list(distinct.values())))
    spans = [(starts[_span(buffer)], len(buffer)) for buffer in buffers]
    return Column((base, *_tables(chunks, spans)), [])


def _span(buffer: Array) -> tuple[int, int]:
    native = _extension()
    return native.address(buffer) if native else buffer.ctypes.data, len(buffer)


def _in_place(chunks: list[StringChunk]) -> Column:
    buffers = [buffer for chunk in chunks for buffer in chunk.buffers]
    return Column((None, *_tables(chunks, list(map(_span, buffers)))), buffers)


def _tables(chunks: list[StringChunk], spans: list[tuple[int, int]]) -> Words:
    table, rows, buffers = [], 0, 0
    for chunk in chunks:
        rows += chunk.rows
        table.append((int(chunk.layout), rows, buffers, len(chunk.buffers)))
        buffers += len(chunk.buffers)
    return rows, len(chunks), np.array(table, INT64), np.array(spans, np.uint64)


@functools.cache
def _extension() -> Any:
    """The cpu backend's module, which alone can read Python's objects. None if it is not built."""
    try:
        return registry.resolve("cpu").backend.native
    except BackendError:
        return None


def _write_views(op: str, x: Any) -> StringChunk:
    if (native := _extension()) is None:
        raise Declined("without the cpu backend, NumPy's strings are handled by NumPy")
    strings: Any
    if isinstance(x, ListedStrings):
        strings, (rows,) = x.items, x.shape
    else:
        strings = plain(x).reshape(-1)
        strings, rows = np.require(strings, dtypes.native(strings.dtype), "A"), strings.size
    require_memory(op, total := 16 * rows, "the text")
    buffers, row, size = [native.empty((total,), _BYTE)], 0, min(total, 1 << 20)
    while row < rows:
        require_memory(op, total := total + size, "the text")
        buffers.append(native.empty((size,), _BYTE))
        row, needed = native.write_views(strings, row, buffers[0], buffers[-1], len(buffers) - 2)
        if row < 0:
            raise Declined("objects that are not strings of valid Unicode are handled by NumPy")
        size = min(max(2 * size, 2 * needed), _MOST_BUFFER_BYTES)
    return StringChunk(Layout.VIEWS, rows, buffers)


def take_strings(inputs: tuple[Any, Array], machine: Machine, plan: CustomPlan) -> Array:
    """The cpu backend's helper, which decodes only the strings that are asked for."""
    x, rows = inputs
    rows, native = np.ascontiguousarray(rows, INT64), _extension()
    if isinstance(x, PackedStrings):
        column, taken = _in_place(x.chunks), np.empty(rows.shape, object)
        if native.take_strings(*column.words[1:], rows, x.is_text, taken):
            return taken
    elif isinstance(x, ListedStrings) and not x.is_decoded:
        taken = np.empty(rows.shape, np.dtypes.StringDType())
        if native.take_listed(x.items, rows, taken):
            return taken
    raise Fault(Problem.UNSURE)


def order_strings(inputs: tuple[Array], machine: Machine, plan: CustomPlan) -> Array:
    """The cpu backend's helper, which compares the strings' bytes."""
    order = np.empty(inputs[0].shape, INT64)
    with suppress(Declined):
        column = describe(plan.op, machine, inputs[0])
        if _extension().write_order(*column.words[1:], order):
            return order
    raise Fault(Problem.UNSURE)
