"""The backends by name, and which of them is the default."""

from __future__ import annotations

import os
from collections.abc import Callable

from .._base import forks
from .._base.errors import BackendError, SettingError
from .slot import Slot, in_a_factory

ENTRY_POINT_GROUP = "strew.backends"

# Held only to change the variables below, never while a backend starts or a module is imported.
_lock = forks.new_lock()
_slots: dict[str, Slot] = {}
_discovered = False
_chosen: str | None = None
_changes = 0  # How often something that decides the default has changed.

# Started backends by name, with the default under None. Dispatch looks here first.
resolved: dict[str | None, Slot] = {}


def add(slot: Slot) -> None:
    with _lock:
        _slots[slot.name] = slot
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
    add(Slot(name, lambda: factory, priority))


def _discover() -> None:
    """Read entry points. That takes tens of milliseconds, so it waits until they can matter."""
    global _discovered
    if not _discovered:
        read = forks.import_module("importlib.metadata").entry_points
        for point in forks.postponing(lambda: read(group=ENTRY_POINT_GROUP)):
            _slots.setdefault(point.name, Slot(point.name, point.load, 0))
        _discovered = True


def slots() -> list[Slot]:
    """Every registered backend, best first."""
    _discover()
    return ranked()


def ranked() -> list[Slot]:
    """The backends that are known without reading entry points, best first."""
    return sorted(_slots.values(), key=lambda slot: -slot.priority)


def started() -> list[Slot]:
    return [slot for slot in ranked() if slot.started]


def fallbacks() -> list[Slot]:
    return [slot for slot in ranked() if slot.is_fallback]


def best_on_host() -> Slot:
    return next(filter(Slot.try_start, fallbacks()))


def known(name: str) -> Slot | None:
    return _slots.get(name)


def find(name: str) -> Slot:
    if not (isinstance(name, str) and name in _slots):
        names = [slot.name for slot in slots()]
        if not isinstance(name, str) or name not in names:
            known = ", ".join(names)
            raise BackendError(f"There is no backend named {name!r}. The backends are: {known}.")
    return _slots[name]


def _can_be_default(slot: Slot) -> bool:
    if not slot.try_start() and isinstance(slot.failure, SettingError):
        slot.start()
    return slot.started


def resolve(name: str | None) -> Slot:
    """The started backend of that name, or the process's default."""
    if isinstance(name, str | None) and (slot := resolved.get(name)):
        return slot
    before = _changes
    wanted = (_chosen or os.environ.get("STREW_BACKEND") or None) if name is None else name
    slot = next(filter(_can_be_default, ranked())) if wanted is None else find(wanted).start()
    with _lock:
        # Within a factory, the default is only the best of the other backends.
        if before == _changes and not in_a_factory():
            resolved[name] = slot
    return slot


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
    return [slot.name for slot in slots() if slot.try_start()]
