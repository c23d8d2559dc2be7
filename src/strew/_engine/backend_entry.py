"""A backend's place in the registry: it starts the backend on first use, and holds its kernels."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from .._base import forks
from .._base.errors import BackendError
from .backend import Backend, Kernel

_DEFAULTS = Backend()
# By backend name. Kernels may be registered before their backend is, and outlive its replacement.
_tables: dict[str, dict[str, Kernel]] = {}
_this_thread = threading.local()


def kernel_table(
    backend_name: str, own: Callable[[], dict[str, Kernel]] = dict
) -> dict[str, Kernel]:
    """A backend's kernels. The table begins as a copy of `own()`."""
    if backend_name not in _tables:
        _tables.setdefault(backend_name, dict(own()))
    return _tables[backend_name]


def in_a_factory() -> bool:
    """Whether this thread is starting a backend."""
    return getattr(_this_thread, "starting", False)


class BackendEntry:
    """`load()` imports whatever the backend needs, and gives its factory."""

    threads: int | None = None  # As the user has set it, for every backend.

    def __init__(
        self,
        name: str,
        load: Callable[[], Callable[[], Any]],
        priority: float,
        own_kernels: Callable[[], dict[str, Kernel]] = dict,
        is_fallback: bool = False,
    ) -> None:
        self.name = name
        self.load = load
        self.priority = priority
        self.own_kernels = own_kernels
        self.is_built_in = own_kernels is not dict
        self.is_fallback = is_fallback
        self.backend: Any = None
        self.started = self._starting = False
        self.failure: Exception | None = None
        self.on_host = True  # Its kernels take NumPy arrays as they are.
        self.kernels: dict[str, Kernel] = {}  # Filled in when it starts.
        self._lock = threading.RLock()

    def start(self) -> BackendEntry:
        if not self.try_start():
            reason = self.failure or "a backend's factory asked for it while it was being made"
            raise BackendError(f"The {self.name} backend cannot start: {reason}") from self.failure
        return self

    def try_start(self) -> bool:
        if not self.started and self.failure is None:
            forks.postponing(self._start_once)
        return self.started

    def _start_once(self) -> None:
        try:
            # With no lock held: another thread may be importing the same module, and using strew.
            factory = self.load()
        except Exception as error:
            self.failure = error
            return
        # Two factories that use strew must not wait for each other. Built-in ones never use it.
        nested = in_a_factory()
        if nested and not self.is_built_in and self._starting:
            return
        with self._lock:
            if not (self.started or self.failure or self._starting):
                try:
                    _this_thread.starting = self._starting = True
                    self._launch(factory)
                except Exception as error:
                    self.failure = error
                finally:
                    _this_thread.starting, self._starting = nested, False

    def _launch(self, factory: Callable[[], Any]) -> None:
        self.backend = factory()
        self.kernels = self.table()
        self.on_host = getattr(type(self.backend), "upload", None) is Backend.upload or not hasattr(
            self.backend, "upload"
        )
        self.offer_shortcuts()
        self.follow_threads()
        self.started = True

    def table(self) -> dict[str, Kernel]:
        return kernel_table(self.name, self.own_kernels)

    def follow_threads(self) -> None:
        if self.backend is not None and self.failure is None and BackendEntry.threads is not None:
            self.method("set_num_threads")(BackendEntry.threads)

    def is_intact(self) -> bool:
        """Whether it has kernels of its own, none of which has been replaced or removed."""
        own = self.own_kernels()
        return bool(own) and own.items() <= self.kernels.items()

    def offer_shortcuts(self) -> None:
        self.method("offer_shortcuts")(self if self.is_intact() else None)

    def method(self, name: str) -> Any:
        """One of the backend's methods, or the default for it."""
        return getattr(self.backend, name, None) or getattr(_DEFAULTS, name)
