"""Handing back the part of the linear memory that no recent call has needed."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import os
import time
import weakref
from collections.abc import Callable, Iterable
from typing import Any

IDLE_SECONDS = 3


class IdleWatch:
    """Calls `release` every few seconds, on a thread that ends when no memory is spare.

    `release` gives None to be called again. Otherwise it gives the owners of the memory that is in
    use, and the end of any of those starts the thread anew.
    """

    def __init__(self, release: Callable[[], Iterable[object] | None], lock: Any) -> None:
        self._release, self._lock = release, lock
        self.running = self._exiting = False
        self._owners: list[weakref.ref[Any]] = []
        atexit.register(self._exit)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._restart)

    def start(self, _: object = None) -> None:
        """The garbage collector may call this at any point, so it takes no lock."""
        if self.running or self._exiting:
            return
        with contextlib.suppress(RuntimeError):  # The system allows no more threads.
            _thread.start_new_thread(self._watch, ())
            self.running, self._owners = True, []

    def _watch(self) -> None:
        while True:
            time.sleep(IDLE_SECONDS)
            with self._lock:
                if self._exiting:
                    return
                if (owners := self._release()) is not None:
                    self.running = False
                    self._owners = [weakref.ref(owner, self.start) for owner in owners]
                    return

    def _restart(self) -> None:
        """A forked child has the memory, but not the thread."""
        was_running, self.running = self.running, False
        if was_running:
            self.start()

    def _exit(self) -> None:
        """wasmtime must not be at work on the thread while the interpreter shuts down."""
        self._exiting = True
        if self.running:
            with self._lock:
                pass
