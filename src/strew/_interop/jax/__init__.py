"""JAX arrays in and out.

Concrete arrays run on strew's own kernels. If any argument is being traced, the op's planner still
settles the meaning, and the plan is then carried out in `jax.lax`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax

from ..._engine.tensor import Tensor
from ..._ops.frameworks import all_arguments, title
from . import gathers, scatters, segments, sparse
from .arrays import any_traced, arrays_in, to_host, to_jax

# Each takes the op's name, and then its arguments by name, apart from `out` and `backend`.
_LOWERINGS: dict[str, Callable[..., Any]] = {
    lowering.__name__: lowering
    for lowering in (
        scatters.scatter_nd,
        scatters.sparse_to_dense,
        scatters.scatter_update,
        scatters.scatter_along_axis,
        scatters.bincount,
        gathers.gather,
        gathers.gather_nd,
        gathers.one_hot,
        gathers.multi_hot,
        gathers.reshape,
        segments.segment_reduce,
        segments.segment_softmax,
        segments.sparse_segment_reduce,
        sparse.sparse_coalesce,
        sparse.sparse_fill_empty_rows,
        sparse.ragged_to_dense,
        sparse.ragged_gather,
    )
}
_MAY_BE_TRACED = frozenset(
    {"x", "data", "values", "updates", "weights", "default_value", "on_value", "off_value"}
    | {"indices", "segment_ids", "row_splits"}
)


def call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    op, given, out = title(function), (*args, *kwargs.values()), kwargs.get("out")
    if isinstance(out, jax.Array):
        raise TypeError(f"{op}: out is a JAX array, which cannot be changed. Use the result.")
    if any(map(any_traced, given)):
        return _lower(function, args, kwargs)
    result = function(*map(to_host, args), **{name: to_host(x) for name, x in kwargs.items()})
    if out is not None or any(isinstance(x, Tensor) for x in given):
        return result
    # As in JAX's own functions, the result follows an input that was placed on one device.
    placed = [x.devices() for value in given for x in arrays_in(value) if x.committed]
    return to_jax(op, result, next((device for (device, *more) in placed if not more), None))


def _lower(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    op = title(function)
    if op not in _LOWERINGS:
        raise TypeError(
            f"{op}: this op needs its inputs' values, which a JAX trace does not have. "
            "Call it outside jit, grad and vmap, and pass its result in."
        )
    arguments = all_arguments(function, args, kwargs)
    del arguments["backend"]
    if arguments.pop("out", None) is not None:
        raise ValueError(f"{op}: a JAX trace cannot write to out. Use the result.")
    for name, value in arguments.items():
        if name not in _MAY_BE_TRACED and any_traced(value):
            raise TypeError(
                f"{op}: {name} is traced, but JAX must know it in advance. "
                "Pass a Python value, and name it in jit's static_argnames."
            )
    # A user's stricter settings are meant for the user's own arithmetic.
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        return _LOWERINGS[op](op, **{name: to_host(x) for name, x in arguments.items()})
