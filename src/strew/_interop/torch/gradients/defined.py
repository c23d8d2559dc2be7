"""The gradient of a reduction, which torch finds from its definition."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...._base import dtypes
from ...._ops.definitions import SegmentSteps
from ..arithmetic import ARITHMETIC
from .common import Gradients, Saved, align

vjp: Any = torch.func.vjp


def by_definition(a: Saved, grad: Tensor) -> Gradients:
    """For `segment_reduce`. It works in 64 bits, as the op does."""
    axis, rank = a.axis % max(a.data.ndim, 1), a.data.ndim
    given = {"data": a.data, "other": a.other, "weights": a.weights}
    names = [name for name in given if name in a.wanted]
    where = {"axis": axis, "mode": a.mode}
    dtype = dtypes.COMPLEX128 if a.data.is_complex() or grad.is_complex() else dtypes.FLOAT64

    def reduce(*wanted: Tensor) -> tuple[Tensor, Tensor]:
        data, other, weights = (given | dict(zip(names, wanted, strict=True))).values()
        if weights is not None and weights.shape == a.segment_ids.shape:
            weights = align(weights, rank - axis)
        steps = SegmentSteps(ARITHMETIC, a.segment_ids, grad.shape[axis], where, a.ddof, weights)
        if a.mode == "drop":
            steps.kept = steps.spread(torch.ones(grad.shape, dtype=torch.bool, device=grad.device))
        table = steps.run(a.reduce, [data] if other is None else [data, other], a.skip_nan, dtype)
        return table, steps.count() == 0

    found: Any = {}
    if names:
        table, pull_back, is_empty = vjp(reduce, *[given[n] for n in names], has_aux=True)
        found = zip(names, pull_back(torch.where(is_empty, 0, grad).to(table.dtype)), strict=True)
    else:
        is_empty = reduce()[1]
    return {**dict(found), "default_value": torch.where(is_empty, grad, 0)}
