"""Adding, replacing and listing a backend's kernels."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .._base import dtypes as _dtypes
from .._base import forks
from . import registry
from .backend import Kernel
from .backend_entry import kernel_table

Function = TypeVar("Function", bound=Callable[..., Any])

_lock = forks.new_lock()
# The kernels that have been set aside, by kernel name and backend name.
_replaced: dict[tuple[str, str], list[Kernel]] = {}


def _table(backend_name: str) -> dict[str, Kernel]:
    entry = registry.known(backend_name)
    return entry.table() if entry else kernel_table(backend_name)


def _parameters(function: Callable[..., Any]) -> Iterable[str]:
    try:
        return list(inspect.signature(function).parameters)[3:]
    except (TypeError, ValueError):  # Some compiled functions have no signature.
        return ()


def register_kernel(
    kernel_name: str, backend_name: str, *, dtypes: Iterable[DTypeLike] | None = None
) -> Callable[[Function], Function]:
    """Decorate `function(inputs, backend, attrs)` to make it a backend's kernel.

    With `dtypes`, calls whose result has another dtype fall back. A kernel that is already
    registered is set aside until `unregister_kernel`. A function with a parameter `out` is given
    the user's `out=` wherever it can write straight into that.
    """
    covered = None if dtypes is None else [np.dtype(dtype) for dtype in dtypes]

    def declines(plan: Any) -> str | None:
        if covered is None or plan.dtype in covered:
            return None
        return f"{kernel_name} on {backend_name} does not cover {_dtypes.name(plan.dtype)}"

    def register(function: Function) -> Function:
        covers = "all" if covered is None else ", ".join(map(_dtypes.name, covered))
        writes_out = "out" in _parameters(function)
        in_place = 2 if writes_out and kernel_name == "ScatterUpdate" else None
        table = _table(backend_name)
        with _lock:
            if kernel_name in table:
                _replaced.setdefault((kernel_name, backend_name), []).append(table[kernel_name])
            table[kernel_name] = Kernel(
                function, declines, covers, writes_out, in_place, is_registered=True
            )
        _changed(backend_name)
        return function

    return register


def unregister_kernel(kernel_name: str, backend_name: str) -> None:
    """Remove a kernel, and bring back the one that it replaced, if any."""
    table = _table(backend_name)
    with _lock:
        if kernel_name not in table:
            raise ValueError(f"unregister_kernel: {backend_name} has no kernel {kernel_name!r}.")
        if earlier := _replaced.get((kernel_name, backend_name)):
            table[kernel_name] = earlier.pop()
        else:
            del table[kernel_name]
    _changed(backend_name)


def _changed(backend_name: str) -> None:
    if (entry := registry.known(backend_name)) and entry.started:
        entry.offer_shortcuts()


def kernels(backend_name: str) -> list[str]:
    """The sorted names of a backend's kernels.

    >>> "ScatterNd" in strew.kernels("reference")
    True
    """
    if not _table(backend_name):
        registry.find(backend_name).try_start()  # A plugin registers its kernels when it is loaded.
    return sorted(_table(backend_name))
