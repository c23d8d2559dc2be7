"""Reshape, for every backend whose arrays are NumPy's."""

from __future__ import annotations

from ..._base.dtypes import Array
from ..._base.limits import require_memory
from ..._base.plans import Plan


def reshape(inputs: tuple[Array], backend: object, plan: Plan) -> Array:
    (x,) = inputs
    if x.flags.writeable and x.dtype == plan.dtype:
        return x.reshape(plan.shape)
    require_memory(plan.op, x.nbytes)
    return x.astype(plan.dtype, order="C").reshape(plan.shape)
