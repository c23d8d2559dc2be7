"""Reshape, for every backend whose arrays are NumPy's."""

from __future__ import annotations

from ..._base.dtypes import Array
from ..._base.limits import require_memory
from ..._base.plans import Plan
from ..._base.text_sizes import require_text


def reshape(inputs: tuple[Array], backend: object, plan: Plan) -> Array:
    (x,) = inputs
    if x.dtype.kind == "T" and 0 in x.strides:
        require_text(plan.op, x.nbytes, (x, 1))
    if x.flags.writeable and x.dtype == plan.dtype:
        return x.reshape(plan.shape)
    require_memory(plan.op, x.nbytes)
    return x.astype(plan.dtype, order="C").reshape(plan.shape)
