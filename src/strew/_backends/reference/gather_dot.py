"""GatherDot."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import Array, convert
from ..._base.errors import Problem
from ..._base.plans import GatherDotPlan
from .combine import multiply
from .indexing import cell_ids
from .rows import rows_at
from .scatter import chunks
from .totals import Recast, overflows, refuse_overflow, sum_rows, unchanged

_PARTIAL_SUM_BYTES = 32


def gather_dot(inputs: tuple[Array, ...], backend: object, plan: GatherDotPlan) -> Array:
    ones = cell_ids(plan.indexing, inputs[0])
    others = cell_ids(plan.other, inputs[2], Problem.BAD_SOURCE_INDEX)
    result, row = np.zeros((len(ones), plan.heads), plan.compute), plan.heads * plan.width
    for chosen in chunks(np.minimum(ones, others), row) if row else []:
        a, b = (
            convert(rows_at(table, ids[chosen], row), plan.compute).reshape(-1, plan.width)
            for table, ids in ((inputs[1], ones), (inputs[3], others))
        )

        def exact(recast: Recast, a: Array = a, b: Array = b) -> Array:
            return np.asarray((recast(a) * recast(b)).sum(1)).reshape(-1, plan.heads)

        with np.errstate(all="ignore"):
            if plan.compute.kind in "iu":
                result[chosen] = exact(unchanged)
                refuse_overflow(overflows("sum", result[chosen], exact), chosen)
            else:
                result[chosen] = _sum_each_row(multiply(a, b)).reshape(-1, plan.heads)
    return convert(result, plan.dtype).reshape(plan.shape)


def _sum_each_row(products: Array) -> Array:
    """The products are dealt in turn to 32 bytes of partial sums, each of which adds in runs.

    Those are added half to half, and the products that were left over come last.
    """
    (count, width), lanes = products.shape, _PARTIAL_SUM_BYTES // products.itemsize
    whole = width - width % lanes
    ids = np.arange(count).repeat(whole // lanes)
    sums = sum_rows(count, ids, products[:, :whole].reshape(-1, lanes))
    while (half := sums.shape[1] // 2) > 0:
        sums = sums[:, :half] + sums[:, half:]
    for column in range(whole, width):
        sums[:, 0] += products[:, column]
    return (products if width == 1 else sums)[:, 0]
