"""The steps that the lowerings move floats by. On the CPU they are strew's kernels.

So a derivative, which JAX finds from a lowering, runs on them too. Tables and rows are 2-D, and an
id that is past a table's end moves nothing.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._base.reductions import identity
from ..._declare import find_op
from ..._engine import registry
from ..._engine.scope import Scope, entered
from ..._ops import gradient_steps  # noqa: F401 (It declares two of the ops.)
from . import primitives, totals
from .native import NativeTrace
from .steps import Arrays, Step


def _step(
    op: str,
    arrays: dict[str, Any],
    options: dict[str, Any],
    shape: tuple[int, ...],
    dtype: Any,
    portable: Callable[..., Any],
    transposes: Mapping[str, Callable[..., Any]] | None = None,
) -> Any:
    """The last result of `op`. It is linear in each array that has a transpose.

    `portable` takes the arrays in order, and so does a transpose, with the cotangent for its own.
    """
    names, record = list(arrays), find_op(op)
    given = options | ({"mode": "drop"} if "mode" in record.roles else {})

    def eager(*own: Any) -> Arrays:
        with entered(Scope(registry.best_on_host().name, False, ())):
            return [
                jax.tree.leaves(record.function(**dict(zip(names, own, strict=True)), **given))[-1]
            ]

    def native(*own: Any) -> Any:
        result = NativeTrace(op, {}, False).run(record, dict(zip(names, own, strict=True)) | given)
        return jax.tree.leaves(result)[-1:]

    def tangent(own: Arrays, tangents: Arrays, _: Arrays) -> Arrays:
        terms = [
            step(*own[:n], t, *own[n + 1 :])[0] for n, t in enumerate(tangents) if t is not None
        ]
        return [sum(terms[1:], terms[0])]

    def transpose(own: Arrays, cotangent: Any) -> Any:
        n = [x is None for x in own].index(True)
        return (transposes or {})[names[n]](*own[:n], cotangent, *own[n + 1 :]).reshape(shapes[n])

    shapes, rules = [x.shape for x in arrays.values()], (tangent, transpose) if transposes else ()
    step: Step = Step(
        op,
        [jax.ShapeDtypeStruct(shape, dtype)],
        eager,
        native,
        lambda *own: [portable(*own)],
        *rules,
    )
    return step(*map(jnp.asarray, arrays.values()))[0]


def _is_float(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def take(table: Any, ids: Any) -> Any:
    """The table's rows at `ids`, and zeros for dropped ids."""
    if not _is_float(table):
        return primitives.take(table, ids)
    cells, width = table.shape
    transposes = {"x": lambda rows, ids: total(ids, rows, cells)}
    arrays = {"x": table, "indices": ids}
    return _step("gather", arrays, {}, (len(ids), width), table.dtype, primitives.take, transposes)


def take_or(table: Any, ids: Any, default: Any) -> Any:
    return primitives.only_kept(ids, take(table, ids), len(table), default)


def total(ids: Any, rows: Any, cells: int) -> Any:
    arrays, options = (
        {"segment_ids": ids, "data": rows},
        {"num_segments": cells, "dtype": rows.dtype},
    )
    transposes = {"data": lambda ids, table: take(table, ids)}
    shape = cells, rows.shape[1]
    return _step(
        "segment_reduce",
        arrays,
        options,
        shape,
        rows.dtype,
        partial(totals.total, cells=cells),
        transposes,
    )


def scatter(name: str, ids: Any, rows: Any, cells: int) -> Any:
    """Each cell's prod, min or max, with no derivative."""
    if name == "prod" and not _is_float(rows):  # Which may wrap here.
        return primitives.scatter(name, ids, rows, cells)
    options = {"num_segments": cells, "reduce": name, "default_value": identity(name, rows.dtype)}
    arrays, shape = {"segment_ids": ids, "data": rows}, (cells, rows.shape[1])
    return _step(
        "segment_reduce",
        arrays,
        options,
        shape,
        rows.dtype,
        partial(primitives.scatter, name, cells=cells),
    )


def count(ids: Any, cells: int) -> Any:
    """How many ids reach each cell, as [cells, 1]."""
    return _step(
        "bincount",
        {"x": ids},
        {"size": cells},
        (cells, 1),
        ids.dtype,
        lambda ids: primitives.count(ids, cells),
    )


