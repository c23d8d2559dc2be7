"""Noticing the arrays of PyTorch, JAX and Dask, without importing any of them.

Each has an adapter in `strew._interop`, loaded when its first array arrives. An adapter's
`call(function, args, kwargs)` runs the undecorated op and returns arrays of the framework's kind.
"""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

_PACKAGES = {"torch": "torch", "jax": "jax", "jaxlib": "jax", "dask": "dask"}
_PLAIN = frozenset({np.ndarray, int, float, str, bool, type(None)})


def adapter_for(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The adapter of the first framework array among the arguments, or None."""
    for value in (*args, *kwargs.values()):
        # A list counts as its first item, which is enough for nested row splits.
        if type(value) in (list, tuple) and value:
            value = value[0]
        if type(value) not in _PLAIN and hasattr(value, "shape"):
            for base in type(value).__mro__:
                if name := _PACKAGES.get(base.__module__.partition(".")[0]):
                    return importlib.import_module(f"strew._interop.{name}")
    return None
