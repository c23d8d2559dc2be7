"""How much memory and how many cores this process may use."""

from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from .errors import SettingError

# Results below this size skip the check, which costs a system call.
UNCHECKED_BYTES = 1 << 24


def require_memory(op: str, nbytes: int, what: str = "the result") -> None:
    """Refuse an allocation up front. With overcommit it would succeed, then kill the process."""
    if nbytes >= UNCHECKED_BYTES and nbytes > (limit := memory_limit()):
        raise MemoryError(
            f"{op}: {what} needs {format_bytes(nbytes)}, "
            f"but this process may use {format_bytes(limit)}."
        )


def require_device_memory(op: str, nbytes: int, most: int | None) -> None:
    """The same for a result on a backend, which has `most` bytes, or None on the host."""
    if most is None:
        require_memory(op, nbytes)
    elif nbytes > most:
        raise MemoryError(
            f"{op}: the result needs {format_bytes(nbytes)}, "
            f"but the device has {format_bytes(most)}."
        )


def format_bytes(nbytes: int) -> str:
    if nbytes >= 1 << 70:
        return f"over 2^{nbytes.bit_length() - 1} bytes"
    power = (nbytes.bit_length() - 1) // 10
    if power <= 0:
        return f"{nbytes} bytes"
    return f"{nbytes / 1024**power:.1f} {'KMGTPE'[power - 1]}iB ({nbytes} bytes)"


def memory_limit() -> int:
    """The least of physical memory, the container's limit and the process's own limits."""
    return min(_machine_memory(), process_limit())


def process_limit() -> int:
    """The cap on this process's address space or data, or `sys.maxsize`."""
    limit = sys.maxsize
    if sys.platform != "win32":
        import resource

        for which in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
            soft = resource.getrlimit(which)[0]
            if 0 <= soft < limit:
                limit = soft
    return limit


def usable_cores() -> int:
    """The cores in the affinity mask, or fewer under a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores, quotas = max(cores or 1, _cores_before_binding()), []
    for folder in _cgroup_folders("cpu"):
        quota = _numbers(folder, "cpu.max") or (
            _numbers(folder, "cpu.cfs_quota_us") + _numbers(folder, "cpu.cfs_period_us")
        )
        if len(quota) == 2:
            quotas.append(math.ceil(quota[0] / quota[1]))
    return max(1, min([cores, *quotas]))


def _cores_before_binding() -> int:
    """Told to bind its threads, an OpenMP runtime narrows the main thread's mask to one core."""
    variables = "OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"
    if sys.platform != "linux" or not any(map(os.environ.get, variables)):
        return 0
    import ctypes

    for file in None, "libgomp.so.1", "libomp.so", "libiomp5.so":
        with suppress(AttributeError, OSError):  # It is not loaded, or is no such runtime.
            runtime = ctypes.CDLL(file, os.RTLD_NOLOAD)
            return int(runtime.omp_get_num_procs()) if runtime.omp_get_proc_bind() else 0
    return 0


def setting(variable: str, minimum: int) -> int | None:
    """Read a whole number from the environment."""
    text = os.environ.get(variable, "").strip()
    if not text:
        return None
    if not text.isdecimal() or int(text) < minimum:
        raise SettingError(f"{variable} is {text!r}, but must be a whole number from {minimum} up.")
    return int(text)


@functools.cache
def _machine_memory() -> int:
    limits = [sys.maxsize, _physical_memory()]
    for folder in _cgroup_folders("memory"):
        limits += _numbers(folder, "memory.max") + _numbers(folder, "memory.limit_in_bytes")
    return min(limits)


def _physical_memory() -> int:
    if sys.platform == "win32":
        import ctypes

        # MEMORYSTATUSEX: its own length comes first, and ullTotalPhys is the second word.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[1] or sys.maxsize
    else:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _cgroup_folders(controller: str, root: str = "/") -> Iterator[str]:
    """This process's control group and its ancestors, any of which may set the limit."""
    for line in _read(os.path.join(root, "proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            parts = [part for part in path.split("/") if part]
            # In version 1, a mount need not name its controllers in the order listed here.
            names = controllers.split(",")
            for mount in {controllers, ",".join(sorted(names)), controller if controllers else ""}:
                for depth in range(len(parts) + 1):
                    yield os.path.join(root, "sys/fs/cgroup", mount, *parts[:depth])


def _numbers(folder: str, file: str) -> list[int]:
    """The numbers in a control file. "max" and -1 mean no limit, and are left out."""
    return [int(word) for word in _read(os.path.join(folder, file)).split() if word.isdecimal()]


def _read(path: str) -> str:
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""