def bags(ids: Any, table: Any, sources: Any, weights: Any, cells: int) -> Any:
    """`total` of the table's rows at `sources`, times any weights, [entries, heads]."""
    rows, width = table.shape
    heads = 1 if weights is None else weights.shape[1]

    def portable(ids: Any, table: Any, sources: Any, weights: Any = None) -> Any:
        ids, taken = (
            jnp.where(sources < rows, ids, cells),
            primitives.take(table.reshape(rows, width), sources),
        )
        return totals.total(
            ids, taken if weights is None else taken * weights.repeat(width // heads, 1), cells
        )

    if not _is_float(table):
        return portable(ids, table, sources, weights)
    arrays = {
        "segment_ids": ids,
        "data": table.reshape(rows, heads, width // heads),
        "indices": sources,
    }
    arrays |= {} if weights is None else {"weights": weights.astype(table.dtype)}
    transposes: dict[str, Callable[..., Any]] = {
        "data": lambda ids, sums, sources, *w: bags(sources, sums, ids, (*w, None)[0], rows),
        "weights": lambda ids, table, sources, sums: dots(
            sums, ids, table.reshape(rows, width), sources, heads
        ),
    }
    return _step(
        "sparse_segment_reduce",
        arrays,
        {"num_segments": cells},
        (cells, width),
        table.dtype,
        portable,
        transposes,
    )


def dots(a: Any, a_ids: Any, b: Any, b_ids: Any, heads: int) -> Any:
    """For each pair of rows, the dot product of each head's part."""
    (a_rows, width), b_rows = a.shape, len(b)

    def products(move: Any, a: Any, a_ids: Any, b: Any, b_ids: Any) -> Any:
        kept = (a_ids < a_rows) & (b_ids < b_rows)
        x = move(a.reshape(a_rows, width), jnp.where(kept, a_ids, a_rows))
        y = move(b.reshape(b_rows, width), jnp.where(kept, b_ids, b_rows))
        return (x * y).reshape(len(kept), heads, width // max(heads, 1)).sum(-1)

    if not (jnp.issubdtype(a.dtype, jnp.floating) and width):
        return products(take, a, a_ids, b, b_ids)
    split = heads, width // heads
    arrays = {
        "a": a.reshape(a_rows, *split),
        "a_indices": a_ids,
        "b": b.reshape(b_rows, *split),
        "b_indices": b_ids,
    }
    transposes: dict[str, Callable[..., Any]] = {
        "a": lambda w, a_ids, b, b_ids: bags(a_ids, b.reshape(b_rows, width), b_ids, w, a_rows),
        "b": lambda a, a_ids, w, b_ids: bags(b_ids, a.reshape(a_rows, width), a_ids, w, b_rows),
    }
    return _step(
        "gather_dot",
        arrays,
        {},
        (len(a_ids), heads),
        a.dtype,
        lambda *own: products(primitives.take, *own),
        transposes,
    )


def ties(name: str, ids: Any, rows: Any, best: Any) -> Any:
    """How many of each cell's rows equal `best`, which is their "min" or "max". Any NaN does."""

    def plain(ids: Any, rows: Any, best: Any) -> Any:
        return primitives.scatter(
            "sum", ids, _match(rows, primitives.take(best, ids)).astype(int), len(best)
        )

    if rows.dtype.char not in "fd" or not rows.size:
        return plain(ids, rows, best)
    options = {"right_rows": None, "count": (cells := len(best)), "largest": name == "max"}
    arrays = {"left_rows": ids, "right": lax.stop_gradient(rows)}
    return _step(
        "count_winners",
        arrays,
        options,
        best.shape,
        np.dtype(f"i{rows.dtype.itemsize}"),
        lambda ids, rows: plain(ids, rows, primitives.scatter(name, ids, rows, cells)),
    )


def where_best(ids: Any, rows: Any, best: Any, values: Any, by_cell: bool) -> Any:
    """With `by_cell`, each cell's total of `values` at the rows that equal `best`. Else those rows
    get their cell's value, and the others 0.
    """

    def plain(move: Any, add: Any, ids: Any, rows: Any, best: Any, values: Any) -> Any:
        tied = _match(rows, move(best, ids))
        return (
            add(ids, jnp.where(tied, values, 0), len(best))
            if by_cell
            else jnp.where(tied, move(values, ids), 0)
        )

    rows, best = lax.stop_gradient((rows, best))
    if rows.dtype.char not in "fd" or not (rows.size and best.size):
        return plain(take, total, ids, rows, best, values)
    cells, entries = ("left", "right") if by_cell else ("right", "left")
    arrays = {f"{cells}_rows": ids, entries: rows, cells: best, "values": values}
    transposes = {"values": partial(where_best, by_cell=not by_cell)}
    like, portable = arrays["left"], partial(plain, primitives.take, totals.total)
    return _step(
        "sum_matches",
        arrays,
        {f"{entries}_rows": None},
        like.shape,
        like.dtype,
        portable,
        transposes,
    )


def _match(a: Any, b: Any) -> Any:
    return (a == b) | (jnp.isnan(a) & jnp.isnan(b))
