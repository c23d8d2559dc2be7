"""The backend as the engine sees it: storage, with every GL call sent to one thread."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from ..._base import dtypes, limits
from ..._base.dtypes import Array, DType
from ..._base.errors import BackendError
from ..._engine.backend import Backend
from . import self_test
from .device import Device, DeviceArray
from .driver import Driver
from .textures import Pool
from .worker import Result, Worker

DEFAULT_POOL_BYTES = 1 << 29


class WebGL(Backend):
    def __init__(self, open_driver: Callable[[], Driver]) -> None:
        cap = limits.setting("STREW_POOL_BYTES", 0)
        if cap is None:
            cap = min(DEFAULT_POOL_BYTES, limits.memory_limit() // 8)
        self.worker = Worker()
        try:
            self.worker.call(self._open, open_driver, cap)
            self._gl_thread = self.worker.call(threading.get_ident)
        except BaseException:
            self.worker.stop()
            raise
        self.passed_over: list[str] = []  # Why each device before this one was not used.

    def _open(self, open_driver: Callable[[], Driver], cap: int) -> None:
        self.driver = open_driver()
        try:
            self.pool = Pool(self.driver, cap, self.worker.post)
            self._device = Device(self.driver, self.pool)
            self._checked(self_test.run, ())
            self.pool.trim()
        except BaseException:
            self.driver.close()
            raise

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function(device, *arguments)` on the GL thread."""
        if self._interrupting:
            raise BackendError(
                "A finalizer used the webgl backend while the garbage collector had paused "
                "another of its calls. Move that use out of the finalizer."
            )
        result: Result = self.worker.call(self._checked, function, arguments)
        return result

    @property
    def _interrupting(self) -> bool:
        """Only a finalizer calls in from the GL thread, perhaps with a draw half set up."""
        return threading.get_ident() == self._gl_thread and not self.worker.forked

    def _checked(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            return function(self._device, *arguments)
        finally:
            self.pool.collect()
            self.driver.check()  # A GL call that fails does nothing, and says so only if asked.

    def holds(self, dtype: DType) -> bool:
        return not dtypes.is_string(dtype)

    def upload(self, array: Array, packed: bool | None = None) -> DeviceArray:
        return self.run(_upload, array, bool(packed) and array.itemsize == 4)

    def download(self, data: DeviceArray) -> Array:
        return self.run(Device.download, data)

    def assign(self, target: DeviceArray, source: DeviceArray) -> None:
        if target.texture is not source.texture:
            self.run(Device.copy, target, source)

    def storage(self, data: DeviceArray) -> tuple[object, int]:
        return data.texture, data.texture.texels * data.texture.format.texel_bytes

    def synchronize(self) -> None:
        self.worker.call(self.driver.finish)

    def live_buffers(self) -> int:
        """The textures in use, by tensors or by anything else."""
        self._upkeep(self.pool.collect)
        return self.pool.lent

    def pooled_bytes(self) -> int:
        self._upkeep(self.pool.collect)
        return self.pool.idle_bytes

    def trim(self) -> None:
        self._upkeep(self.pool.trim)

    def _upkeep(self, function: Callable[[], None]) -> None:
        # `memory` and `trim` visit every backend, and must work in a child that uses another.
        if not (self.worker.forked or self._interrupting):
            self.worker.call(function)

    def describe(self) -> dict[str, str]:
        facts = self.driver.facts | {
            "largest texture": f"{self.pool.side} x {self.pool.side}",
            "texture pool cap": limits.format_bytes(self.pool.cap),
        }
        return facts | {f"device {n}": reason for n, reason in enumerate(self.passed_over)}


def _upload(gl: Device, array: Array, packed: bool) -> DeviceArray:
    plain = gl.upload(array)
    return gl.copy(gl.empty(array.shape, array.dtype, True), plain) if packed else plain
