"""Tensors in the module's linear memory."""

from __future__ import annotations

import struct
from math import prod
from typing import Any

import numpy as np

from ..._base import dtypes, forks, limits
from ..._base.dtypes import Array, DType, Shape
from ..._engine.backend import Backend, new_lease
from ..compiled.abi import flat
from .allocator import Allocator, Span, aligned
from .idle import IdleWatch
from .instance import LIMIT, PAGE, Instance, compile_module

# Less spare memory than this is not worth a new instance.
_LEAST_SPARE = 1 << 17


class Buffer:
    """Owns a span, for as long as its lease lives."""

    __slots__ = ("lease", "nbytes", "span")

    def __init__(self, lease: object, span: Span, nbytes: int) -> None:
        self.lease = lease
        self.span = span
        self.nbytes = nbytes


class WasmArray:
    __slots__ = ("buffer", "dtype", "shape")

    def __init__(self, buffer: Buffer, shape: Shape, dtype: DType) -> None:
        self.buffer = buffer
        self.shape = shape
        self.dtype = dtype


class Wasm(Backend):
    """One instance behind one lock. Users get copies, never views of a memory that may move."""

    def __init__(self) -> None:
        self._compiled = compile_module()
        self._instance = Instance(*self._compiled)
        self._allocator = Allocator(self._instance.heap_base)
        self._lock = forks.new_lock()
        self._demand = 0  # The bytes of the largest call or array since `_release_idle` last ran.
        self._idle = IdleWatch(self._release_idle, self._lock)

    def holds(self, dtype: DType) -> bool:
        return not dtypes.is_string(dtype)

    def empty(self, shape: Shape, dtype: DType) -> WasmArray:
        with self._lock:
            return WasmArray(self._take(prod(shape) * dtype.itemsize), shape, dtype)

    def upload(self, array: Array, packed: bool | None = None) -> WasmArray:
        with self._lock:
            data = self.empty(array.shape, array.dtype)
            self._bytes(data)[:] = array.reshape(-1).view(np.uint8)
        return data

    def download(self, data: WasmArray) -> Array:
        array = np.empty(data.shape, data.dtype)
        with self._lock:
            array.reshape(-1).view(np.uint8)[:] = self._bytes(data)
        return array

    def assign(self, target: WasmArray, source: WasmArray) -> None:
        with self._lock:
            self._bytes(target)[:] = self._bytes(source)

    def rows(self, array: WasmArray, count: int, width: int) -> tuple[WasmArray, int]:
        return array, width * array.dtype.itemsize

    def head(self, array: WasmArray, rows: int) -> WasmArray:
        shape, buffer = (rows, *array.shape[1:]), array.buffer
        with self._lock:
            buffer.nbytes = prod(shape) * array.dtype.itemsize
            self._allocator.shrink(buffer.span, buffer.nbytes)
        return WasmArray(buffer, shape, array.dtype)

    def call(self, *arguments: Any) -> int:
        with self._lock:
            self._allocator.collect()
            # Upload first, since making room can move the other arrays.
            placed = [self.upload(x) if isinstance(x, np.ndarray) else x for x in flat(arguments)]
            words = [x.buffer.span.offset if isinstance(x, WasmArray) else x or 0 for x in placed]
            request = struct.pack(f"<{len(words)}q", *words)
            self._note_demand(sum([x.buffer.nbytes for x in placed if isinstance(x, WasmArray)]))
            try:
                return self._instance.run(request, self._allocator.top)
            finally:
                self._watch_if_grown()

    def storage(self, data: WasmArray) -> tuple[object, int]:
        return data.buffer, data.buffer.nbytes

    def live_buffers(self) -> int:
        with self._lock:
            self._allocator.collect()
            return len(self._allocator.spans)

    def pooled_bytes(self) -> int:
        with self._lock:
            self._allocator.collect()
            spare = len(self._instance.view) - self._instance.first_size - self._allocator.used
            return max(0, spare) // PAGE * PAGE

    def trim(self) -> None:
        """A linear memory cannot shrink, so move what is alive to a new one."""
        with self._lock:
            self._allocator.compact(self._instance.view.data)
            alive = slice(self._allocator.base, self._allocator.top)
            fresh = Instance(*self._compiled)
            if fresh.reach(alive.stop):
                fresh.view[alive] = self._instance.view[alive]
                self._instance = fresh

    def describe(self) -> dict[str, str]:
        from importlib.metadata import version

        return {"runtime": f"wasmtime {version('wasmtime')}, SIMD128, one thread, 4 GiB"}

    def _note_demand(self, nbytes: int) -> None:
        if nbytes > self._demand:
            self._demand = nbytes

    def _watch_if_grown(self) -> None:
        if not self._idle.running and self._growth() > _LEAST_SPARE:
            self._idle.start()

    def _growth(self) -> int:
        return len(self._instance.view) - self._instance.first_size

    def _release_idle(self) -> list[object] | None:
        """Trim, unless recent calls were large enough to have used the spare memory."""
        # Held from here on, so that none ends between being counted and being watched.
        owners = [owner for span in self._allocator.spans if (owner := span()) is not None]
        spare, demand, self._demand = self.pooled_bytes(), self._demand, 0
        # Trimming copies all that is alive, which a small gain does not repay.
        if spare > max(_LEAST_SPARE, self._allocator.used // 16):
            if 16 * demand > spare:
                return None
            self.trim()
        return owners if self._growth() > _LEAST_SPARE else []

    def _bytes(self, data: WasmArray) -> Array:
        offset = data.buffer.span.offset
        return self._instance.view[offset : offset + data.buffer.nbytes]

    def _make_room(self, end: int) -> bool:
        return end <= LIMIT and self._instance.reach(end)

    def _take(self, nbytes: int) -> Buffer:
        allocator, lease = self._allocator, new_lease()
        span = allocator.take(lease, nbytes, self._make_room)
        fits = allocator.base + allocator.used + aligned(nbytes) <= LIMIT
        if span is None and fits:
            allocator.compact(self._instance.view.data)
            span = allocator.take(lease, nbytes, self._make_room)
        if span is not None:
            self._note_demand(nbytes)
            self._watch_if_grown()
            return Buffer(lease, span, nbytes)
        limit = "cannot get more from the system" if fits else "holds at most 4 GiB"
        raise MemoryError(
            f"the wasm backend needs {limits.format_bytes(nbytes)} beside the "
            f"{limits.format_bytes(allocator.used)} in use, but its memory {limit}."
        )
