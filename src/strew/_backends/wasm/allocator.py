"""Bookkeeping of a linear memory. It is on the host because each call into the module is slow."""

from __future__ import annotations

import bisect

ALIGNMENT = 64


class Span:
    """Part of the memory. Its offset changes if the memory is compacted."""

    __slots__ = ("offset", "size")

    def __init__(self, offset: int, size: int) -> None:
        self.offset = offset
        self.size = size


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

    def take(self, size: int, limit: int) -> Span | None:
        """A span that ends at or below `limit`, if there is room for one."""
        size = aligned(size)
        fits = [(room, n) for n, (_, room) in enumerate(self._holes) if room >= size]
        if fits:
            n = min(fits)[1]
            offset, room = self._holes[n]
            self._holes[n : n + 1] = [(offset + size, room - size)] if room > size else []
        elif self.top + size <= limit:
            offset = self.top
            self.top += size
        else:
            return None
        self.spans.add(span := Span(offset, size))
        self.used += size
        return span

    def give_back(self, span: Span) -> None:
        self.spans.remove(span)
        self._free(span.offset, span.size)

    def shrink(self, span: Span, size: int) -> None:
        if (spare := span.size - aligned(size)) > 0:
            span.size -= spare
            self._free(span.offset + span.size, spare)

    def compact(self) -> list[tuple[int, Span]]:
        """Close all holes. Returns each span with its former offset, lowest first."""
        moves = sorted(((span.offset, span) for span in self.spans), key=lambda move: move[0])
        self.top, self._holes = self.base, []
        for _, span in moves:
            span.offset = self.top
            self.top += span.size
        return moves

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
