"""From indices to cell ids under a trace. A dropped index gets the id after the last cell."""

from __future__ import annotations

from math import prod
from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._backends.reference import indexing as reference
from ..._base.errors import Fault
from ..._base.indexing import Indexing
from .arrays import WIDEN, is_traced, narrow
from .primitives import compiled


def require_countable(op: str, count: int) -> None:
    if count >= np.iinfo(narrow(np.int64)).max:
        raise ValueError(
            f"{op}: this needs {count} positions, which {narrow(np.int64)} cannot count. {WIDEN}"
        )


def require_concrete(op: str, name: str, x: Any, why: str, advice: str) -> None:
    if is_traced(x):
        raise ValueError(f"{op}: {why}, which is not possible while JAX traces {name}. {advice}")


def cell_ids(op: str, indexing: Indexing, indices: Any) -> Any:
    """The `indexing.count` cell ids. Concrete indices are checked just as they are in any call."""
    require_countable(op, max(indexing.count, indexing.cells, *indexing.dims))
    mode, dims = indexing.mode, indexing.dims
    if mode == "raise":
        advice = 'Pass mode="drop", "clip" or "wrap".'
        require_concrete(op, indexing.name, indices, 'mode="raise" checks each index', advice)
    if not is_traced(indices):
        try:
            indices = reference.checked_coordinates(indexing, indices).astype(narrow(np.int64))
        except Fault as fault:
            raise indexing.out_of_range(op, fault) from None
        mode = "drop"
    elif mode != "drop" and 0 in dims and indices.size:
        raise IndexError(f'{op}: mode="{mode}" has no place for {indexing.name} in a size of 0.')
    if not (dims and indexing.count and indexing.cells):
        # With no coordinates, each index addresses its batch's only cell.
        positions = jnp.arange(indexing.count) // max(indexing.group, 1)
        return jnp.minimum(positions, indexing.cells)
    layout = indexing.repeat, indexing.group, indexing.lanes
    return _flatten(indices, mode=mode, dims=dims, layout=layout, cells=indexing.cells)


@compiled
def _flatten(
    indices: Any, *, mode: str, dims: tuple[int, ...], layout: tuple[int, int, int], cells: int
) -> Any:
    repeat, group, lanes = layout
    wide = narrow(np.uint64 if indices.dtype.kind == "u" else np.int64)
    coordinates = indices.astype(wide).reshape(-1, 1, group, lanes, len(dims))
    ids = jnp.arange(len(coordinates) * repeat).reshape(-1, repeat, 1, 1)
    kept = jnp.ones((), bool)
    for axis, size in enumerate(dims):
        column = coordinates[..., axis]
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


def as_rows(x: Any, count: int, width: int) -> Any:
    """Values as [count, width], where a single one serves for all."""
    single = prod(x.shape) != count * width
    return jnp.broadcast_to(x, (count, width)) if single else x.reshape(count, width)
