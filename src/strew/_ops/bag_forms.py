"""The forms of `sparse_segment_reduce` that are made of simpler calls."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from .._arguments import libraries
from .._arguments.arrays import as_array, host
from .._base.arithmetic import Arithmetic
from .._base.dtypes import DType, Shape
from .._base.plans import EmbeddingBagPlan
from .._declare import OPS, Arguments
from .._engine.runner import Runner
from .definitions import arithmetic_for

_OP = "sparse_segment_reduce"


def shape_of(x: Any) -> Shape:
    return tuple(x.shape if hasattr(x, "shape") else as_array(_OP, "weights", x).shape)


def count_heads(weights: Shape, entries: int, data: Shape) -> int | None:
    """How many equal parts of a row have a weight each. None for weights of another kind."""
    rows = (entries, *data[1:])
    if len(weights) <= 2 and weights and weights == rows[: len(weights)]:
        return prod(weights[1:])
    for rank in range(1, len(rows) + 1):
        if weights == (*rows[:rank], *[1] * (len(rows) - rank)):
            return prod(rows[1:rank])
    return None


def by_broadcasting(
    function: Callable[..., Any], given: Arguments, weights: Shape, rows: Shape
) -> Any:
    """A call for each head of those that share their weights, which saves repeating them."""
    shape = (*[1] * (len(rows) - len(weights)), *weights)
    if len(shape) > len(rows) or True in [
        a not in (1, b) for a, b in zip(shape, rows, strict=False)
    ]:
        per_head = f", {rows[:2]}" if len(rows) > 1 else ""
        raise ValueError(
            f"{_OP}: weights has shape {weights}, but must have {rows[:1]}{per_head} or one that "
            f"broadcasts to {rows}."
        )
    data, factors = (
        given[name]
        if libraries.framework_of(given[name])
        else host(as_array(_OP, name, given[name]))
        for name in ("data", "weights")
    )
    broadcast = arithmetic_for(factors).xp.broadcast_to
    factors = broadcast(factors.reshape(shape), (rows[0], *shape[1:]))
    if count_heads(tuple(factors.shape), rows[0], rows) is not None or 0 in rows:
        return function(**given | {"weights": broadcast(factors, rows) if 0 in rows else factors})
    axis = next(n for n in range(1, len(rows)) if shape[n] != rows[n])
    before: tuple[Any, ...] = (slice(None),) * axis
    rest = given | {"out": None, "weights": factors[(*before, 0)]}
    parts = [function(**rest | {"data": data[(*before, n)]}) for n in range(rows[axis])]
    result = arithmetic_for(parts[0]).xp.stack([host(part) for part in parts], axis)
    if (out := given.get("out")) is None:
        return result
    if tuple(out.shape) != tuple(result.shape):
        raise ValueError(
            f"{_OP}: out has shape {tuple(out.shape)}, but the result has {tuple(result.shape)}."
        )
    return OPS["gather"].function(result, np.arange(len(result)), out=out)


def spread_of_bags(
    call: Runner,
    plan: EmbeddingBagPlan,
    dtype: DType | None,
    ids: Any,
    data: Any,
    indices: Any,
    weights: Any,
) -> Any:
    """A variance or its root, from a few columns of the gathered rows at a time."""
    inputs = {"ids": ids, "data": data, "indices": indices, "weights": weights}
    try:
        return call.compose(
            plan, partial(_variances, plan, dtype), **inputs, default=plan.reduction.default
        )
    except IndexError:  # The op's own kernel words it.
        call.helper("CheckIndices", indices, indexing=plan.source)
        call.helper("CheckIndices", ids, indexing=plan.indexing)
        raise


def _variances(
    plan: EmbeddingBagPlan,
    dtype: DType | None,
    backend: str | None,
    *,
    ids: Any,
    data: Any,
    indices: Any,
    weights: Any,
    default: Any,
) -> Any:
    gather = partial(OPS["gather"].function, backend=backend)
    arithmetic = arithmetic_for(data, ids, indices, weights)
    xp = arithmetic.xp
    rows, entries, cells, width = (
        plan.source.cells,
        plan.indexing.count,
        plan.indexing.cells,
        plan.width,
    )
    mode = plan.indexing.mode
    if plan.source.mode == "drop":
        ids = gather(np.arange(cells), ids, mode=mode, default_value=-1)
        is_kept = gather(np.ones(rows, bool), indices, mode="drop", default_value=False)
        ids, mode = xp.where(is_kept, ids, -1), "drop"
    options = {
        "reduce": plan.reduction.name,
        "mode": mode,
        "default_value": default,
        "dtype": dtype,
    }
    heads = 1 if weights is None else prod(weights.shape[1:]) or 1
    table = arithmetic.beside(data, ids).reshape(rows, width)
    by_head = None
    if weights is not None and width:
        by_head = arithmetic.beside(weights, ids).reshape(entries, heads)

    def of_slab(columns: Any) -> Any:
        slab, own = gather(table[:, columns], indices, mode=plan.source.mode), None
        if by_head is not None:
            own = weights_of(arithmetic, by_head, width, columns)
            own = own[:, 0] if heads == 1 else own
        reduce = OPS["segment_reduce"].function
        return reduce(slab, ids, cells, weights=own, **options, backend=backend)

    step = arithmetic.slab_width(entries, width, cells * width)
    return arithmetic.by_columns(of_slab, width, step).reshape(plan.shape)


def weights_of(arithmetic: Arithmetic, by_head: Any, width: int, columns: Any) -> Any:
    """From weights [entries, heads], those that broadcast to these columns of the rows."""
    if (heads := by_head.shape[1]) <= 1:
        return by_head
    return by_head[:, arithmetic.arange(width, by_head)[columns] // (width // heads or 1)]
