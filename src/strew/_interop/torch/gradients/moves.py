"""The gradients of the ops that only move values. Each sends `grad` back the same way."""

from __future__ import annotations

from math import prod
from typing import Any

import torch
from torch import Tensor

from ...._declare import adds
from ...._ops.containers import ragged_to_sparse, sparse_to_ragged
from ...._ops.factorize import unique
from ...._ops.fill_empty_rows import sparse_fill_empty_rows
from ...._ops.gather import gather_nd
from ...._ops.one_hot import one_hot
from ...._ops.ragged import ragged_gather, ragged_to_dense
from ...._ops.ragged_range import ragged_range
from ...._ops.scatter import scatter_nd
from ...._ops.sparse import dense_to_sparse
from ...._ops.torch_scatter_steps import winners
from .common import (
    Cells,
    Gradients,
    Saved,
    align,
    gather,
    numbered,
    resolve,
    segment_reduce,
    widen,
)


def _send_back(a: Saved, name: str, sources: Tensor, grad: Tensor, axes: int) -> Gradients:
    """`sources` are flat positions in the argument's first `axes` axes, or -1 for the default."""
    shape, found = getattr(a, name).shape, {}
    if name in a.wanted:
        found[name] = segment_reduce(grad, sources, prod(shape[:axes]), mode="drop").reshape(shape)
    if "default_value" in a.wanted:
        found["default_value"] = torch.where(align(sources < 0, grad.ndim), grad, 0)
    return found


@adds("gradient", gather)
def _gather(a: Saved, grad: Tensor) -> Gradients:
    shape = a.x.shape
    axis = a.axis % len(shape)
    if a.sparse_grad and "x" in a.wanted:
        ids = resolve(a.indices, shape[0], a.mode)
        rows = grad.reshape((ids.numel(), *shape[1:]))
        found = {"x": Cells(ids, shape[0], a.mode == "drop").as_sparse(rows)}
        if "default_value" in a.wanted:
            found["default_value"] = torch.where(align(ids.long() < 0, grad.ndim), grad, 0)
        return found
    if a.batch_dims == 0 and "default_value" not in a.wanted:
        ids = a.indices
        if ids.ndim != 1:
            ids, grad = (
                ids.reshape(-1),
                grad.reshape((*shape[:axis], ids.numel(), *shape[axis + 1 :])),
            )
        mode = Cells(ids, shape[axis], False).mode if a.mode == "raise" else a.mode
        return {"x": segment_reduce(grad, ids, shape[axis], axis=axis, mode=mode)}
    options = {"batch_dims": a.batch_dims, "mode": a.mode, "default_value": -1}
    sources = gather(numbered(shape[: axis + 1], grad), a.indices, axis=axis, **options)
    return _send_back(a, "x", sources, grad, axis + 1)


@adds("gradient", gather_nd)
def _gather_nd(a: Saved, grad: Tensor) -> Gradients:
    axes = a.batch_dims % a.indices.ndim + int(a.indices.shape[-1])
    table = numbered(a.x.shape[:axes], grad)
    sources = gather_nd(table, a.indices, batch_dims=a.batch_dims, mode=a.mode, default_value=-1)
    return _send_back(a, "x", sources, grad, axes)


@adds("gradient", one_hot)
def _one_hot(a: Saved, grad: Tensor) -> Gradients:
    on = one_hot(a.indices, grad.shape[a.axis], True, False, axis=a.axis, mode=a.mode)
    return {"on_value": torch.where(on, grad, 0), "off_value": torch.where(on, 0, grad)}


@adds("gradient", unique)
def _unique(a: Saved, grad: Tensor) -> Gradients:
    axis, inverse = (a.axis or 0) % grad.ndim, a.outputs[1]
    first = Cells(inverse, grad.shape[axis], False).reduce(numbered(inverse.shape, grad), "first")
    return {"x": segment_reduce(grad, first, inverse.shape[0], axis=axis)}


@adds("gradient", dense_to_sparse)
def _dense_to_sparse(a: Saved, grad: Tensor) -> Gradients:
    return {"x": scatter_nd(a.outputs[0], grad, tuple(a.x.shape))}


@adds("gradient", sparse_fill_empty_rows)
def _sparse_fill_empty_rows(a: Saved, grad: Tensor) -> Gradients:
    places = Cells(a.outputs[3], grad.shape[0], False)
    return {"values": places.spread(grad), "default_value": places.unreached(grad)}


@adds("gradient", ragged_to_dense)
def _ragged_to_dense(a: Saved, grad: Tensor) -> Gradients:
    shape = a.values.shape
    lead = grad.ndim - len(shape) + 1
    # Whole values move, unless `shape` pads or cuts them too.
    axes = 1 if grad.shape[lead:] == shape[1:] else len(shape)
    dense = tuple(grad.shape[: lead + axes - 1])
    sources = ragged_to_dense(
        numbered(shape[:axes], grad), a.row_splits, -1, shape=dense, side=a.side
    )
    return _send_back(a, "values", sources, grad, axes)


def _rows_and_columns(splits: Tensor, total: Any) -> tuple[Tensor, Tensor]:
    positions = numbered([total], splits)
    rows = torch.searchsorted(splits, positions, right=True) - 1
    return rows, positions - gather(splits, rows)


@adds("gradient", ragged_gather)
def _ragged_gather(a: Saved, grad: Tensor) -> Gradients:
    rows, columns = _rows_and_columns(a.outputs[1], grad.shape[0])
    starts = gather(a.row_splits, a.indices).long()
    return _send_back(a, "values", gather(starts, rows) + columns, grad, 1)


@adds("gradient", ragged_range)
def _ragged_range(a: Saved, grad: Tensor) -> Gradients:
    rows, columns = _rows_and_columns(a.outputs[1], grad.shape[0])
    cells, grad = Cells(rows, a.outputs[1].shape[0] - 1, False), widen(grad)
    return {"starts": cells.reduce(grad), "deltas": cells.reduce(grad * columns)}


@adds("gradient", sparse_to_ragged)
def _sparse_to_ragged(a: Saved, grad: Tensor) -> Gradients:
    sources = sparse_to_ragged(a.indices, numbered(grad.shape, grad), a.shape).values
    return _send_back(a, "values", sources, grad, 1)


@adds("gradient", ragged_to_sparse)
def _ragged_to_sparse(a: Saved, grad: Tensor) -> Gradients:
    return {"values": grad.reshape(a.values.shape)}


@adds("gradient", winners)
def _winners(a: Saved, grad: Tensor) -> Gradients:
    shape = list(a.data.shape)
    shape[a.dim] += 1  # The empty segments' positions are one past the end.
    padded = grad.new_zeros(shape)
    # Under a transform, the positions may have a batch axis that the zeros lack.
    scatter = padded.scatter if torch._C._are_functorch_transforms_active() else padded.scatter_
    return {"data": scatter(a.dim, a.outputs[1], grad).narrow(a.dim, 0, shape[a.dim] - 1)}
