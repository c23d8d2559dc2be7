"""The one thread that touches GL.

A context is current on one thread, and a thread has one current context. With a thread of its
own, the backend serves every thread of the program and never unbinds a context of the user's.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

from ..._base.errors import BackendError

Result = TypeVar("Result")


class _Job:
    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.work: Any = function, arguments
        self.results: list[Any] = []
        self.errors: list[BaseException] = []
        self.done = threading.Lock()
        self.done.acquire()

    def run(self) -> None:
        try:
            self.results.append(self.work[0](*self.work[1]))
        except BaseException as error:
            self.errors.append(error)
        # By the time the caller wakes, nothing here may keep its arrays alive.
        self.work = None


class Worker:
    def __init__(self) -> None:
        self._process = os.getpid()
        self._stopped = False
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        # A daemon, since other threads are joined before atexit handlers, which may run ops.
        self._thread = threading.Thread(target=self._serve, name="strew-webgl", daemon=True)
        self._thread.start()

    @property
    def forked(self) -> bool:
        return os.getpid() != self._process

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Run a function on the thread, and wait for it."""
        if self.forked:
            raise BackendError(
                "The webgl backend was started before this process was forked, and GL does not "
                'survive a fork. Use the "spawn" start method, or another backend in the child.'
            )
        # Not `Thread.is_alive`: Ctrl-C during that marks a running thread as ended, for good.
        if sys.is_finalizing() or self._stopped:
            raise BackendError("The webgl backend has shut down.")
        if threading.get_ident() == self._thread.ident:
            return function(*arguments)  # From a finalizer that the garbage collector ran here.
        job = _Job(function, arguments)
        self._jobs.put(job)
        job.done.acquire()
        if job.errors:
            raise job.errors.pop()
        result: Result = job.results.pop()
        return result

    def post(self, function: Callable[[], None]) -> None:
        """Run a function on the thread later. This takes no lock, so `__del__` may call it."""
        self._jobs.put(_Job(function, ()))

    def stop(self) -> None:
        self._stopped = True
        self._jobs.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while job := self._jobs.get():
            job.run()
            job.done.release()
            del job
