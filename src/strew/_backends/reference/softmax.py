"""SegmentSoftmax."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import FLOAT64, Array, convert
from ..._base.plans import SoftmaxPlan
from ..._base.reductions import LONG_SEGMENT
from .combine import combine
from .elementary import exp_nonpositive, log_of_sum
from .indexing import DROPPED, cell_ids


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
        total = _total(ids, weights, len(top))
        total[total == 0] = 1  # All -inf: the weights are 0, and stay so.
        result[kept] = shifted - log_of_sum(total)[ids] if plan.log else weights / total[ids]
    return convert(result, plan.dtype).reshape(plan.shape)


def _total(ids: Array, rows: Array, cells: int) -> Array:
    """Each cell's sum. That of a long segment is made in float64, and then rounded."""
    total = np.zeros((cells, rows.shape[1]), rows.dtype)
    combine("sum", total, ids, rows)
    if (long := np.bincount(ids, minlength=cells) > LONG_SEGMENT).any():
        wide = np.zeros(total.shape, FLOAT64)
        combine("sum", wide, ids, rows.astype(FLOAT64))
        total[long] = wide[long]
    return total
