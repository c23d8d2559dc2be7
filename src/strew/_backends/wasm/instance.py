"""The module running in wasmtime. Nothing here is thread-safe; the backend holds a lock."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import struct
import sys
from typing import Any

import numpy as np

from ..._base import limits
from ..._base.dtypes import Array
from ..._base.errors import BackendError, Fault
from ..compiled import require_built

MODULE_PATH = os.path.join(os.path.dirname(__file__), "kernels.wasm")
PRECOMPILED_PATH = os.path.join(os.path.dirname(__file__), "kernels.cwasm")
PAGE = 1 << 16
# A page always stays spare, for prefetches and so that no buffer's end wraps to zero.
LIMIT = (1 << 32) - PAGE

# `Mailbox` in csrc/wasm/module.cpp: a status of three words, the heap's base and top, the request.
_STATUS = struct.Struct("<3q")
_HEAP_BASE, _HEAP_TOP, _REQUEST_BYTES = 24, 32, 256 * 8


def compile_module() -> tuple[Any, Any]:
    """A wasmtime engine, and the module compiled for it."""
    require_built(__file__, "Install it from a wheel, or on a platform that ziglang supports.")
    try:
        import wasmtime
    except ImportError as error:
        raise BackendError('wasmtime is not installed. Install "strew[wasm]".') from error

    def configuration() -> Any:
        config = wasmtime.Config()
        config.macos_use_mach_ports = False  # With them, wasmtime aborts in a forked child.
        return config

    config = configuration()
    if limits.process_limit() < sys.maxsize:
        # Reserving all 4 GiB spares the bounds checks, but counts against such a cap.
        config.memory_reservation = 0
        config.memory_reservation_for_growth = 1 << 26
    else:
        # Compiling takes about a second, so the build has done it for its own machine. wasmtime
        # refuses that code if it is of another version, or needs more than this processor has.
        with contextlib.suppress(wasmtime.WasmtimeError, OSError):
            engine = wasmtime.Engine(configuration())
            with open(PRECOMPILED_PATH, "rb") as file:
                return engine, wasmtime.Module.deserialize(engine, file.read())
    with contextlib.suppress(wasmtime.WasmtimeError):
        config.cache = True  # In the user's cache folder, if there is one.
    engine = wasmtime.Engine(config)
    return engine, wasmtime.Module.from_file(engine, MODULE_PATH)


class Instance:
    def __init__(self, engine: Any, module: Any) -> None:
        import wasmtime

        self._refusal = wasmtime.WasmtimeError
        self._store = wasmtime.Store(engine)
        exports: Any = wasmtime.Instance(self._store, module, []).exports(self._store)
        self._memory, self._run = exports["memory"], exports["run"]
        self._mailbox = exports["mailbox"](self._store)
        self._view: Array = np.empty(0, np.uint8)
        self._may_have_grown = True
        self.heap_base: int
        (self.heap_base,) = struct.unpack_from("<q", self.view.data, self._mailbox + _HEAP_BASE)
        self.reach(self.heap_base)
        self.first_size = len(self.view)

    @property
    def view(self) -> Array:
        """The whole memory. Growth lengthens it and may move it, so the view must not be kept."""
        if self._may_have_grown:
            if (size := self._memory.data_len(self._store)) != len(self._view):
                self._take_view(size)
            self._may_have_grown = False
        return self._view

    def _take_view(self, size: int) -> None:
        address = ctypes.addressof(self._memory.data_ptr(self._store).contents)
        memory = memoryview((ctypes.c_ubyte * size).from_address(address))
        self._view = np.frombuffer(memory, np.uint8)
        if sys.platform == "linux" and size > 1 << 22 and hasattr(mmap, "MADV_HUGEPAGE"):
            # Scattered access spends much of its time on address translation otherwise.
            arguments = ctypes.c_void_p(address), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE
            ctypes.CDLL(None).madvise(*arguments)

    def reach(self, end: int) -> bool:
        """Grow the memory to hold `end` bytes, if the system allows."""
        end += PAGE
        if (missing := end - len(self.view)) > 0:
            self._may_have_grown = True
            try:
                self._memory.grow(self._store, -(-missing // PAGE))
            except self._refusal:
                return False
        return True

    def run(self, request: bytes, heap_top: int) -> int:
        if len(request) > _REQUEST_BYTES:
            raise ValueError("malformed kernel arguments")
        at = self._mailbox + _HEAP_TOP
        self.view.data[at : at + 8 + len(request)] = heap_top.to_bytes(8, "little") + request
        self._may_have_grown = True
        self._run(self._store)
        problem, position, value = _STATUS.unpack_from(self.view.data, self._mailbox)
        if problem:
            raise Fault(problem, position, value)
        return int(value)
