"""Moving rows, [N, width], to and from a table, [cells, width], in `jax.lax`.

An id that is past the table's end moves nothing, and its row gets no gradient.
"""

import inspect
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

from ..._base.reductions import identity

F = TypeVar("F")
_SCATTERS = {
    "sum": lax.scatter_add,
    "prod": lax.scatter_mul,
    "min": lax.scatter_min,
    "max": lax.scatter_max,
}


def compiled(function: F) -> F:
    """`jax.jit` with static keywords, so that an eager `grad` compiles once and not per step."""
    jitted: F = jax.jit(function, static_argnames=inspect.getfullargspec(function).kwonlyargs)
    return jitted


def take(table: Any, ids: Any) -> Any:
    """The table's rows at `ids`, and zeros for dropped ids."""
    if not table.size:
        return jnp.zeros((len(ids), table.shape[1]), table.dtype)
    axes = lax.GatherDimensionNumbers((1,), (0,), (0,))
    zero = table.dtype.type(0).item()
    return lax.gather(table, ids[:, None], axes, (1, table.shape[1]), mode="fill", fill_value=zero)


def scatter_onto(name: str, table: Any, ids: Any, rows: Any) -> Any:
    if not table.size:
        return table
    if table.dtype == bool:
        name = {"sum": "max", "prod": "min"}.get(name, name)
    axes = lax.ScatterDimensionNumbers((1,), (0,), (0,))
    return _SCATTERS[name](table, ids[:, None], rows, axes, mode="drop")


def scatter(name: str, ids: Any, rows: Any, cells: int) -> Any:
    """Each cell's sum, prod, min or max."""
    start = jnp.full((cells, rows.shape[1]), identity(name, rows.dtype))
    return scatter_onto(name, start, ids, rows)


def count(ids: Any, cells: int) -> Any:
    """How many ids reach each cell, as [cells, 1]."""
    return scatter("sum", ids, jnp.ones((len(ids), 1), ids.dtype), cells)


def only_kept(ids: Any, rows: Any, cells: int, otherwise: Any = 0) -> Any:
    """Blank the dropped rows, since a NaN there would survive its gradient's factor of zero."""
    return jnp.where((ids < cells)[:, None], rows, jnp.asarray(otherwise, rows.dtype))
