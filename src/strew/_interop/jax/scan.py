"""SegmentScan in `jax.lax`. It combines in a tree, so sums and products may round differently."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from ..._base import dtypes
from ..._base.order_plans import ScanPlan
from ..._base.reductions import identity, unknown
from .primitives import compiled
from .sort import elements, with_tangent_of
from .trace import Trace

_COMBINE = {"sum": jnp.add, "prod": jnp.multiply, "min": jnp.minimum, "max": jnp.maximum}


def segment_scan(trace: Trace, plan: ScanPlan, ids: Any, *data: Any) -> Any:
    cells, values, skips = elements(trace, plan, ids, *data)
    dropped = trace.scalar(plan.dropped)
    nothing = dropped if plan.nothing is plan.dropped else jnp.asarray(plan.nothing, dropped.dtype)
    if not len(cells):
        return jnp.full(0, nothing)
    kept = cells < plan.indexing.cells * plan.width
    values = values.astype(dropped.dtype) if plan.name in ("sum", "prod") else values
    values = values.astype(jnp.float32) if dtypes.is_half(plan.source) else values
    options = {field: plan[field] for field in ("name", "exclusive", "reverse", "decay")}
    return jnp.where(kept, _scan(cells, values, kept & ~skips, nothing, **options), dropped)


@compiled
def _scan(
    cells: Any,
    values: Any,
    counts: Any,
    nothing: Any,
    *,
    name: str,
    exclusive: bool,
    reverse: bool,
    decay: float,
) -> Any:
    order = jnp.argsort(cells, stable=True)[:: -1 if reverse else 1]
    cells, values, counts = cells[order], values[order], counts[order]
    positions = jnp.arange(len(order))
    starts = (cells != jnp.roll(cells, 1)) | (positions == 0)
    seen = _running("sum", starts, counts.astype(order.dtype))
    if name == "count":
        result = seen
    elif name == "last":
        result = values[lax.cummax(jnp.where(counts, positions, 0))]
    elif decay != 1:
        result = _fading(starts, jnp.where(counts, values, 0), decay)
    elif name in _COMBINE:
        values = jnp.where(counts, values, identity(name, values.dtype))
        picks = name in ("min", "max") and jnp.issubdtype(values.dtype, jnp.floating)
        if name == "prod" and jnp.issubdtype(values.dtype, jnp.inexact):
            result = _product(starts, values)
        else:
            result = (
                _extreme(name, starts, values, counts) if picks else _running(name, starts, values)
            )
    else:
        raise unknown(name, "JAX")
    result = jnp.where(seen > 0, result.astype(nothing.dtype), nothing)
    if exclusive:
        result = jnp.where(starts, nothing, jnp.roll(result if decay == 1 else result * decay, 1))
    return jnp.zeros_like(result).at[order].set(result, unique_indices=True)


def _running(name: str, starts: Any, values: Any) -> Any:
    """The inclusive scan, which begins anew wherever `starts` is true."""

    def join(left: Any, right: Any) -> Any:
        before = jnp.where(right[0], identity(name, values.dtype), left[1])
        return left[0] | right[0], jnp.where(right[0], right[1], _COMBINE[name](before, right[1]))

    return lax.associative_scan(join, (starts, values))[1]


def _fading(starts: Any, values: Any, decay: float) -> Any:
    def join(left: Any, right: Any) -> Any:
        return left[0] * right[0], jnp.where(right[0] == 0, 0, left[1]) * right[0] + right[1]

    return lax.associative_scan(join, (jnp.where(starts, 0, decay).astype(values.dtype), values))[1]


def _product(starts: Any, values: Any) -> Any:
    """Of floats. The tree's parts could overflow where no running product does, so each is kept as
    a number near 1 and a power of two.
    """
    limit = jnp.finfo(values.dtype).maxexp - 2

    def scaled(x: Any, exponents: Any) -> Any:
        exponents = jnp.clip(exponents, -2 * limit, 2 * limit)
        one, half = jnp.ones((), x.real.dtype), exponents // 2
        return x * jnp.ldexp(one, half) * jnp.ldexp(one, exponents - half)

    def normal(x: Any, exponents: Any) -> tuple[Any, Any]:
        fixed = lax.stop_gradient(x)
        own = jnp.frexp(jnp.maximum(abs(fixed.real), abs(fixed.imag)))[1]
        return scaled(x, -own), jnp.clip(exponents + own, -(2**29), 2**29)

    def join(left: Any, right: Any) -> Any:
        before = jnp.where(right[0], 1, left[1]), jnp.where(right[0], 0, left[2])
        return left[0] | right[0], *normal(before[0] * right[1], before[1] + right[2])

    return scaled(*lax.associative_scan(join, (starts, *normal(values, 0)))[1:])


def _extreme(name: str, starts: Any, values: Any, counts: Any) -> Any:
    """Each result's gradient is shared among the values so far that tie for it. Any NaN does."""
    best = _running(name, starts, lax.stop_gradient(values))
    before = jnp.roll(best, 1)
    starts |= (best != before) & ~jnp.isnan(before)
    tied = counts & ((values == best) | jnp.isnan(values))
    ties = jnp.maximum(_running("sum", starts, tied.astype(int)), 1).astype(values.dtype)
    return with_tangent_of(_running("sum", starts, jnp.where(tied, values, 0)) / ties, best)
