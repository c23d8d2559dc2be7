"""A small cluster of worker processes on loopback, for the Dask benchmark and tests."""

from __future__ import annotations

import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from distributed import Client, LocalCluster


@contextmanager
def local_client(workers: int, memory_limit: int) -> Iterator[Client]:
    """Workers of one thread each, for Dask and for strew, which restart if they pass the limit."""
    with (
        # A cluster puts its workers' limits on threads into this process's environment.
        patch.dict(os.environ),
        LocalCluster(
            host="127.0.0.1",
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            # Without an address of its own, the scheduler's health page would take port 8787.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            dashboard_address=None,
            worker_dashboard_address=None,
            env={"STREW_NUM_THREADS": "1"},
            death_timeout=60,
            silence_logs=50,
        ) as cluster,
        Client(cluster, timeout=60) as client,
    ):
        yield client


def peak_memory(client: Client) -> int:
    """The most resident memory that any worker has had, in bytes."""
    return max(client.run(_own_peak).values())


def _own_peak() -> int:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux's ru_maxrss starts from the parent's.
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024
