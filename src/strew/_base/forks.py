"""Keeping a forked child from inheriting the middle of another thread's work.

The child has only the thread that forked, so a lock that another held would stay locked for good.
The hooks are set once, when strew is imported: Python runs only half of a hook that is added
while a fork is under way.
"""

from __future__ import annotations

import importlib
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

_gate = threading.RLock()  # A fork holds it, so that no new work can begin.
_work: set[Any] = set()  # A lock for each piece of work, held by the thread that is doing it.
_locks: list[Any] = []


def postponing(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function, and make other threads' forks wait for it. Other calls need not wait."""
    with (running := threading.RLock()):
        try:
            with _gate:
                _work.add(running)
            return function(*arguments)
        finally:
            _work.discard(running)


def import_module(name: str) -> Any:
    """Import a module on first use. A half-imported one would hang a child that needs it."""
    return postponing(importlib.import_module, name)


def new_lock() -> threading.RLock:
    """A lock that every fork waits for. Whoever holds it must not wait for anything else."""
    with _gate:
        _locks.append(lock := threading.RLock())
    return lock


def _is_elsewhere(running: Any) -> bool:
    """Whether another thread is still doing this work."""
    if free := running.acquire(blocking=False):
        running.release()
    return not free


def _before_fork() -> None:
    _gate.acquire()
    while running := next(filter(_is_elsewhere, _work.copy()), None):
        _gate.release()  # That work may have to begin more before it can end.
        with running:
            pass
        _gate.acquire()
    for lock in _locks:
        lock.acquire()


def _after_fork() -> None:
    for lock in _locks:
        lock.release()
    _gate.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


def in_loader_worker() -> bool:
    """A loader has a process for each core already, so torch uses one thread in each too."""
    data = sys.modules.get("torch.utils.data")
    return getattr(data, "get_worker_info", lambda: None)() is not None
