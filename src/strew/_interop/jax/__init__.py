"""JAX arrays in and out. Concrete ones run on the engine, and traced ones become a `Step`."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._arguments.arrays import is_nested
from ..._declare import Arguments, Op
from ..._engine.tensor import Tensor
from . import pytrees  # noqa: F401 (It registers Segments.)
from .arrays import ARITHMETIC as ARITHMETIC
from .arrays import (
    WIDEN,
    any_traced,
    arrays_in,
    is_traced,
    narrow,
    require_concrete,
    running,
    to_host,
    to_jax,
)
from .calls import call_op, checked_cast
from .ffi import obstacle as obstacle
from .steps import own_promotion
from .trace import needs_values


def shares_passes(given: Arguments) -> bool:
    """Whether a tuple of reductions can be one call, which it can outside a trace."""
    return not any(map(any_traced, given.values()))


def call(op: Op, given: Arguments) -> Any:
    title, out = op.title, given.get("out")
    if isinstance(out, jax.Array):
        raise TypeError(f"{title}: out is a JAX array, which cannot be changed. Use the result.")
    hosted = {name: to_host(x) for name, x in given.items()}
    if any(map(any_traced, given.values())):
        if op.traits.needs_values:
            raise needs_values(title)
        if out is not None:
            raise ValueError(f"{title}: a JAX trace cannot write to out. Use the result.")
        with own_promotion():
            return to_jax(title, _traced(op, hosted))
    result = op.run(hosted)
    if out is not None or any(isinstance(x, Tensor) for x in given.values()):
        return result
    if op.kernel == "Reshape" and isinstance(result, np.ndarray):
        result = result.copy()  # JAX may adopt the memory, which is the input's.
    # As in JAX's own functions, the result follows an input that was placed on one device.
    placed = [x.devices() for value in given.values() for x in arrays_in(value) if x.committed]
    return to_jax(title, result, next((device for (device, *more) in placed if not more), None))


def _traced(op: Op, given: Arguments) -> Any:
    scalars = {}
    for name, x in given.items():
        if not any_traced(x):
            continue
        if not all(isinstance(size, int) for array in arrays_in(x) for size in array.shape):
            raise TypeError(
                f"{op.title}: {name} has a symbolic shape, but strew plans for known sizes. Export "
                "the function for each size, or pad to one."
            )
        if (role := op.roles[name]).kind == "scalar":
            scalars[name] = jnp.asarray(x)
        elif role.kind == "splits" and is_nested(x):
            why = "the result's shape comes from the indices' values"
            require_concrete(
                op.title, name, x, why, f"Make {name} outside jit and vmap, and close over it."
            )
        elif not role.is_array:
            raise TypeError(
                f"{op.title}: {name} is traced, but JAX must know it in advance. "
                "Pass a Python value, and name it in jit's static_argnames."
            )
    dtype = op.read({"dtype": given["dtype"]})["dtype"] if "dtype" in given else None
    if dtype is not None and dtype.kind in "iufc" and narrow(dtype).itemsize < dtype.itemsize:
        raise ValueError(f"{op.title}: dtype is {dtype}, which JAX would narrow. {WIDEN}")
    if scalars:
        return _with_scalars(op, given, scalars)
    return call_op(op, given) if (trace := running.get()) is None else trace.run(op, given)


def _with_scalars(op: Op, given: Arguments, scalars: Arguments) -> Any:
    """A plan holds its scalars, and only ever copies them. So a run with 1 in place of 0 shows
    where each of them goes.
    """

    def run(chosen: str | None) -> Any:
        own = {name: np.full(x.shape, name == chosen, x.dtype) for name, x in scalars.items()}
        weak = {n: own[n].item() for n, x in scalars.items() if x.weak_type and not x.shape}
        return call(op, given | own | weak)

    def place(name: str, result: Any, zero: Any, one: Any) -> Any:
        if not (is_traced(zero) or is_traced(one)) and np.array_equal(zero, one):
            return result
        x, trace = scalars[name], running.get()
        x = trace.cast(name, x, one.dtype) if trace else checked_cast(op.title, name, x, one.dtype)
        return jnp.where((zero == 0) & (one == 1), x, result)

    result = zeros = run(None)
    for name in scalars:
        result = jax.tree.map(partial(place, name), result, zeros, run(name))
    return result
