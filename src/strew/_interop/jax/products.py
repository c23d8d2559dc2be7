"""The derivative of a product: for each factor, the product of the others in its cell.

It is made by multiplication alone, so derivatives of every order are right at zeros. Partial
products are held as a mantissa and a power of two, so they neither underflow nor overflow.
"""

from typing import Any

import jax.numpy as jnp
from jax import lax

from .primitives import only_kept


def product_of_others(ids: Any, rows: Any, cells: int) -> Any:
    if not rows.size:
        return rows
    order = jnp.argsort(ids)
    ids, rows = ids[order], only_kept(ids, rows, cells, 1)[order]
    before, after = _product_before(ids, rows), _product_before(ids[::-1], rows[::-1])
    others = _scale(before[0] * after[0][::-1], before[1] + after[1][::-1])
    return jnp.zeros_like(others).at[order].set(others, unique_indices=True)


def _product_before(ids: Any, rows: Any) -> tuple[Any, Any]:
    """The mantissa and exponent of the product of the earlier rows with the same id."""
    follows = jnp.concatenate([jnp.zeros(1, bool), ids[1:] == ids[:-1]])[:, None]
    earlier = jnp.where(follows, jnp.roll(rows, 1, axis=0), 1)

    def join(left: Any, right: Any) -> Any:
        same = left[0] == right[0]
        mantissas, exponents = _split(jnp.where(same, left[1], 1) * right[1])
        return right[0], mantissas, exponents + jnp.where(same, left[2], 0) + right[2]

    _, mantissas, exponents = lax.associative_scan(join, (ids[:, None], *_split(earlier)))
    return mantissas, exponents


def _split(x: Any) -> tuple[Any, Any]:
    """Mantissas and exponents. Zeros, infinities and NaNs are their own mantissas."""
    fixed = lax.stop_gradient(x)
    sizes = jnp.maximum(abs(fixed.real), abs(fixed.imag)) if jnp.iscomplexobj(x) else abs(fixed)
    info = jnp.finfo(sizes.dtype)
    stored = lax.bitcast_convert_type(sizes, f"int{info.bits}") >> info.nmant
    exponents = jnp.clip(stored - (info.maxexp - 1), info.minexp, -info.minexp)
    exponents = jnp.where((sizes > 0) & (sizes < jnp.inf), exponents, 0)
    return x * _power_of_two(-exponents, info), exponents


def _scale(x: Any, exponents: Any) -> Any:
    """`x * 2**exponents`, in two steps, since the power alone may be beyond the dtype."""
    info = jnp.finfo(x.real.dtype)
    exponents = jnp.clip(exponents, 2 * info.minexp, -2 * info.minexp)
    half = exponents // 2
    return x * _power_of_two(half, info) * _power_of_two(exponents - half, info)


def _power_of_two(exponents: Any, info: Any) -> Any:
    """Made from its bits, since XLA's `exp2` is not exact."""
    return lax.bitcast_convert_type((exponents + (info.maxexp - 1)) << info.nmant, info.dtype)
