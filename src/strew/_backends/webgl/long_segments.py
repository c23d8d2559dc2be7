"""Finding the segments of a mean that must be totalled in float64, which GL does not have."""

from __future__ import annotations

from ..._base.plans import ScatterPlan, UpdatePlan
from ..._base.reductions import LONG_SEGMENT
from .device import UINT32, Device, DeviceArray
from .indexing import first_bad


class Found(Exception):
    """A segment is long, so the host must do this call. No output has been written."""


def possible(plan: ScatterPlan) -> bool:
    reduction = plan.reduction
    own = isinstance(plan, UpdatePlan) and plan.include_self
    return (
        reduction.name in ("mean", "sqrtn")
        and reduction.accumulator.name in ("float32", "complex64")
        and plan.indexing.group + own > LONG_SEGMENT
    )


def check(gl: Device, ids: DeviceArray, counts: DeviceArray) -> None:
    """Raise `Found` if an id reaches a long segment. The counts of other cells may be unset."""
    marked = gl.map("long_segments", ids.size, UINT32, ids=ids, counts=counts, most=LONG_SEGMENT)
    if first_bad(gl, marked) is not None:
        raise Found
