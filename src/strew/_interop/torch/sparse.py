"""`Sparse` from and to torch's sparse tensors. Gradients flow both ways."""

from __future__ import annotations

from math import prod
from typing import Any

import torch
from torch import Tensor

from ..._arguments.arrays import as_indices, host
from ..._arguments.options import as_shape
from ..._base.shapes import count_entries
from ..._ops.containers import Sparse
from ..._ops.sparse import sparse_coalesce, sparse_reshape
from .convert import check_dense, check_device, copy_to_tensor

_BY_ROW = (torch.sparse_csr, torch.sparse_bsr)
_BY_COLUMN = (torch.sparse_csc, torch.sparse_bsc)


def from_torch(t: Any) -> Sparse[Any]:
    op = "Sparse.from_torch"
    if not isinstance(t, Tensor) or t.layout not in (torch.sparse_coo, *_BY_ROW, *_BY_COLUMN):
        found = f"has layout {t.layout}" if isinstance(t, Tensor) else f"is a {type(t).__name__}"
        raise TypeError(
            f"{op}: t {found}, but must be a sparse tensor. For a dense one, use dense_to_sparse."
        )
    check_device(op, "t", t)
    shape = tuple(t.shape)
    if t.layout == torch.sparse_coo:
        t = t.coalesce()
        corners, values = t.indices().T, t.values()
        extent = (1,) * t.sparse_dim() + shape[t.sparse_dim() :]
    else:
        corners, values, extent = _blocks(t)
    if extent != (1,) * corners.shape[1]:
        corners = torch.nn.functional.pad(corners, (0, len(shape) - corners.shape[1]))
        offsets = corners.new_ones(extent).nonzero()
        corners = (corners[:, None] + offsets).flatten(0, 1)
    # torch does not check the indices that it is given. This does, and sorts them.
    sparse: Sparse[Any] = sparse_coalesce(corners, values.reshape(-1), shape)
    return sparse


def _blocks(t: Tensor) -> tuple[Tensor, Tensor, tuple[int, ...]]:
    """Where each stored block of a compressed tensor starts, the values, and a block's shape."""
    by_row, values = t.layout in _BY_ROW, t.values()
    splits = t.crow_indices() if by_row else t.ccol_indices()
    minor = (t.col_indices() if by_row else t.row_indices()).long()
    batch, count = minor.shape[:-1], minor.shape[-1]
    blocked = t.layout in (torch.sparse_bsr, torch.sparse_bsc)
    block = tuple(values.shape[minor.ndim : minor.ndim + 2]) if blocked else (1, 1)
    positions = torch.arange(count, device=minor.device).expand(minor.shape).contiguous()
    major = torch.searchsorted(splits.long().contiguous(), positions, right=True) - 1
    rows, columns = (major, minor) if by_row else (minor, major)
    batches = minor.new_ones(batch).nonzero().repeat_interleave(count, 0)
    within = torch.stack([rows * block[0], columns * block[1]], -1).reshape(prod(batch) * count, 2)
    extent = (*(1 for _ in batch), *block, *t.shape[len(batch) + 2 :])
    return torch.cat([batches, within], 1), values, extent


def to_torch(indices: Any, values: Any, shape: Any) -> Tensor:
    op = "Sparse.to_torch"
    if not (isinstance(indices, Tensor) and indices.is_cuda):
        indices = host(as_indices(op, "indices", indices))
    shape = as_shape(op, "shape", shape)
    if isinstance(values, Tensor):
        check_dense(op, "values", values)
    else:
        values = copy_to_tensor(op, "values", values)
    count_entries(op, tuple(indices.shape), shape, tuple(values.shape))
    # A checked int64 copy: a coordinate out of range would let torch write out of bounds.
    try:
        checked = torch.as_tensor(
            sparse_reshape(indices, shape, shape).indices, device=values.device
        )
    except (IndexError, TypeError, ValueError) as error:
        raise type(error)(str(error).replace("sparse_reshape", op, 1)) from None
    return torch.sparse_coo_tensor(checked.T, values, shape, check_invariants=False)
