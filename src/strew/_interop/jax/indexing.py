"""From indices to cell ids under a trace. A dropped index gets the id after the last cell."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._backends.reference import indexing as reference
from ..._backends.reference.helpers import check_indices
from ..._base.dtypes import Shape
from ..._base.errors import Fault
from ..._base.indexing import Indexing
from .arrays import WIDEN, is_traced, narrow, require_concrete
from .primitives import compiled


def require_countable(op: str, count: int) -> None:
    if count >= np.iinfo(narrow(np.int64)).max:
        raise ValueError(
            f"{op}: this needs {count} positions, which {narrow(np.int64)} cannot count. {WIDEN}"
        )


def require_places(op: str, rule: Indexing) -> None:
    """An empty result would have no program to raise this."""
    if rule.mode != "drop" and 0 in rule.dims and 0 not in rule.shape:
        raise IndexError(f'{op}: mode="{rule.mode}" has no place for {rule.name} in a size of 0.')


def cell_ids(op: str, indexing: Indexing, indices: Any) -> Any:
    """The `indexing.count` cell ids. Concrete indices are checked just as they are in any call."""
    require_countable(op, max(indexing.count, indexing.cells, *indexing.dims))
    mode, dims = indexing.mode, indexing.dims
    if mode == "raise":
        advice = 'Pass mode="drop", "clip" or "wrap".'
        require_concrete(op, indexing.name, indices, 'mode="raise" checks each index', advice)
    if not is_traced(indices):
        indices, mode = check_indices(op, indices, indexing).astype(narrow(np.int64)), "drop"
    else:
        require_places(op, indexing)
    if not (dims and indexing.count and indexing.cells):
        # With no coordinates, each index addresses its batch's only cell.
        positions = jnp.arange(indexing.count) // max(indexing.group, 1)
        return jnp.minimum(positions, indexing.cells)
    indices = indices.reshape(-1, 1, indexing.group, indexing.lanes, len(dims))
    return _flatten(indices, mode=mode, dims=dims, repeat=indexing.repeat, cells=indexing.cells)


@compiled
def _flatten(indices: Any, *, mode: str, dims: Shape, repeat: int, cells: int) -> Any:
    indices = indices.astype(narrow(np.uint64 if indices.dtype.kind == "u" else np.int64))
    ids, lanes = jnp.arange(len(indices) * repeat).reshape(-1, repeat, 1, 1), indices.shape[3]
    kept = jnp.ones((), bool)
    for axis, size in enumerate(dims):
        column = indices[..., axis]
        if mode == "drop":
            kept &= (column >= 0) & (column < size)
        else:
            column = column % size if mode == "wrap" else jnp.clip(column, 0, size - 1)
        ids = ids * size + column.astype(ids.dtype)
    return jnp.where(kept, ids * lanes + jnp.arange(lanes), cells).ravel()


def refuse_repeats(op: str, indexing: Indexing, indices: Any) -> None:
    """Carry out reduce="raise", for indices that are known to be in range or dropped."""
    why, advice = 'reduce="raise" looks for repeats', 'Pass another reduce, such as "last".'
    require_concrete(op, indexing.name, indices, why, advice)
    try:
        reference.check_no_repeats(reference.cell_ids(indexing, indices))
    except Fault as fault:
        raise indexing.repeated(op, fault) from None
