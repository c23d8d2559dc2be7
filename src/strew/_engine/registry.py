"""The registry of backends, each started on first use, and of their kernels."""

from __future__ import annotations

import importlib
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from .._base import dtypes as _dtypes
from .._base.errors import BackendError, SettingError
from .backend import Backend, Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

ENTRY_POINT_GROUP = "strew.backends"
_DEFAULTS = Backend()


class Slot:
    """A backend's place in the registry."""

    def __init__(
        self,
        name: str,
        factory: Callable[[], Any],
        priority: float,
        load_kernels: Callable[[], dict[str, Kernel]] = dict,
        is_fallback: bool = False,
    ) -> None:
        self.name = name
        self.factory = factory
        self.priority = priority
        self.load_kernels = load_kernels
        self.is_fallback = is_fallback
        self.backend: Any = None
        self.started = self._starting = False
        self.failure: Exception | None = None
        self.on_host = True  # Its kernels take NumPy arrays as they are.
        self.kernels: dict[str, Kernel] = {}  # Filled in when it starts.
        # Runs plain calls without a plan, and so only while the kernels are the backend's own.
        self.shortcut: Callable[..., Any] | None = None

    def start(self) -> Slot:
        if not self.try_start():
            reason = f"The {self.name} backend cannot start: {self.failure}"
            raise BackendError(reason) from self.failure
        return self

    def try_start(self) -> bool:
        if not self.started and self.failure is None:
            with _lock:
                # A factory that itself uses strew finds its own backend not yet there.
                if not self.started and self.failure is None and not self._starting:
                    self._starting = True
                    try:
                        self._launch()
                    finally:
                        self._starting = False
        return self.started

    def _launch(self) -> None:
        try:
            self.backend = self.factory()
            if _threads is not None:
                self.method("set_num_threads")(_threads)
            self.kernels = kernel_table(self.name)
        except Exception as error:
            self.failure = error
            return
        self.on_host = getattr(type(self.backend), "upload", None) is Backend.upload or not hasattr(
            self.backend, "upload"
        )
        self.offer_shortcut()
        self.started = True

    def offer_shortcut(self) -> None:
        own = self.load_kernels()
        intact = own and all(self.kernels.get(name) is kernel for name, kernel in own.items())
        self.shortcut = getattr(self.backend, "shortcut", None) if intact else None

    def method(self, name: str) -> Any:
        """One of the backend's methods, or the default for it."""
        return getattr(self.backend, name, None) or getattr(_DEFAULTS, name)


_lock = threading.RLock()
_slots: dict[str, Slot] = {}
_tables: dict[str, dict[str, Kernel]] = {}
_replaced: dict[tuple[str, str], list[Kernel]] = {}
_discovered = False
_threads: int | None = None
_chosen: str | None = None

# Started backends that compute on NumPy arrays, by name, with the default under None.
# Dispatch looks here first, so that a small call costs one lookup.
direct: dict[str | None, Slot] = {}
_default: Slot | None = None


if hasattr(os, "register_at_fork"):
    # A child must not inherit the middle of another thread's start or import.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def load(module: str) -> Any:
    """Import one of strew's own modules on first use, where no fork can interrupt."""
    with _lock:
        return importlib.import_module(f"strew.{module}")


def add(slot: Slot) -> None:
    global _default
    with _lock:
        _slots[slot.name] = slot
        _default = None
        direct.clear()


def register_backend(name: str, factory: Callable[[], Any], priority: float = 0) -> None:
    """Add a backend. `factory()` makes it on first use, and raises if it cannot start.

    The default backend is the one of highest priority that starts: cpu has 30, wasm 20,
    reference 10 and webgl -10. A package can instead name its factory in the entry point group
    `strew.backends`. Registering a name again replaces the backend and keeps its kernels.
    """
    if not (isinstance(name, str) and callable(factory) and isinstance(priority, int | float)):
        raise TypeError("register_backend: it takes a string, a callable and a number.")
    if name in _slots and _slots[name].load_kernels is not dict:
        raise ValueError(f"register_backend: {name!r} is the name of a built-in backend.")
    add(Slot(name, factory, priority))


def _discover() -> None:
    """Read entry points. That takes tens of milliseconds, so it waits until they can matter."""
    global _discovered
    with _lock:
        if _discovered:
            return
        from importlib.metadata import entry_points

        for point in entry_points(group=ENTRY_POINT_GROUP):
            if point.name not in _slots:
                _slots[point.name] = Slot(point.name, _entry_factory(point), 0)
        _discovered = True


