"""The gradients of the segment ops."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...._base.reductions import REDUCERS
from ...._declare import adds
from ..compiler import is_tracing, is_transforming
from .common import (
    Cells,
    Gradients,
    Saved,
    align,
    gather,
    numbered,
    resolve,
    segment_reduce,
    segment_softmax,
    widen,
)
from .defined import by_definition
from .order import of_order_statistic
from .reductions import NONLINEAR, to_updates

# A table of this many segments costs less than sorting the ids.
_FEW_SEGMENTS = 1 << 14


@adds("gradient", segment_reduce)
def _segment_reduce(a: Saved, grad: Tensor) -> Gradients:
    if a.weights is not None and a.reduce == "sum":
        return _of_weighted_sum(a, widen(grad))
    if a.weights is not None or REDUCERS[a.reduce].family == "defined":
        return by_definition(a, grad)
    if REDUCERS[a.reduce].family == "order":
        return of_order_statistic(a, grad)
    ids, shape = a.segment_ids, a.data.shape
    axis = a.axis % max(len(shape), 1)
    values = a.data if a.skip_nan or a.reduce in NONLINEAR else None
    if values is not None and a.reduce not in ("var", "std"):
        values = values.to(grad.dtype)  # What `dtype=` rounds together is tied.
    as_it_is = axis == 0 and ids.ndim == 1 and not a.skip_nan  # Each view would cost a node.

    if a.skip_nan:
        # NaNs drop out one by one, so each element has a cell of its own.
        ids = gather(numbered(grad.shape, grad), ids, axis=axis, mode=a.mode, default_value=-1)
        cells = Cells(torch.where(a.data.isnan(), -1, ids), grad.numel(), True)
        table = grad.reshape(-1)
    else:
        cells = Cells(resolve(ids, grad.shape[axis], a.mode), grad.shape[axis], a.mode == "drop")
        table = grad if as_it_is else grad.movedim(axis, 0)

    found = {}
    if "data" in a.wanted and as_it_is:
        found["data"] = to_updates(a.reduce, cells, values, table, a.ddof)
    elif "data" in a.wanted:
        if values is not None and a.skip_nan:
            values = values.reshape(-1)
        elif values is not None:
            flat = (*shape[:axis], ids.numel(), *shape[axis + ids.ndim :])
            values = values.reshape(flat).movedim(axis, 0)
        rows = to_updates(a.reduce, cells, values, table, a.ddof)
        found["data"] = (rows if a.skip_nan else rows.movedim(0, axis)).reshape(shape)
    if "default_value" in a.wanted:
        found["default_value"] = cells.unreached(table)
    return found


def _of_weighted_sum(a: Saved, grad: Tensor) -> Gradients:
    ids, rank = a.segment_ids, a.data.ndim
    where = {"axis": (axis := a.axis % max(rank, 1)), "mode": a.mode}
    weights = align(a.weights, rank - axis) if a.weights.shape == ids.shape else a.weights
    slope, kept = gather(grad.contiguous(), ids, **where), None
    if a.mode == "drop" or a.skip_nan or "default_value" in a.wanted:
        kept = gather(torch.ones_like(grad, dtype=torch.bool), ids, **where)
        kept = kept & ~a.data.isnan() & ~weights.isnan() if a.skip_nan else kept

    def only_kept(x: Tensor) -> Tensor:
        return x if kept is None else torch.where(kept, x, 0)

    found, slope = {}, only_kept(slope)
    if "data" in a.wanted:
        found["data"] = slope * only_kept(weights)
    if "weights" in a.wanted:
        gain = (slope * only_kept(a.data).conj()).real
        found["weights"] = gain.sum_to_size(weights.shape).reshape(a.weights.shape)
    if "default_value" in a.wanted:
        sizes = segment_reduce(kept, ids, grad.shape[axis], **where)
        found["default_value"] = torch.where(sizes == 0, grad, 0)
    return found


@adds("gradient", segment_softmax)
def _segment_softmax(a: Saved, grad: Tensor) -> Gradients:
    ids, count, shape = a.segment_ids, a.num_segments, a.data.shape
    axis = a.axis % max(len(shape), 1)
    flat = (*shape[:axis], ids.numel(), *shape[axis + ids.ndim :])
    result, grad, as_it_is = widen(a.result), widen(grad), axis == 0 and ids.ndim == 1
    if not as_it_is:
        result, grad = (x.reshape(flat).movedim(axis, 0) for x in (result, grad))
    if (cells := _few_cells(ids, count, a.mode)) is None:
        if a.mode != "raise" and not isinstance(count, (int, torch.SymInt)):
            count = segment_reduce(ids, ids, count, reduce="count", mode=a.mode).shape[0]
        cells = Cells(resolve(ids, count, a.mode), count, a.mode == "drop")
    if cells.drops:  # Whatever reaches a dropped entry, NaN included, goes no further.
        grad = torch.where(align(cells.ids >= 0, grad.ndim), grad, 0)
    if a.log:
        rows = grad - result.exp() * cells.spread(cells.reduce(grad))
    else:
        rows = result * (grad - cells.spread(cells.reduce(grad * result)))
    return {"data": rows if as_it_is else rows.movedim(0, axis).reshape(shape)}


def _few_cells(ids: Tensor, count: Any, mode: str) -> Cells | None:
    """A cell for each id in use, if the segments are far more than the ids or cannot be counted."""
    length = ids.numel()
    if isinstance(count, torch.SymInt) or ids.dtype == torch.uint64:
        return None
    if not isinstance(count, int) and ids.is_cpu and not is_transforming():
        if is_tracing() or not length:
            return None  # A plain trace can hold a size that depends on values.
        count = int(ids.long().max()) + 1 if count is None else int(count)
    if isinstance(count, int) and (
        not isinstance(length, int) or count <= 16 * length + _FEW_SEGMENTS
    ):
        return None
    ids = ids.reshape(-1).long()
    if count is None:
        count = torch.cat([ids, ids.new_zeros(1)]).max() + 1
    if mode in ("wrap", "clip"):
        ids = ids % count if mode == "wrap" else ids.clamp(min=0).clamp(max=count - 1)
    places = torch.searchsorted(ids.sort().values, ids)
    return Cells(torch.where((ids >= 0) & (ids <= count - 1), places, -1), length, mode == "drop")
