"""The backends by name, and which of them is the default."""

from __future__ import annotations

import os
from collections.abc import Callable

from .._base import forks
from .._base.errors import BackendError, SettingError
from .backend_entry import BackendEntry, in_a_factory

ENTRY_POINT_GROUP = "strew.backends"

# Held only to change the variables below, never while a backend starts or a module is imported.
_lock = forks.new_lock()
_slots: dict[str, BackendEntry] = {}
_discovered = False
_chosen: str | None = None
_changes = 0  # How often something that decides the default has changed.

# Started backends by name, with the default under None. Dispatch looks here first.
resolved: dict[str | None, BackendEntry] = {}


def add(entry: BackendEntry) -> None:
    with _lock:
        _slots[entry.name] = entry
        _forget_resolved()


def _forget_resolved() -> None:
    global _changes
    _changes += 1
    resolved.clear()


def register_backend(name: str, factory: Callable[[], object], priority: float = 0) -> None:
    """Add a backend. `factory()` makes it on first use, and raises if it cannot start.

    The default backend is the one of highest priority that starts: cpu has 30, wasm 20,
    reference 10 and webgl -10. A package can instead name its factory in the entry point group
    `strew.backends`. Registering a name again replaces the backend and keeps its kernels.
    """
    if not (isinstance(name, str) and callable(factory) and isinstance(priority, int | float)):
        raise TypeError("register_backend: it takes a string, a callable and a number.")
    if name in _slots and _slots[name].is_built_in:
        raise ValueError(f"register_backend: {name!r} is the name of a built-in backend.")
    add(BackendEntry(name, lambda: factory, priority))


def _discover() -> None:
    """Read entry points. That takes tens of milliseconds, so it waits until they can matter."""
    global _discovered
    if not _discovered:
        read = forks.import_module("importlib.metadata").entry_points
        for point in forks.postponing(lambda: read(group=ENTRY_POINT_GROUP)):
            _slots.setdefault(point.name, BackendEntry(point.name, point.load, 0))
        _discovered = True


def entries() -> list[BackendEntry]:
    """Every registered backend, best first."""
    _discover()
    return ranked()


def ranked() -> list[BackendEntry]:
    """The backends that are known without reading entry points, best first."""
    return sorted(_slots.values(), key=lambda entry: -entry.priority)


def started() -> list[BackendEntry]:
    return [entry for entry in ranked() if entry.started]


def fallbacks() -> list[BackendEntry]:
    return [entry for entry in ranked() if entry.is_fallback]


def best_on_host() -> BackendEntry:
    return next(filter(BackendEntry.try_start, fallbacks()))


def known(name: str) -> BackendEntry | None:
    return _slots.get(name)


def find(name: str) -> BackendEntry:
    if not (isinstance(name, str) and name in _slots):
        names = [entry.name for entry in entries()]
        if not isinstance(name, str) or name not in names:
            known = ", ".join(names)
            raise BackendError(f"There is no backend named {name!r}. The backends are: {known}.")
    return _slots[name]


def _can_be_default(entry: BackendEntry) -> bool:
    if not entry.try_start() and isinstance(entry.failure, SettingError):
        entry.start()
    return entry.started


def resolve(name: str | None) -> BackendEntry:
    """The started backend of that name, or the process's default."""
    if isinstance(name, str | None) and (entry := resolved.get(name)):
        return entry
    before = _changes
    wanted = (_chosen or os.environ.get("STREW_BACKEND") or None) if name is None else name
    entry = next(filter(_can_be_default, ranked())) if wanted is None else find(wanted).start()
    with _lock:
        # Within a factory, the default is only the best of the other backends.
        if before == _changes and not in_a_factory():
            resolved[name] = entry
    return entry


def set_backend(name: str) -> None:
    """Make `name` the default backend of the process. `use_backend` blocks still come first."""
    global _chosen
    find(name).start()
    with _lock:
        _chosen = name
        _forget_resolved()


def backends() -> list[str]:
    """The names of the backends that work here, best first. This starts each of them.

    >>> "reference" in strew.backends()
    True
    """
    return [entry.name for entry in entries() if entry.try_start()]