def _entry_factory(point: Any) -> Callable[[], Any]:
    return lambda: point.load()()


def slots() -> list[Slot]:
    """Every registered backend, best first."""
    _discover()
    return _ranked()


def _ranked() -> list[Slot]:
    return sorted(_slots.values(), key=lambda slot: -slot.priority)


def started() -> list[Slot]:
    return [slot for slot in _ranked() if slot.started]


def fallbacks() -> list[Slot]:
    return [slot for slot in _ranked() if slot.is_fallback]


def best_on_host() -> Slot:
    return next(filter(Slot.try_start, fallbacks()))


def find(name: str) -> Slot:
    if name not in _slots:
        _discover()
    if name not in _slots:
        known = ", ".join(slot.name for slot in slots())
        raise BackendError(f"There is no backend named {name!r}. The backends are: {known}.")
    return _slots[name]


def _can_be_default(slot: Slot) -> bool:
    if not slot.try_start() and isinstance(slot.failure, SettingError):
        slot.start()
    return slot.started


def resolve(name: str | None) -> Slot:
    """The started backend of that name, or the process's default."""
    global _default
    if name is None:
        if (slot := _default) is not None:
            return slot
        with _lock:
            wanted = _chosen or os.environ.get("STREW_BACKEND")
            slot = find(wanted).start() if wanted else next(filter(_can_be_default, _ranked()))
            if any(other._starting for other in _slots.values()):
                return slot
            _default = slot
            if slot.on_host:
                direct[None] = slot
            return slot
    slot = find(name).start()
    if slot.on_host:
        direct[name] = slot
    return slot


def set_backend(name: str) -> None:
    """Make `name` the default backend of the process. `use_backend` blocks still come first."""
    global _chosen, _default
    find(name).start()
    with _lock:
        _chosen, _default = name, None
        direct.pop(None, None)


def backends() -> list[str]:
    """The names of the backends that work here, best first. This starts each of them.

    >>> "reference" in strew.backends()
    True
    """
    return [slot.name for slot in slots() if slot.try_start()]


def kernel_table(backend_name: str) -> dict[str, Kernel]:
    with _lock:
        if backend_name not in _tables:
            slot = _slots.get(backend_name)
            _tables[backend_name] = dict(slot.load_kernels()) if slot else {}
        return _tables[backend_name]


def register_kernel(
    kernel_name: str, backend_name: str, *, dtypes: Iterable[Any] | None = None
) -> Callable[[Function], Function]:
    """Decorate `function(inputs, backend, attrs)` to make it a backend's kernel.

    With `dtypes`, calls whose result has another dtype fall back. A kernel that is already
    registered is set aside until `unregister_kernel`.
    """
    covered = None if dtypes is None else [np.dtype(dtype) for dtype in dtypes]

    def declines(plan: Any) -> str | None:
        if covered is None or plan.dtype in covered:
            return None
        return f"{kernel_name} on {backend_name} does not cover {_dtypes.name(plan.dtype)}"

    def register(function: Function) -> Function:
        covers = "all" if covered is None else ", ".join(map(_dtypes.name, covered))
        with _lock:
            table = kernel_table(backend_name)
            if kernel_name in table:
                _replaced.setdefault((kernel_name, backend_name), []).append(table[kernel_name])
            table[kernel_name] = Kernel(function, declines, covers)
            _kernels_changed(backend_name)
        return function

    return register


def unregister_kernel(kernel_name: str, backend_name: str) -> None:
    """Remove a kernel, and bring back the one that it replaced, if any."""
    with _lock:
        table = kernel_table(backend_name)
        if kernel_name not in table:
            raise ValueError(f"unregister_kernel: {backend_name} has no kernel {kernel_name!r}.")
        if earlier := _replaced.get((kernel_name, backend_name)):
            table[kernel_name] = earlier.pop()
        else:
            del table[kernel_name]
        _kernels_changed(backend_name)


def _kernels_changed(backend_name: str) -> None:
    if (slot := _slots.get(backend_name)) and slot.started:
        slot.offer_shortcut()


def kernels(backend_name: str) -> list[str]:
    """The sorted names of a backend's kernels.

    >>> "ScatterNd" in strew.kernels("reference")
    True
    """
    if backend_name not in _tables and (slot := find(backend_name)).load_kernels is dict:
        slot.try_start()  # An entry point registers its kernels when it is loaded.
    return sorted(kernel_table(backend_name))


def set_threads(count: int) -> None:
    global _threads
    with _lock:
        _threads = count
        for slot in started():
            slot.method("set_num_threads")(count)


def threads() -> int | None:
    return _threads
