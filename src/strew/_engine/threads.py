"""The number of threads that a kernel may use."""

from __future__ import annotations

import operator
import os

from .._base import forks, limits
from . import registry
from .backend_entry import BackendEntry

MAX_THREADS = 256


def set_num_threads(n: int) -> None:
    """Let each kernel use up to `n` threads (at most 256). Results do not depend on it."""
    count = operator.index(n)
    if count < 1:
        raise ValueError(f"set_num_threads: n is {count}, but must be at least 1.")
    BackendEntry.threads = min(count, MAX_THREADS)
    for entry in registry.ranked():
        entry.follow_threads()


def get_num_threads() -> int:
    """The threads that a kernel may use.

    Unless set, that is `STREW_NUM_THREADS`, else `OMP_NUM_THREADS`, else the process's cores.
    In a worker of torch's `DataLoader`, it is 1 in place of the last two.
    """
    count = (
        BackendEntry.threads
        or limits.setting("STREW_NUM_THREADS", 1)
        or int(forks.in_loader_worker())
    )
    return min(count or _openmp_threads() or limits.usable_cores(), MAX_THREADS)


def _openmp_threads() -> int:
    """The variable lists a count for each level of nesting. A bad one is not ours to refuse."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0
