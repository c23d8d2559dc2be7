"""SegmentSoftmax."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import Array, convert
from ..._base.plans import SoftmaxPlan
from .combine import combine
from .elementary import exp_nonpositive, log_of_sum
from .indexing import DROPPED, cell_ids
from .totals import sum_rows


def segment_softmax(inputs: tuple[Array, Array], backend: object, plan: SoftmaxPlan) -> Array:
    ids = cell_ids(plan.indexing, inputs[0])
    if 0 in plan.shape:
        return np.empty(plan.shape, plan.dtype)
    kept = ids != DROPPED
    x, ids = convert(inputs[1], plan.compute).reshape(len(ids), plan.width)[kept], ids[kept]
    result = np.full((len(kept), plan.width), -np.inf if plan.log else 0, plan.compute)
    with np.errstate(all="ignore"):
        top = np.full((plan.indexing.cells, plan.width), -np.inf, plan.compute)
        combine("max", top, ids, x)
        shifted = x - np.where(top == -np.inf, 0, top)[ids]
        weights = exp_nonpositive(shifted)
        total = sum_rows(len(top), ids, weights)
        total[total == 0] = 1  # All -inf: the weights are 0, and stay so.
        result[kept] = shifted - log_of_sum(total)[ids] if plan.log else weights / total[ids]
    return convert(result, plan.dtype).reshape(plan.shape)
