"""The one door to `strew._interop`. A library's adapter is loaded when its first object arrives.

`torch.compile` traces this file. So it keeps no cache, whose filling would force a second compile,
and it uses import statements, which are the only imports that can be traced.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Final, Literal, Protocol

import numpy as np

from .._base import forks
from .._base.arithmetic import Arithmetic
from .._base.encoded import Prepared

_FRAMEWORKS = {"torch": "torch", "jax": "jax", "jaxlib": "jax", "dask": "dask", "xarray": "xarray"}
_PLAIN = frozenset({np.ndarray, int, float, str, bool, type, type(None)})
_PLAIN_ITEMS = _PLAIN | {list, tuple}

# In place of an adapter: which one the call needs is not known before `without_labels`.
LABELLED: Final = "labelled"


class Adapter(Protocol):
    """What the module of a framework offers: torch's, JAX's or Dask's."""

    ARITHMETIC: Arithmetic  # For the definitions of reductions.

    def call(self, op: Any, given: dict[str, Any]) -> Any:
        """Run an `Op` whose arguments include the framework's arrays."""

    def shares_passes(self, given: dict[str, Any]) -> bool:
        """Whether several reductions can be one call."""


def adapter(name: str) -> Any:
    """The module of that name in `strew._interop`."""
    if name == "torch":
        from .._interop import torch

        return torch
    return forks.postponing(_load, name)


def _load(name: str) -> Any:
    module: Any
    match name:
        case "arrow":
            from .._interop import arrow as module
        case "arrow_ragged":
            from .._interop import arrow_ragged as module
        case "awkward":
            from .._interop import awkward as module
        case "dask":
            from .._interop import dask as module
        case "jax":
            from .._interop import jax as module
        case "pandas":
            from .._interop import pandas as module
        case "polars":
            from .._interop import polars as module
        case "scipy":
            from .._interop import scipy as module
    return module


def framework_of(value: Any) -> str | None:
    """The framework whose array this is: "torch", "jax", "dask", "xarray" or None."""
    for base in type(value).__mro__:
        if name := _FRAMEWORKS.get(base.__module__.partition(".")[0]):
            return name if hasattr(value, "shape") else None
    return None


def unlabelled(value: Any) -> Any:
    """The `.data` of an xarray `DataArray` or `Variable`. Anything else is returned as it is."""
    return value.data if type(value) not in _PLAIN and framework_of(value) == "xarray" else value


def in_memory(op: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments with the lazy ones computed, and together, so that their rows stay in line."""
    if any(framework_of(unlabelled(x)) == "dask" for x in arguments.values()):
        arguments = adapter("dask").computed(op, arguments)
    return arguments


def without_labels(arguments: dict[str, Any]) -> dict[str, Any]:
    """`unlabelled` of each argument, and of the items of one that is a list of xarray's arrays."""
    plain = {}
    for name, value in arguments.items():
        if type(value) in (list, tuple) and "xarray" in [framework_of(item) for item in value[:8]]:
            value = [unlabelled(item) for item in value]
        plain[name] = unlabelled(value)
    return plain


def is_compiled(value: Any) -> bool:
    """Whether this is a tensor in a function that `torch.compile` is tracing."""
    return framework_of(value) == "torch" and adapter("torch").is_compiling()


def grouping_adapter(ids: Any) -> Any:
    """The adapter that must group these ids, since they are traced or on a device. Else None."""
    if framework_of(ids) != "torch":
        return None
    torch = adapter("torch")
    return torch if torch.is_tracing() or torch.is_on_device(ids) else None


def outside_program(op: str, make: Any, arrays: Sequence[Any], advice: str) -> Any:
    """For what no program can hold: `make(*arrays)` outside the compiler's graph, or an error
    in any other trace. None if nothing is tracing these arrays.
    """
    if "torch" not in [framework_of(x) for x in arrays]:
        return None
    if (torch := adapter("torch")).is_compiling():
        return torch.outside_graph(make, *arrays)
    if torch.is_tracing() and torch.is_recording():
        raise TypeError(f"{op}: a trace would keep the groups of its example. {advice}")
    return None


def on_host(ids: Any) -> Any:
    """The ids that a `Segments` holds, as NumPy's unless they are traced by JAX."""
    if (framework := framework_of(ids)) == "dask":
        return np.asarray(ids)
    return ids.numpy(force=True) if framework == "torch" else ids


def refuse_traced(op: str, name: str, x: Any) -> None:
    if framework_of(x) == "jax" and not adapter("jax").ARITHMETIC.is_concrete(x):
        raise TypeError(
            f"{op}: {name} is traced by JAX, but its values are needed now. Do this outside jit, "
            "grad and vmap, and pass the result in."
        )


def adapter_for(op: str, arguments: Iterable[Any]) -> Adapter | Literal["labelled"] | None:
    """The adapter of the framework arrays among an op's arguments, `LABELLED` or None."""
    found: tuple[tuple[str, Any], ...] = ()
    for value in arguments:
        if type(value) not in _PLAIN and not isinstance(value, Prepared):
            if type(value).__module__ == "strew":
                value = getattr(value, "_ids", None)  # In a trace, a `Segments` holds a tracer.
            # The first items of a list are enough for shapes and for nested row splits.
            for item in value[:8] if type(value) in (list, tuple) else (value,):
                if type(item) not in _PLAIN_ITEMS and (name := framework_of(item)):
                    found += ((name, item),)
    if not found:
        return None
    names = {name for name, _ in found}
    if "xarray" in names:
        return LABELLED
    if len(names) > 1:
        names = {name for name, value in found if not _is_size(name, value)} or {found[0][0]}
    if len(names) > 1:
        raise TypeError(
            f"{op}: the arguments mix arrays of {' and '.join(sorted(names))}. "
            "Convert them to one kind first."
        )
    chosen: Adapter = adapter(names.pop())
    return chosen


def _is_size(name: str, value: Any) -> bool:
    """Whether it is one integer, which any framework can read with no gradient or laziness lost."""
    return name != "dask" and value.shape == () and "int" in str(value.dtype)
