"""Sparse and ragged ops on traced values. Their indices decide the shapes, so must be concrete.

An op that only moves values is run on their positions, which says where each of them goes.
"""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._base import dtypes
from ..._base.dtypes import Array
from ..._engine.dispatch import run
from ..._ops import fill_empty_rows, ragged, sparse
from ..._ops.containers import Ragged, Sparse
from ..._arguments.options import scalar
from ..._ops.reductions import plan_reduction
from .arrays import arrays_in, cast, constant, frozen, index_operand, narrow, operand, to_jax
from .indexing import as_rows, require_concrete, require_countable
from .primitives import take_or
from .scatters import reduce_rows


def _known(op: str, name: str, given: Any) -> Any:
    why = "the result's shape comes from the indices' values"
    for x in arrays_in(given):
        require_concrete(op, name, x, why, f"Make {name} outside jit and vmap, and close over it.")
    if type(given) in (list, tuple) and any(True for _ in arrays_in(given)):
        return [np.asarray(level) for level in given]
    return index_operand(op, name, given) if hasattr(given, "shape") else given


def _positions(op: str, values: Any) -> Array:
    require_countable(op, values.size)
    return np.arange(values.size, dtype=narrow(np.int64)).reshape(values.shape)


def _moved(op: str, values: Any, positions: Array, default_value: Any) -> Any:
    """The values at `positions`, and the default at the position after the last."""
    dtype = dtypes.value_dtype(op, "values", values.dtype)
    default = scalar(op, "default_value", frozen(op, "default_value", default_value), dtype)
    table = cast(op, "values", values, dtype).reshape(values.size, 1)
    default = constant(op, "default_value", default_value, default)
    return take_or(table, positions.ravel(), default).reshape(positions.shape)


def sparse_fill_empty_rows(
    op: str, indices: Any, values: Any, shape: Any, default_value: Any
) -> Any:
    indices, values = _known(op, "indices", indices), operand(op, "values", values)
    filled = fill_empty_rows.sparse_fill_empty_rows(
        indices, _positions(op, values), shape, values.size
    )
    return to_jax(op, filled._replace(values=_moved(op, values, filled.values, default_value)))


def ragged_to_dense(op: str, values: Any, row_splits: Any, default_value: Any, shape: Any) -> Any:
    row_splits, values = _known(op, "row_splits", row_splits), operand(op, "values", values)
    positions = ragged.ragged_to_dense(_positions(op, values), row_splits, values.size, shape=shape)
    return _moved(op, values, positions, default_value)


def ragged_gather(op: str, values: Any, row_splits: Any, indices: Any) -> Any:
    known = _known(op, "row_splits", row_splits), _known(op, "indices", indices)
    values = operand(op, "values", values)
    positions, splits = ragged.ragged_gather(_positions(op, values), *known)
    return to_jax(op, Ragged(_moved(op, values, positions, None), splits))


def sparse_coalesce(op: str, indices: Any, values: Any, shape: Any, reduce: str) -> Any:
    indices = index_operand(op, "indices", _known(op, "indices", indices))
    values = operand(op, "values", values)
    # The op itself, on zeros, makes every check.
    zeros = np.zeros(values.shape, values.dtype)
    distinct, _, shape = sparse.sparse_coalesce(indices, zeros, shape, reduce=reduce)
    _, order, ranks = run(
        sparse.plan_sort(op, indices.shape, indices.dtype, shape), None, None, indices
    )
    ids = np.empty(len(order), narrow(np.int64))
    ids[order] = ranks
    reduction = plan_reduction(op, "values", values.dtype, reduce, None, None, ("raise",))
    rest = jnp.zeros((), narrow(reduction.result))
    table = reduce_rows(reduction, ids, as_rows(values, len(ids), 1), rest, len(distinct))
    return to_jax(op, Sparse(distinct, table[:, 0], shape))
