"""SegmentSort in `jax.lax`."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from ..._backends.reference.helpers import check_indices
from ..._backends.reference.segment_sort import between
from ..._base.dtypes import FLOAT64
from ..._base.order_plans import ScanPlan, SegmentSortPlan
from .arrays import narrow, require_concrete
from .indexing import cell_ids, require_countable
from .primitives import compiled
from .rows import count, scatter, take
from .trace import Trace


def elements(
    trace: Trace, plan: ScanPlan | SegmentSortPlan, ids: Any, data: Any = None, mask: Any = None
) -> tuple[Any, Any, Any]:
    """For each element of the data: its own cell, its value, and whether it is to be skipped."""
    rule, width = plan.indexing, plan.width
    require_countable(plan.op, max(rule.count, rule.cells) * width)
    rows = cell_ids(plan.op, rule, ids)[:, None]
    cells = jnp.where(rows < rule.cells, rows * width + jnp.arange(width), rule.cells * width)
    values = jnp.zeros(cells.size, bool) if data is None else trace.values(data, plan.source)
    skips = jnp.isnan(values) & plan.skip_nan
    return cells.ravel(), values.ravel(), (skips if mask is None else skips | mask).ravel()


@jax.custom_jvp  # type: ignore[untyped-decorator]
def with_tangent_of(linear: Any, value: Any) -> Any:
    """`value`, with the derivative of `linear`. Adding their difference would lose infinities."""
    return value


with_tangent_of.defjvp(lambda primals, tangents: (with_tangent_of(*primals), tangents[0]))


def segment_sort(trace: Trace, plan: SegmentSortPlan, ids: Any, *data: Any) -> Any:
    rule, kept = plan.indexing, plan.indexing.count
    if plan.goal == "order" and rule.mode == "drop":
        why = "where entries may be dropped, the result's size comes from the ids"
        advice = 'Close over the ids, or pass an array of them with mode="clip".'
        require_concrete(plan.op, rule.name, ids, why, advice)
        kept = int((check_indices(plan.op, ids, rule) >= 0).sum())
    cells, values, skips = elements(trace, plan, ids, *data)
    total = rule.cells * plan.width
    cells = jnp.where(skips, total, cells)
    order, splits, is_new = _sort(cells, values, total=total, descending=plan.descending)
    if plan.goal == "order":
        return order[:kept], splits
    if plan.goal == "top":
        places = splits[:-1, None] + jnp.arange(plan.k)
        return jnp.where(places < splits[1:, None], _at(order, places), -1)
    if plan.goal == "most_frequent":
        return _most_frequent(cells[order], order, is_new, total=total)
    if plan.goal == "nunique":
        found = count(jnp.where(is_new, cells[order], total), total)[:, 0]
    else:
        ordered = values[order].astype(narrow(FLOAT64))
        found = _quantiles(ordered, splits, q=plan.q, is_median=plan.goal == "median")
    default = trace.scalar(plan.default)
    return jnp.where(splits[1:] > splits[:-1], found.astype(default.dtype), default)


def _at(values: Any, places: Any) -> Any:
    """`values[places]`, even of no values."""
    return take(values[:, None], places.ravel()).reshape(places.shape)


@compiled
def _sort(cells: Any, values: Any, *, total: int, descending: bool) -> tuple[Any, Any, Any]:
    """The order, its row splits, and whether each sorted value differs from the one before."""
    values = lax.stop_gradient(values)
    parts = (values.real, values.imag) if jnp.iscomplexobj(values) else (values,)
    keys = [_key(part, jnp.isnan(values), descending) for part in parts]
    positions = jnp.arange(len(cells))
    *ordered, order = lax.sort((cells, *keys, positions), num_keys=1 + len(keys), is_stable=True)
    is_new = positions == 0
    for column in ordered:
        is_new |= column != jnp.roll(column, 1)
    return order, jnp.searchsorted(ordered[0], jnp.arange(total + 1)).astype(order.dtype), is_new


def _key(x: Any, is_nan: Any, descending: bool) -> Any:
    """Integers that sort as the values must. XLA would take subnormal floats for zeros."""
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return ~x if descending else x
    bits = lax.bitcast_convert_type(x, f"int{8 * x.dtype.itemsize}")
    highest = jnp.iinfo(bits.dtype).max
    key = jnp.where(bits < 0, -(bits & highest), bits)
    return jnp.where(is_nan, highest, -key if descending else key)


@compiled
def _most_frequent(cells: Any, order: Any, is_new: Any, *, total: int) -> Any:
    runs = jnp.cumsum(is_new, dtype=order.dtype) - 1
    lengths = take(count(runs, len(runs)), runs)
    longest = lengths == take(scatter("max", cells, lengths, total), cells)
    first = scatter("min", cells, jnp.where(longest, order[:, None], len(order)), total)
    return jnp.where(first < len(order), first, -1)


@compiled
def _quantiles(ordered: Any, splits: Any, *, q: float, is_median: bool) -> Any:
    starts, lasts = splits[:-1], jnp.maximum(splits[1:] - 1, splits[:-1])
    whole, t = _times(lasts - starts, q, ordered.dtype)
    low = starts + whole
    low = jnp.where(jnp.isnan(_at(ordered, lasts)), lasts, jnp.minimum(low, lasts))
    a, b = _at(ordered, low), _at(ordered, jnp.minimum(low + 1, lasts))
    return with_tangent_of(a * (1 - t) + b * t, between(a, b, t, is_median, jnp.where))


def _times(counts: Any, q: float, dtype: Any) -> tuple[Any, Any]:
    """The whole part and the fraction of `counts * q`.

    float32 is too coarse for that product, so it is made of exact ones of 12 bits by 12 bits.
    """
    if dtype == FLOAT64:
        places = counts.astype(dtype) * q
        return places.astype(counts.dtype), places - jnp.floor(places)
    whole, fraction = jnp.zeros_like(counts), jnp.zeros(counts.shape, dtype)
    for shift in range(12, 72, 12):
        piece = math.floor(q * 2**shift) / 2**shift
        q -= piece
        for bits in 0xFFF, 0xFFF000, 0x7F000000:
            product = (counts & bits).astype(dtype) * piece
            whole, fraction = whole + product.astype(counts.dtype), fraction + product % 1
    return whole + fraction.astype(counts.dtype), fraction % 1
