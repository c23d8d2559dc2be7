"""A record of which kernels ran, where, and for how long."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .._base.tables import format_table
from . import scope


class Record(NamedTuple):
    """One kernel call. `backend` is where it ran; `fallback` says why, if that was elsewhere."""

    op: str
    kernel: str
    backend: str
    fallback: str | None
    seconds: float


class Profile:
    """The kernel calls of a `profile()` block, in order. Printing it gives a table."""

    def __init__(self) -> None:
        self.records: list[Record] = []

    def __repr__(self) -> str:
        rows = [
            (r.op, r.kernel, r.backend, f"{r.seconds * 1e3:9.3f}", r.fallback or "")
            for r in self.records
        ]
        return format_table(("op", "kernel", "backend", "ms".rjust(9), "fallback"), rows)


@contextmanager
def profile() -> Iterator[Profile]:
    """Record the kernels that this thread or task completes within a block.

    Printing the profile gives a table. Each of its `records` has `op`, `kernel`, `backend` (where
    it ran), `fallback` (the reason, or None) and `seconds`.

    >>> with strew.profile() as p:
    ...     _ = strew.one_hot([1], 2, backend="reference")
    >>> [(r.op, r.kernel, r.backend, r.fallback) for r in p.records]
    [('one_hot', 'OneHot', 'reference', None)]
    """
    result, outer = Profile(), scope.current()
    with scope.entered(scope.Scope(outer.backend, outer.strict, (*outer.profiles, result))):
        yield result
