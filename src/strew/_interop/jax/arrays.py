"""Moving arrays between NumPy and JAX, whose numbers are 32 bits wide unless it is told more."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._base import dtypes
from ..._base.arithmetic import Arithmetic
from ..._base.casting import cast_exactly
from ..._base.dtypes import Array, DType, Shape
from ..._ops.segments import Segments

WIDEN = 'For 64 bits, call jax.config.update("jax_enable_x64", True).'


# The `Trace` of the op whose body is running, which takes in any ops that it calls.
running: ContextVar[Any] = ContextVar("running", default=None)


def is_traced(x: Any) -> bool:
    return isinstance(x, jax.core.Tracer)


def arrays_in(value: Any) -> Iterator[Any]:
    """The JAX arrays that an argument is or lists."""
    if isinstance(value, jax.Array):
        yield value
    elif isinstance(value, Segments):
        yield from arrays_in(value._ids)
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
        fields = getattr(result, "_fields", range(len(result)))
        names = [f"{name}.{f}" if type(f) is str else f"{name}[{f}]" for f in fields]
        parts = [to_jax(op, x, device, name) for x, name in zip(result, names, strict=True)]
        return getattr(result, "_make", tuple)(parts)
    if not isinstance(result, np.ndarray) or not _is_number(result.dtype):
        return result
    # Within `jit` the result would become a tracer, which the next op could not take as indices.
    with jax.ensure_compile_time_eval():
        return jax.device_put(narrowed(op, name, result, narrow(result.dtype)), device)


def _is_number(dtype: DType) -> bool:
    return dtypes.kind(dtype) not in ("string", "time")


def at_most_32_bits(dtype: DType) -> DType:
    """`narrow`, for a user who has no 64-bit numbers."""
    with jax.enable_x64(False):
        return narrow(dtype)


def narrowed(op: str, name: str, array: Array, dtype: DType) -> Array:
    try:
        return cast_exactly(op, name, array, dtype)
    except ValueError as error:
        raise ValueError(f"{error} {WIDEN}") from None


def require_concrete(op: str, name: str, x: Any, why: str, advice: str) -> None:
    if any_traced(x):
        raise ValueError(f"{op}: {why}, which is not possible while JAX traces {name}. {advice}")


def require_numbers(op: str, name: str, dtype: DType) -> None:
    if not _is_number(dtype):
        raise TypeError(f"{op}: {name} has dtype {dtypes.name(dtype)}, which JAX cannot trace.")


class _Jax(Arithmetic):
    xp = jnp
    least_slab = 1 << 22  # A loop takes time to compile.

    def astype(self, x: Any, dtype: DType) -> Any:
        return jnp.asarray(x).astype(narrow(dtype))

    def constant(self, x: Any) -> Any:
        return jax.lax.stop_gradient(x)

    def beside(self, x: Any, like: Any) -> Any:
        return jnp.asarray(x)

    def arange(self, count: int, like: Any) -> Any:
        return jnp.arange(count)

    def by_columns(self, compute: Callable[[Any], Any], width: int, step: int) -> Any:
        """A loop whose derivative works each slab out again, and so keeps none of them."""
        if step == width:
            return compute(slice(None))
        if not is_traced(jnp.arange(1)):  # Outside `jit`, the loop would be compiled for each call.
            return super().by_columns(lambda n: jax.checkpoint(lambda: compute(n))(), width, step)
        compute, whole = jax.checkpoint(compute), width - width % step
        slabs = jax.lax.map(compute, jnp.arange(whole).reshape(-1, step))
        parts = [slabs.swapaxes(0, 1).reshape(slabs.shape[1], whole)]
        parts += [compute(jnp.arange(whole, width))] if whole < width else []
        return jnp.concatenate(parts, 1)

    def is_concrete(self, x: Any) -> bool:
        return not is_traced(x)

    def refuse_any(self, marks: Any, op: str, name: str, shape: Shape, fact: str) -> bool:
        if not is_traced(marks):
            return super().refuse_any(marks, op, name, shape, fact)
        return bool(running.get().refuse_any(marks.reshape(shape), name, fact))


ARITHMETIC = _Jax()
