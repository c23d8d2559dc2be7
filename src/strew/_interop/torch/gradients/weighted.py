"""The gradients of `segment_reduce` with weights."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .common import Gradients, Saved, align, divide, gather, root, segment_reduce, widen


def of_weighted(a: Saved, grad: Tensor) -> Gradients:
    ids, shape, grad = a.segment_ids, a.data.shape, widen(grad)
    axis = a.axis % max(len(shape), 1)
    count, where = grad.shape[axis], {"axis": axis, "mode": a.mode}

    def spread(table: Tensor) -> Any:
        return gather(table, ids, **where)

    def reduce(values: Tensor, **options: Any) -> Any:
        return segment_reduce(values, ids, count, **where, **options)

    x = a.data.to(torch.promote_types(grad.dtype, a.data.dtype))
    given = a.weights.to(x.dtype.to_real())
    aligned = align(given, len(shape) - axis) if given.shape == ids.shape else given
    kept = spread(torch.ones_like(grad, dtype=torch.bool))
    if a.skip_nan:
        kept = kept & ~x.isnan() & ~aligned.isnan()
    x, weights = torch.where(kept, x, 0), torch.where(kept, aligned, 0)

    # Each value's gradient is `slope` times its weight, and each weight's is `gain`.
    if a.reduce == "sum":
        sizes, slope = reduce(kept.long()), spread(grad)
        gain = (slope * x.conj()).real
    else:
        sizes, deviation = reduce(weights), x - spread(reduce(x, reduce="mean", weights=weights))
        if a.reduce == "mean":
            slope = spread(divide(grad, sizes))
            gain = (slope * deviation.conj()).real
        else:
            variance = reduce(x, reduce="var", weights=weights, ddof=a.ddof)
            scale = grad if a.reduce == "var" else divide(grad, 2 * root(variance))
            divisor = (sizes - a.ddof).clamp(min=0) if a.ddof else sizes
            scale = spread(torch.where(sizes == 0, 0, scale / torch.where(sizes == 0, 1, divisor)))
            slope = 2 * scale * deviation
            gain = scale * ((deviation * deviation.conj()).real - spread(variance))
    return {
        "data": torch.where(kept, slope * weights, 0),
        "weights": torch.where(kept, gain, 0).sum_to_size(aligned.shape).reshape(given.shape),
        "default_value": torch.where(sizes == 0, grad, 0),
    }
