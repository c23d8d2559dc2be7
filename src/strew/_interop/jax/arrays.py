"""Moving arrays between NumPy and JAX, whose numbers are 32 bits wide unless it is told more."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._base import dtypes
from ..._base.casting import always_fits, cast_exactly
from ..._base.dtypes import Array, DType
from ..._arguments.arrays import as_array, as_indices, host
from ..._arguments.options import freeze

WIDEN = 'For 64 bits, call jax.config.update("jax_enable_x64", True).'


def is_traced(x: Any) -> bool:
    return isinstance(x, jax.core.Tracer)


def arrays_in(value: Any) -> Iterator[Any]:
    """The JAX arrays that an argument is or lists."""
    if isinstance(value, jax.Array):
        yield value
    # Long lists of Python numbers are common, and `set(map(...))` passes over them quickly.
    elif type(value) in (list, tuple) and not set(map(type, value)) <= {int, float, str}:
        for item in value:
            yield from arrays_in(item)


def any_traced(value: Any) -> bool:
    return any(map(is_traced, arrays_in(value)))


def to_host(value: Any) -> Any:
    """A concrete JAX array as a NumPy array, which on the CPU is a view. All else is kept."""
    return np.asarray(value) if isinstance(value, jax.Array) and not is_traced(value) else value


def narrow(dtype: Any) -> DType:
    """The dtype that JAX uses in place of `dtype`."""
    dtype = jnp.bfloat16 if dtypes.is_bfloat16(np.dtype(dtype)) else dtypes.native(np.dtype(dtype))
    narrowed: DType = jax.dtypes.canonicalize_dtype(dtype)
    return narrowed


def to_jax(op: str, result: Any, device: Any = None, name: str = "result") -> Any:
    """An op's result with JAX arrays for NumPy's, except strings and times, which JAX lacks."""
    if isinstance(result, tuple):
        names = getattr(result, "_fields", [f"[{n}]" for n in range(len(result))])
        parts = [
            to_jax(op, part, device, name + (field if field[0] == "[" else f".{field}"))
            for field, part in zip(names, result, strict=True)
        ]
        return type(result)(*parts) if hasattr(result, "_fields") else tuple(parts)
    if not isinstance(result, np.ndarray) or not _is_number(result.dtype):
        return result
    # JAX may adopt the memory, and a view such as reshape's would let an input change it later.
    shared = op == "reshape"
    result = _narrowed(op, name, result.copy() if shared else result)
    # Within `jit` the result would become a tracer, which the next op could not take as indices.
    with jax.ensure_compile_time_eval():
        return jax.device_put(result, device)


def _is_number(dtype: DType) -> bool:
    return dtypes.kind(dtype) not in ("string", "time")


def _narrowed(op: str, name: str, array: Array) -> Array:
    try:
        return cast_exactly(op, name, array, narrow(array.dtype))
    except ValueError as error:
        raise ValueError(f"{error} {WIDEN}") from None


def operand(op: str, name: str, x: Any) -> Any:
    """A tracer, or else a NumPy array."""
    return jnp.asarray(x) if any_traced(x) else host(as_array(op, name, x))


def index_operand(op: str, name: str, x: Any, mode: str | None = None) -> Any:
    return jnp.asarray(x) if any_traced(x) else host(as_indices(op, name, x, mode))


def cast(op: str, name: str, x: Any, dtype: DType) -> Any:
    """An operand as a JAX array of `dtype`, refusing a cast that only its values could justify."""
    if not _is_number(dtype):
        raise TypeError(f"{op}: {name} has dtype {dtypes.name(dtype)}, which JAX cannot trace.")
    if not is_traced(x):
        return jnp.asarray(_narrowed(op, name, cast_exactly(op, name, x, dtype)))
    kinds = dtypes.kind(x.dtype), dtypes.kind(dtype)
    rounds = kinds[1] == "complex" or (kinds[1] == "float" and kinds[0] != "complex")
    if not rounds and not always_fits(x.dtype, narrow(dtype)):
        raise TypeError(
            f"{op}: {name} has dtype {dtypes.name(x.dtype)}, and a JAX trace cannot check that "
            f"its values fit {dtypes.name(narrow(dtype))}. Convert it first, with astype."
        )
    return x.astype(narrow(dtype))


def frozen(op: str, name: str, value: Any) -> Any:
    """A scalar argument for a planner. A zero of its dtype stands in for one that is traced."""
    if is_traced(value):
        kind = {"i": int, "f": float, "c": complex}.get(value.dtype.kind)
        as_python = kind and value.weak_type and not value.shape
        value = kind(0) if kind and as_python else np.zeros(value.shape, value.dtype)
    return freeze(op, name, value)


def constant(op: str, name: str, given: Any, planned: Array) -> Any:
    """The scalar that a plan holds, or the tracer that it stands in for."""
    return cast(op, name, given if is_traced(given) else planned, planned.dtype)
