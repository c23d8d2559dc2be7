"""The C++ kernels as native code, working on NumPy arrays in place."""

from __future__ import annotations

import os
import sys
from typing import Any

import numpy as np

from ..._base import limits
from ..._base.dtypes import Array, DType, Shape
from ..._base.errors import BackendError, SettingError
from ..._base.forks import in_loader_worker
from ..._engine import registry, scope
from ..._engine.backend import Backend, Kernel
from ..._engine.shrinking import has_plain_rows
from ..._engine.threads import get_num_threads
from .. import compiled
from ..reference.reshape import reshape
from . import strings

KERNELS = {**compiled.KERNELS, **strings.KERNELS, "Reshape": Kernel(reshape)}

DEFAULT_POOL_BYTES = 1 << 30


class Cpu(Backend):
    reads_host_memory = True

    def __init__(self) -> None:
        try:
            from . import _native
        except ImportError as error:
            compiled.require_built(__file__, "Install a C++20 compiler, then strew again.")
            raise BackendError(f"its extension module does not load ({error}).") from error
        self.native = _native
        self.call = _native.call
        self.empty = _native.empty

        available = _native.instruction_sets()
        wanted = os.environ.get("STREW_CPU_ISA", "").lower() or available[-1]
        if wanted not in available:
            raise SettingError(
                f"STREW_CPU_ISA is {wanted!r}, but this processor has {', '.join(available)}."
            )
        _native.use_instruction_set(wanted)
        _native.set_num_threads(get_num_threads())
        # A child process may yet turn out to be a loader's worker.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._watch_for_loader)
        processes = sys.modules.get("multiprocessing.process")
        if processes and processes.current_process().name != "MainProcess":
            self._watch_for_loader()

        memory = limits.memory_limit()
        cap = limits.setting("STREW_POOL_BYTES", 0)
        self.pool_cap = min(DEFAULT_POOL_BYTES, memory // 8) if cap is None else min(cap, memory)
        _native.set_limits(self.pool_cap, memory)

    def _watch_for_loader(self) -> None:
        def recount() -> None:
            if in_loader_worker():
                self.native.watch_kernels(None)
                self.native.set_num_threads(get_num_threads())

        self.native.watch_kernels(recount)

    def offer_shortcuts(self, entry: object) -> None:
        self.native.offer_shortcuts(entry, scope.variable, registry.resolved)

    def untouched_zeros(self, shape: Shape, dtype: DType) -> Array:
        """Zeros whose pages the system provides only when they are first used."""
        return np.zeros(shape, dtype)

    def rows(self, array: Array, count: int, width: int) -> tuple[Any, int]:
        """Rows with gaps between them are read where they lie, since few of them may be wanted."""
        if not array.flags.c_contiguous and has_plain_rows(array, count):
            return array.__array_interface__["data"][0], array.strides[0]
        return array, width * array.itemsize

    def head(self, array: Array, rows: int) -> Array:
        # A view would keep the whole buffer alive, so a result that fills little of it is copied.
        if 2 * rows >= len(array):
            return array[:rows]
        copy: Array = self.empty((rows, *array.shape[1:]), array.dtype)
        copy[...] = array[:rows]
        return copy

    def pooled_bytes(self) -> int:
        return self.native.pooled_bytes()

    def trim(self) -> None:
        self.native.trim()

    def set_num_threads(self, count: int) -> None:
        self.native.set_num_threads(count)

    def describe(self) -> dict[str, str]:
        available = ", ".join(self.native.instruction_sets())
        return {
            "instruction set": f"{self.native.instruction_set()} (available: {available})",
            "buffer pool cap": limits.format_bytes(self.pool_cap),
        }


def start() -> Cpu:
    return Cpu()
