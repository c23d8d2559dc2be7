"""Bookkeeping of a linear memory. It is on the host because each call into the module is slow.

Ctrl-C can end any method here halfway. So the set of spans is the only record that must be right,
and it changes in single steps. The holes and totals are worked out from it again after a change
that did not finish.
"""

from __future__ import annotations

import bisect
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

ALIGNMENT = 64


class Span(weakref.ref[Any]):
    """Part of the memory, taken for as long as its owner lives. Compaction changes its offset."""

    __slots__ = ("offset", "size")
    __hash__ = object.__hash__
    __eq__ = object.__eq__
    offset: int
    size: int


def aligned(size: int) -> int:
    """Never zero, so that even an empty array has an address of its own."""
    return max(1, -(-size // ALIGNMENT)) * ALIGNMENT


class Allocator:
    """Best fit among the holes, else from the top. Neighbouring holes are merged."""

    def __init__(self, base: int) -> None:
        self.base = self.top = aligned(base)
        self.spans: set[Span] = set()
        self.used = 0
        self._holes: list[tuple[int, int]] = []  # (offset, size), by offset.
        # An owner may go on any thread, at any time, so its span is only queued.
        self._dropped: deque[Span] = deque()
        self._changing = False

    def collect(self) -> None:
        """Free the spans whose owners have gone, and bring `top` and `used` up to date."""
        if self._changing:
            self.spans = {span for span in self.spans if span() is not None}
            self._recount()
        self._changing = True
        while self._dropped:
            if (span := self._dropped.popleft()) in self.spans:
                self.spans.remove(span)
                self._free(span.offset, span.size)
        self._changing = False

    def take(self, owner: object, size: int, make_room: Callable[[int], bool]) -> Span | None:
        """A span in a hole, or at the top if `make_room(end)` can extend the memory."""
        self.collect()
        span = Span(owner, self._dropped.append)
        span.size = size = aligned(size)
        fits = [(room, n) for n, (_, room) in enumerate(self._holes) if room >= size]
        if not fits and not make_room(self.top + size):
            return None
        self._changing = True
        if fits:
            n = min(fits)[1]
            span.offset, room = self._holes[n]
            self._holes[n : n + 1] = [(span.offset + size, room - size)] if room > size else []
        else:
            span.offset = self.top
            self.top += size
        self.spans.add(span)
        self.used += size
        self._changing = False
        return span

    def shrink(self, span: Span, size: int) -> None:
        if (spare := span.size - aligned(size)) > 0:
            self.collect()
            self._changing = True
            span.size -= spare
            self._free(span.offset + span.size, spare)
            self._changing = False

    def compact(self, memory: memoryview) -> None:
        """Close all holes, by moving the spans and their contents down."""
        self.collect()
        self._changing = True
        offset = self.base
        for span in self._in_order():
            if span.offset != offset:
                # Python takes no interrupt between these two, since neither is a call.
                memory[offset : offset + span.size] = memory[span.offset : span.offset + span.size]
                span.offset = offset
            offset += span.size
        self.collect()

    def _in_order(self) -> list[Span]:
        return sorted(self.spans, key=lambda span: span.offset)

    def _recount(self) -> None:
        self.top, self.used, self._holes = self.base, 0, []
        for span in self._in_order():
            if span.offset > self.top:
                self._holes.append((self.top, span.offset - self.top))
            self.top = span.offset + span.size
            self.used += span.size

    def _free(self, offset: int, size: int) -> None:
        self.used -= size
        holes = self._holes
        n = bisect.bisect(holes, (offset, 0))
        if n < len(holes) and holes[n][0] == offset + size:
            size += holes.pop(n)[1]
        if n > 0 and sum(holes[n - 1]) == offset:
            n -= 1
            offset, before = holes.pop(n)
            size += before
        if offset + size == self.top:
            self.top = offset
        else:
            holes.insert(n, (offset, size))
