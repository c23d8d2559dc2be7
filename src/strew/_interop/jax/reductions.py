"""Every `reduce` in `jax.lax`, with the gradients that strew promises.

Each takes ids [N] and rows [N, width], and gives [cells, width]. What it leaves in a cell that no
id reaches is arbitrary, but never spoils a gradient.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from ..._base.reductions import unknown
from .primitives import only_kept
from .products import product_of_others
from .rows import count, scatter, take, ties, total, where_best


def combine(name: str, ids: Any, rows: Any, cells: int) -> Any:
    """A position counts rows."""
    positions = jnp.arange(len(ids))[:, None]
    match name:
        case "prod" | "min" | "max" if jnp.issubdtype(rows.dtype, jnp.inexact):
            return _selective(name, ids, rows, cells)
        case "sum":
            return total(ids, rows, cells)
        case "prod" | "min" | "max":
            return scatter(name, ids, rows, cells)
        case "first" | "last" | "raise":
            winners = scatter("min" if name == "first" else "max", ids, positions, cells)[:, 0]
            return take(rows, jnp.where(winners < 0, len(ids), winners))
        case "mean" | "sqrtn":
            sums = total(ids, rows, cells)
            divisors = jnp.maximum(count(ids, cells), 1).astype(sums.real.dtype)
            return divide(sums, jnp.sqrt(divisors) if name == "sqrtn" else divisors)
        case "count":
            return count(ids, cells)
        case "argmin" | "argmax":
            rows = lax.stop_gradient(rows)
            tied = _reaches(scatter(name[3:], ids, rows, cells), ids, rows)
            return scatter("min", ids, jnp.where(tied, positions, len(ids)), cells)
        case "logsumexp":
            return logsumexp(ids, rows, cells)
    raise unknown(name, "JAX")


@jax.custom_jvp  # type: ignore[untyped-decorator]
def divide(x: Any, divisors: Any) -> Any:
    """Each part of a complex number is divided on its own, so an infinite one leaves the other."""
    return (
        lax.complex(x.real / divisors, x.imag / divisors) if jnp.iscomplexobj(x) else x / divisors
    )


@divide.defjvp  # type: ignore[untyped-decorator]
def _divide_tangent(primals: Any, tangents: Any) -> tuple[Any, Any]:
    """JAX's own rule squares the divisor, which a tiny or huge sum of weights does not survive."""
    quotient = divide(*primals)
    return quotient, (tangents[0] - quotient * tangents[1]) / primals[1]


def _tangent(name: str, cells: int, primals: Any, tangents: Any) -> tuple[Any, Any]:
    """JAX's own rules refuse a product with repeated ids, and let an infinite start tie."""
    (ids, rows), change = primals, tangents[1]
    result = _selective(name, ids, rows, cells)
    if name == "prod":
        return result, total(ids, product_of_others(ids, rows, cells) * change, cells)
    shares = jnp.maximum(ties(name, ids, rows, result), 1).astype(rows.dtype)
    return result, where_best(ids, rows, result, change, True) / shares


_selective = jax.custom_jvp(scatter, nondiff_argnums=(0, 3))
_selective.defjvp(_tangent)


def _reaches(best: Any, ids: Any, rows: Any) -> Any:
    """Which values are their cell's minimum or maximum. Any NaN is."""
    return (rows == take(best, ids)) | jnp.isnan(rows)


def root(x: Any) -> Any:
    """The square root, with a gradient of 0 and not NaN at 0."""
    return jnp.where(x == 0, 0, jnp.sqrt(jnp.where(x == 0, 1, x)))


@functools.partial(jax.custom_jvp, nondiff_argnums=(2,))
def logsumexp(ids: Any, rows: Any, cells: int) -> Any:
    top = scatter("max", ids, rows, cells)
    finite = jnp.isfinite(top)
    shifted = jnp.where(take(finite, ids), rows - take(top, ids), 0)
    totals = jnp.where(finite, total(ids, jnp.exp(shifted), cells), 1)
    return top + jnp.log(totals.astype(rows.dtype))


@logsumexp.defjvp  # type: ignore[untyped-decorator]
def _logsumexp_tangent(cells: int, primals: Any, tangents: Any) -> tuple[Any, Any]:
    """The derivative is the softmax, which is NaN throughout a segment that holds NaN or +inf."""
    (ids, rows), change = primals, tangents[1]
    shares = softmax(ids, rows, cells, False)
    return logsumexp(ids, rows, cells), total(ids, shares * change, cells).astype(rows.dtype)


@functools.partial(jax.custom_jvp, nondiff_argnums=(2, 3))
def softmax(ids: Any, rows: Any, cells: int, log: bool) -> Any:
    """Of the shape of `rows`. A dropped row gives 0, or -inf with `log`."""
    rows = only_kept(ids, rows, cells, -jnp.inf)
    top = scatter("max", ids, rows, cells)
    shifted = rows - take(jnp.where(top == -jnp.inf, 0, top), ids)
    weights = jnp.exp(shifted)
    totals = take(total(ids, weights, cells).astype(rows.dtype), ids)
    totals = jnp.where(totals == 0, 1, totals)
    return shifted - jnp.log(totals) if log else weights / totals


@softmax.defjvp  # type: ignore[untyped-decorator]
def _softmax_tangent(cells: int, log: bool, primals: Any, tangents: Any) -> tuple[Any, Any]:
    (ids, rows), change = primals, only_kept(primals[0], tangents[1], cells)
    result = softmax(ids, rows, cells, log)
    shares = jnp.exp(result) if log else result
    change -= take(total(ids, shares * change, cells).astype(rows.dtype), ids)
    return result, only_kept(ids, change if log else shares * change, cells)
