"""Settings that hold for one thread or task: its backend, strict mode and open profiles."""

from __future__ import annotations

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


@contextmanager
def entered(scope: Scope) -> Iterator[None]:
    token = variable.set(scope)
    try:
        yield
    finally:
        variable.reset(token)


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
