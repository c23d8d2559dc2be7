"""Textures, and the pool that they return to."""

from __future__ import annotations

import sys
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from ..._base.limits import format_bytes, require_memory
from .driver import Driver, Format

# Addresses are 32-bit, and ids keep their top values for marks.
MOST_SIDE = 1 << 15
MOST_IDLE_TEXTURES = 256
# Dropping a texture of this size wakes the GL thread, so the pool's cap holds with no next op.
PROMPT_BYTES = 1 << 20


class Texture:
    """The loan of a GL texture, of which the first `texels` are in use, line after line."""

    __slots__ = ("__weakref__", "_loan", "_pool", "format", "handle", "texels")

    def __init__(self, pool: Pool, format: Format, handle: Any, texels: int) -> None:
        self._pool = pool
        self.format = format
        self.handle = handle
        self.texels = texels
        self._loan = pool.record(self)

    def __del__(self, _exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        # Bound as a default because module globals may be gone when the interpreter exits.
        if self.format.nbytes >= PROMPT_BYTES and not _exiting():
            self._pool.give_back(self._loan)


Loan = weakref.ref[Texture]


class Pool:
    """Lends textures. All but `give_back` must be called on the GL thread."""

    def __init__(
        self, driver: Driver, cap: int, post: Callable[[Callable[[], None]], None]
    ) -> None:
        self.side = min(1 << driver.max_side.bit_length() - 1, MOST_SIDE)
        self.cap = cap
        self.idle_bytes = 0
        self._driver = driver
        self._post = post
        self._idle: list[tuple[Format, Any]] = []  # The longest idle comes first.
        self._loans: dict[int, tuple[Loan, Format, Any]] = {}  # By the loan's id.
        self._returned: deque[Loan] = deque()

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
        return Texture(self, format, handle, texels)

    def record(self, texture: Texture) -> Loan:
        # Ctrl-C can cut a `__del__` short, but not a callback that is a built-in.
        loan = weakref.ref(texture, self._returned.append)
        self._loans[id(loan)] = loan, texture.format, texture.handle
        return loan

    def give_back(self, loan: Loan) -> None:
        """End a loan promptly. Safe on any thread and at any moment, as a finaliser needs."""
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
