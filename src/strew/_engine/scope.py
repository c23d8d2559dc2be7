"""Settings that hold for one thread or task: its backend, strict mode and open profiles."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from . import registry


class Scope:
    __slots__ = ("backend", "profiles", "strict")

    def __init__(self, backend: str | None, strict: bool, profiles: tuple[Any, ...]) -> None:
        self.backend = backend
        self.strict = strict
        self.profiles = profiles


_OUTERMOST = Scope(None, False, ())
variable = ContextVar("strew.scope", default=_OUTERMOST)
current = variable.get
_by_thread: dict[int, Scope] = {}  # Of the threads that are within a block.


@contextmanager
def entered(scope: Scope) -> Iterator[None]:
    thread, outer = threading.get_ident(), current()
    token = variable.set(scope)
    try:
        _by_thread[thread] = scope
        yield
    finally:
        variable.reset(token)
        if outer is _OUTERMOST:
            _by_thread.pop(thread, None)
        else:
            _by_thread[thread] = outer


def of_thread(thread: int) -> Scope:
    """The settings of a thread that this one works for, as in a backward pass on a GPU."""
    return current() if thread == threading.get_ident() else _by_thread.get(thread, current())


@contextmanager
def use_backend(name: str, strict: bool = False) -> Iterator[None]:
    """Use a backend within a block, in this thread or task only.

    With `strict`, a kernel that would fall back to another backend raises `BackendError`.

    >>> with strew.use_backend("reference"):
    ...     strew.get_backend()
    'reference'
    """
    registry.find(name).start()
    with entered(Scope(name, bool(strict), current().profiles)):
        yield


def get_backend() -> str:
    """The name of the backend that ops use when they are given none."""
    return registry.resolve(current().backend).name
