"""The number of threads that a kernel may use."""

from __future__ import annotations

import operator

from .._base import limits
from . import registry

MAX_THREADS = 256


def set_num_threads(n: int) -> None:
    """Let each kernel use up to `n` threads (at most 256). Results do not depend on it."""
    count = operator.index(n)
    if count < 1:
        raise ValueError(f"set_num_threads: n is {count}, but must be at least 1.")
    registry.set_threads(min(count, MAX_THREADS))


def get_num_threads() -> int:
    """The thread count: as set, else `STREW_NUM_THREADS`, else the cores the process may use."""
    count = registry.threads() or limits.setting("STREW_NUM_THREADS", 1) or limits.usable_cores()
    return min(count, MAX_THREADS)
