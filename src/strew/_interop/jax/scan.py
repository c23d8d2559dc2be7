"""SegmentScan in `jax.lax`. It combines in a tree, so sums and products may round differently."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from ..._base import dtypes
from ..._base.order_plans import ScanPlan
from ..._base.reductions import identity, unknown
from .arrays import narrow
from .primitives import compiled
from .sort import elements, with_tangent_of
from .trace import Trace

_COMBINE = {"sum": jnp.add, "prod": jnp.multiply, "min": jnp.minimum, "max": jnp.maximum}


def segment_scan(trace: Trace, plan: ScanPlan, ids: Any, *data: Any) -> Any:
    cells, values, skips = elements(trace, plan, ids, *data)
    nothing = jnp.asarray(plan.nothing.astype(narrow(plan.dtype)))
    if not len(cells):
        return jnp.full(0, nothing)
    counts = (cells < plan.indexing.cells * plan.width) & ~skips
    values = values.astype(jnp.float32) if dtypes.is_half(plan.source) else values
    options = {field: plan[field] for field in ("name", "exclusive", "reverse")}
    return _scan(cells, values, counts, nothing, **options)


@compiled
def _scan(
    cells: Any, values: Any, counts: Any, nothing: Any, *, name: str, exclusive: bool, reverse: bool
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
    elif name in _COMBINE:
        values = jnp.where(counts, values, identity(name, values.dtype))
        picks = name in ("min", "max") and jnp.issubdtype(values.dtype, jnp.floating)
        result = _extreme(name, starts, values, counts) if picks else _running(name, starts, values)
    else:
        raise unknown(name, "JAX")
    result = jnp.where(seen > 0, result.astype(nothing.dtype), nothing)
    if exclusive:
        result = jnp.where(starts, nothing, jnp.roll(result, 1))
    return jnp.zeros_like(result).at[order].set(result, unique_indices=True)


def _running(name: str, starts: Any, values: Any) -> Any:
    """The inclusive scan, which begins anew wherever `starts` is true."""

    def join(left: Any, right: Any) -> Any:
        before = jnp.where(right[0], identity(name, values.dtype), left[1])
        return left[0] | right[0], jnp.where(right[0], right[1], _COMBINE[name](before, right[1]))

    return lax.associative_scan(join, (starts, values))[1]


def _extreme(name: str, starts: Any, values: Any, counts: Any) -> Any:
    """Each result's gradient is shared among the values so far that tie for it. Any NaN does."""
    best = _running(name, starts, lax.stop_gradient(values))
    before = jnp.roll(best, 1)
    starts |= (best != before) & ~jnp.isnan(before)
    tied = counts & ((values == best) | jnp.isnan(values))
    ties = jnp.maximum(_running("sum", starts, tied.astype(int)), 1).astype(values.dtype)
    return with_tangent_of(_running("sum", starts, jnp.where(tied, values, 0)) / ties, best)
