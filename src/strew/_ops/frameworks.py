"""Noticing the arrays of PyTorch, JAX and Dask, without importing any of them.

Each has an adapter in `strew._interop`, loaded when its first array arrives. An adapter's
`call(function, args, kwargs)` runs the undecorated op and returns arrays of the framework's kind.

`torch.compile` traces this file. So it keeps no cache, whose filling would force a second compile,
and it loads torch's adapter by an import statement, which is the only way that can be traced.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base import forks

_PACKAGES = {"torch": "torch", "jax": "jax", "jaxlib": "jax", "dask": "dask"}
_PLAIN = frozenset({np.ndarray, int, float, str, bool, type, type(None)})
_UNOWNED = _PLAIN | {list, tuple}
METHODS = {"sparse_to_ragged": "Sparse.to_ragged", "ragged_to_sparse": "Ragged.to_sparse"}


def title(function: Callable[..., Any]) -> str:
    """What errors call the op."""
    return METHODS.get(function.__name__, function.__name__)


def all_arguments(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """An op's arguments by name, defaults included."""
    try:
        bound = inspect.signature(function).bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{title(function)}: {error}.") from None
    bound.apply_defaults()
    return bound.arguments


def adapter_for(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The adapter of the framework arrays among the arguments, or None."""
    found: tuple[tuple[str, Any], ...] = ()
    for value in (*args, *kwargs.values()) if kwargs else args:
        if type(value) in _PLAIN:
            continue
        # The first items of a list are enough for shapes and for nested row splits.
        for item in value[:8] if type(value) in (list, tuple) else (value,):
            if type(item) not in _UNOWNED and (name := owner(item)):
                found += ((name, item),)
    if not found:
        return None
    names = {name for name, _ in found}
    if len(names) > 1:
        names = {name for name, value in found if not _is_size(name, value)} or {found[0][0]}
    return adapter(names.pop()) if len(names) == 1 else _Mixture(sorted(names))


def owner(value: Any) -> str | None:
    """The framework whose array this is, or None."""
    for base in type(value).__mro__:
        if name := _PACKAGES.get(base.__module__.partition(".")[0]):
            return name if hasattr(value, "shape") else None
    return None


def is_compiled(value: Any) -> bool:
    """Whether this is a tensor in a function that `torch.compile` is tracing."""
    return owner(value) == "torch" and adapter("torch").is_compiling()


def adapter(name: str) -> Any:
    if name == "torch":
        from .._interop import torch

        return torch
    return forks.import_module(f"strew._interop.{name}")


def _is_size(name: str, value: Any) -> bool:
    """Whether it is one integer, which any framework can read with no gradient or laziness lost."""
    return name != "dask" and value.shape == () and "int" in str(value.dtype)


class _Mixture:
    """The adapter of a call whose result would have to be of two kinds."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def call(self, function: Callable[..., Any], args: object, kwargs: object) -> Any:
        raise TypeError(
            f"{title(function)}: the arguments mix arrays of {' and '.join(self.names)}. "
            "Convert them to one kind first."
        )
