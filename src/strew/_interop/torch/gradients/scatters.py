"""The gradients of the scatters, each of which is a reduction over flat cell ids."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

from ...._declare import adds
from ...._ops.counts import bincount
from ...._ops.factorize import unique
from ...._ops.scatter import scatter_nd, sparse_to_dense, split_indices
from ...._ops.sparse import sparse_coalesce
from ...._ops.update import scatter_along_axis, scatter_update
from .common import Cells, Gradients, Saved, align, numbered, resolve
from .reductions import NONLINEAR, to_updates


def _cells(
    coordinates: Sequence[Tensor], dims: Sequence[Any], lead: Any, mode: str, like: Tensor
) -> Cells:
    """The cells at coordinates, one array for each of `dims`, which broadcast to `lead`."""
    ids = torch.zeros(lead, dtype=torch.int64, device=like.device)
    for coordinate, size in zip(coordinates, dims, strict=True):
        position = resolve(coordinate, size, mode).long()
        flat = ids * size + position
        ids = torch.where((ids < 0) | (position < 0), -1, flat) if mode == "drop" else flat
    return Cells(ids, prod(dims), mode == "drop")


def _listed(a: Saved, grad: Tensor, lead: Any, depth: int) -> tuple[Cells, Tensor, Any]:
    """For indices [..., depth]: the cells, `grad` as their table, and the updates' full shape."""
    coordinates = a.indices.reshape((*lead, depth)).unbind(-1)
    cells, piece = _cells(coordinates, grad.shape[:depth], lead, a.mode, grad), grad.shape[depth:]
    return cells, grad.reshape((cells.count, *piece)), (*lead, *piece)


def _split(a: Saved, grad: Tensor) -> tuple[Any, int]:
    lead, depth = split_indices("", tuple(a.indices.shape), a.updates.shape, tuple(grad.shape))
    return lead, int(depth)


def _rows(a: Saved, updates: Any, full: Any, cells: Cells, table: Tensor) -> Any:
    """The updates as the reduction saw them, if its gradient depends on them."""
    if a.reduce not in NONLINEAR:
        return None
    return updates.to(table.dtype).expand(full).reshape((cells.ids.shape[0], *table.shape[1:]))


def _into_new(a: Saved, name: str, cells: Cells, table: Tensor, full: Any) -> Gradients:
    found = {}
    if name in a.wanted:
        rows = _rows(a, getattr(a, name), full, cells, table)
        found[name] = to_updates(a.reduce, cells, rows, table).reshape(full)
    if "default_value" in a.wanted:
        found["default_value"] = cells.unreached(table)
    return found


def _onto_x(a: Saved, cells: Cells, table: Tensor, full: Any) -> Gradients:
    rows = _rows(a, a.updates, full, cells, table)
    if not a.include_self or a.reduce == "last":
        to_x, to_rows = cells.unreached(table), to_updates(a.reduce, cells, rows, table)
    elif a.reduce == "sum":
        to_x, to_rows = table, cells.spread(table)
    else:
        # Each row of x is one more update, which comes first.
        both = Cells(
            torch.cat([numbered([cells.count], table), cells.ids]), cells.count, cells.drops
        )
        if rows is not None:
            rows = torch.cat([a.x.reshape(table.shape), rows])
        shares = to_updates(a.reduce, both, rows, table)
        to_x, to_rows = torch.split(shares, [cells.count, cells.ids.shape[0]])
        to_x = torch.where(cells.sizes(table.ndim) == 0, table, to_x)
    return {"x": to_x.reshape(a.x.shape), "updates": to_rows.reshape(full)}


@adds("gradient", scatter_nd)
def _scatter_nd(a: Saved, grad: Tensor) -> Gradients:
    return _into_new(a, "updates", *_listed(a, grad, *_split(a, grad)))


@adds("gradient", sparse_to_dense)
def _sparse_to_dense(a: Saved, grad: Tensor) -> Gradients:
    return _into_new(a, "values", *_listed(a, grad, a.indices.shape[:1] or (1,), grad.ndim))


@adds("gradient", scatter_update)
def _scatter_update(a: Saved, grad: Tensor) -> Gradients:
    return _onto_x(a, *_listed(a, grad, *_split(a, grad)))


@adds("gradient", scatter_along_axis)
def _scatter_along_axis(a: Saved, grad: Tensor) -> Gradients:
    dims = (grad.numel(),) if a.axis is None else tuple(grad.shape)
    axis = (a.axis or 0) % len(dims)
    coordinates = [align(numbered([size], grad), len(dims) - n) for n, size in enumerate(dims)]
    coordinates[axis] = a.indices
    full = torch.broadcast_tensors(*coordinates)[0].shape  # type: ignore[no-untyped-call]
    return _onto_x(a, _cells(coordinates, dims, full, a.mode, grad), grad.reshape(-1), full)


@adds("gradient", sparse_coalesce)
def _sparse_coalesce(a: Saved, grad: Tensor) -> Gradients:
    distinct = a.outputs[0]
    full = a.indices.shape[:1] or (1,)
    indices = a.indices.reshape((*full, distinct.shape[1])).long()
    # The distinct indices come first, so their ids are their places. Flat ids could overflow.
    ids = unique(torch.cat([distinct, indices]), axis=0)[1]
    ids = ids[numbered(full, ids) + distinct.shape[0]]
    return _into_new(a, "values", Cells(ids, grad.shape[0], False), grad, full)


@adds("gradient", bincount)
def _bincount(a: Saved, grad: Tensor) -> Gradients:
    rows = [align(numbered(a.x.shape[:1], grad), 2)] * (a.x.ndim - 1)
    cells = _cells([*rows, a.x], grad.shape, a.x.shape, a.mode, grad)
    return {"weights": cells.spread(grad.reshape(-1)).reshape(a.x.shape)}
