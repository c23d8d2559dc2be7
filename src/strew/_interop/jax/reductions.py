"""Every `reduce` in `jax.lax`, with the gradients that strew promises.

Each takes ids [N] and rows [N, width], and gives [cells, width]. What it leaves in a cell that no
id reaches is arbitrary, but never spoils a gradient.
"""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from .primitives import count, only_kept, scatter, take


def combine(name: str, ids: Any, rows: Any, cells: int) -> Any:
    """One of `scatter_nd`'s reductions, or sqrtn."""
    if name in ("first", "last", "raise"):
        positions = jnp.arange(len(ids))[:, None]
        winners = scatter("min" if name == "first" else "max", ids, positions, cells)[:, 0]
        return take(rows, jnp.where(winners < 0, len(ids), winners))
    if name in ("mean", "sqrtn"):
        divisors = jnp.maximum(count(ids, cells), 1).astype(rows.real.dtype)
        sums = scatter("sum", ids, rows, cells)
        return divide(sums, jnp.sqrt(divisors) if name == "sqrtn" else divisors)
    if name == "sum" or not jnp.issubdtype(rows.dtype, jnp.inexact):
        return scatter(name, ids, rows, cells)
    return _selective(name, cells, ids, rows)


def divide(x: Any, divisors: Any) -> Any:
    """Each part of a complex number is divided on its own, so an infinite one leaves the other."""
    return (
        lax.complex(x.real / divisors, x.imag / divisors) if jnp.iscomplexobj(x) else x / divisors
    )


def _scatter(name: str, cells: int, ids: Any, rows: Any) -> Any:
    return scatter(name, ids, rows, cells)


def _tangent(name: str, cells: int, primals: Any, tangents: Any) -> tuple[Any, Any]:
    """JAX's own rules refuse a product with repeated ids, and let an infinite start tie."""
    (ids, rows), change = primals, tangents[1]
    result = _selective(name, cells, ids, rows)
    if name == "prod":
        return result, jax.jvp(functools.partial(_tree_product, ids, cells), (rows,), (change,))[1]
    tied = _reaches(result, ids, rows)
    ties = scatter("sum", ids, tied.astype(rows.dtype), cells)
    return result, scatter("sum", ids, jnp.where(tied, change, 0), cells) / jnp.maximum(ties, 1)


_selective = jax.custom_jvp(_scatter, nondiff_argnums=(0, 1))
_selective.defjvp(_tangent)


def _tree_product(ids: Any, cells: int, rows: Any) -> Any:
    """Products by multiplication alone, so that derivatives of every order are right at zeros."""
    order = jnp.argsort(ids)
    ids, rows = ids[order], only_kept(ids, rows, cells, 1)[order]

    def join(left: Any, right: Any) -> Any:
        return right[0], jnp.where(left[0] == right[0], left[1], 1) * right[1]

    return combine("last", ids, lax.associative_scan(join, (ids[:, None], rows))[1], cells)


def _reaches(best: Any, ids: Any, rows: Any) -> Any:
    """Which values are their cell's minimum or maximum. Any NaN is."""
    return (rows == take(best, ids)) | jnp.isnan(rows)


def position(name: str, ids: Any, rows: Any, cells: int) -> Any:
    """The first row that holds each cell's "min" or "max"."""
    rows = lax.stop_gradient(rows)
    tied = _reaches(scatter(name, ids, rows, cells), ids, rows)
    return scatter("min", ids, jnp.where(tied, jnp.arange(len(ids))[:, None], len(ids)), cells)


def variance(ids: Any, rows: Any, cells: int, ddof: float) -> Any:
    rows, counts = only_kept(ids, rows, cells), count(ids, cells).astype(rows.real.dtype)
    # In float32 a large mean is itself too coarse, so measure from a member of the segment.
    rows = rows - take(combine("first", ids, lax.stop_gradient(rows), cells), ids)
    deviations = rows - take(combine("mean", ids, rows, cells), ids)
    squares = scatter("sum", ids, (deviations * deviations.conj()).real, cells)
    return squares / jnp.where(counts > 0, jnp.maximum(counts - ddof, 0), 1)


def root(x: Any) -> Any:
    """The square root, with a gradient of 0 and not NaN at 0."""
    return jnp.where(x == 0, 0, jnp.sqrt(jnp.where(x == 0, 1, x)))


def logsumexp(ids: Any, rows: Any, cells: int) -> Any:
    top = scatter("max", ids, lax.stop_gradient(rows), cells)
    finite = jnp.isfinite(top)
    shifted = jnp.where(take(finite, ids), rows - take(top, ids), 0)
    totals = jnp.where(finite, scatter("sum", ids, jnp.exp(shifted), cells), 1)
    return top + jnp.log(totals)


def softmax(ids: Any, rows: Any, cells: int, log: bool) -> Any:
    """Of the shape of `rows`, with NaN for dropped ones."""
    rows = only_kept(ids, rows, cells)
    top = scatter("max", ids, lax.stop_gradient(rows), cells)
    shifted = rows - take(jnp.where(top == -jnp.inf, 0, top), ids)
    weights = jnp.exp(shifted)
    totals = take(scatter("sum", ids, weights, cells), ids)
    totals = jnp.where(totals == 0, 1, totals)
    return only_kept(ids, shifted - jnp.log(totals) if log else weights / totals, cells, jnp.nan)
