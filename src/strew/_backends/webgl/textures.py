"""Textures, and the pool that they return to."""

from __future__ import annotations

import sys
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from ..._base.limits import format_bytes, require_memory
from ..._engine.backend import new_lease
from .driver import Driver, Format

# Addresses are 32-bit, and ids keep their top values for marks.
MOST_SIDE = 1 << 15
MOST_IDLE_TEXTURES = 256
# Dropping a texture of this size wakes the GL thread, so the pool's cap holds with no next op.
PROMPT_BYTES = 1 << 20


class Texture:
    """The loan of a GL texture, of which the first `texels` are in use, line after line."""

    __slots__ = ("_lease", "format", "handle", "texels")

    def __init__(self, lease: object, format: Format, handle: Any, texels: int) -> None:
        self._lease = lease
        self.format = format
        self.handle = handle
        self.texels = texels


class Pool:
    """Lends textures. Its public methods must be called on the GL thread."""

    def __init__(
        self, driver: Driver, cap: int, post: Callable[[Callable[[], None]], None]
    ) -> None:
        self.side = min(1 << driver.max_side.bit_length() - 1, MOST_SIDE)
        self.cap = cap
        self.idle_bytes = 0
        self._driver = driver
        self._post = post
        self._idle: list[tuple[Format, Any]] = []  # The longest idle comes first.
        # Weak references to each lease, by the id of the first.
        self._loans: dict[int, tuple[tuple[object, object], Format, Any]] = {}
        self._returned: deque[object] = deque()

    @property
    def lent(self) -> int:
        return len(self._loans)

    def require(self, texels: int) -> None:
        if texels > self.side**2:
            raise MemoryError(
                f"an array needs {texels} texels, but a texture of this GL device holds at most "
                f'{self.side} x {self.side} = {self.side**2}. Split it, or use backend="cpu".'
            )

    def lend(self, channels: int, channel: str, texels: int) -> Texture:
        self.require(texels)
        format = Format(channels, channel, *_sides(texels))
        self.collect()
        for at in reversed(range(len(self._idle))):
            if self._idle[at][0] == format:
                handle = self._idle.pop(at)[1]
                self.idle_bytes -= format.nbytes
                break
        else:
            handle = self._create(format)
        lease = new_lease()
        # Ctrl-C can cut a Python callback short, so a built-in is what ends the loan.
        loan = weakref.ref(lease, self._returned.append)
        prompt = format.nbytes >= PROMPT_BYTES and weakref.ref(lease, partial(self._hurry, loan))
        self._loans[id(loan)] = (loan, prompt), format, handle
        return Texture(lease, format, handle, texels)

    def _hurry(self, loan: object, _: object, exiting: Any = sys.is_finalizing) -> None:
        # Bound as a default because module globals may be gone when the interpreter exits.
        if not exiting():
            self._returned.append(loan)
            self._post(self.collect)

    def collect(self) -> None:
        """Take in the textures whose loans have ended."""
        while self._returned:
            if ended := self._loans.pop(id(self._returned.popleft()), None):
                self._idle.append(ended[1:])
                self.idle_bytes += ended[1].nbytes
        while self.idle_bytes > self.cap or len(self._idle) > MOST_IDLE_TEXTURES:
            self._evict()

    def trim(self) -> None:
        self.collect()
        while self._idle:
            self._evict()

    def _evict(self) -> None:
        format, handle = self._idle.pop(0)
        self.idle_bytes -= format.nbytes
        self._driver.destroy(handle)

    def _create(self, format: Format) -> Any:
        require_memory("webgl", format.nbytes, "a texture")  # Software GL uses the process's.
        if (handle := self._driver.create(format)) is None:
            self.trim()
            if (handle := self._driver.create(format)) is None:
                raise MemoryError(
                    f"the GL device has no room for a texture of {format_bytes(format.nbytes)}."
                )
        return handle


def _sides(texels: int) -> tuple[int, int]:
    """A near square. Its width is a power of two, so that an address needs no division.

    Its height is rounded up by at most an eighth, so that arrays of like size share textures.
    """
    width = 1 << (max(texels - 1, 0).bit_length() + 1) // 2
    height = max(-(-texels // width), 1)
    step = 1 << max(height.bit_length() - 4, 0)
    return width, -(-height // step) * step
