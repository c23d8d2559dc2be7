"""`ragged_range`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arguments import pairing, specs
from .._arguments.roles import Numbers
from .._arguments.specs import Spec, Unknown
from .._base import dtypes
from .._base.dtypes import FLOAT64, INT64, DType
from .._base.plans import Plan
from .._declare import primitive
from .._engine.runner import Runner
from .containers import Ragged


def _infer_ragged_range(a: specs.Given) -> Any:
    given = a.starts, a.limits, a.deltas
    arrays = [x for x in given if isinstance(x, Spec)]
    dtype = _common_dtype([x.dtype for x in arrays], float in map(type, given))
    rows = next((x.shape[0] for x in arrays if x.ndim), 1)
    return Spec((Unknown(),), dtype), Spec((rows + 1,))


@primitive("RaggedRange", pairs=pairing.by_row, needs_values=True, infer=_infer_ragged_range)
def ragged_range(
    call: Runner, starts: Numbers, limits: Numbers, deltas: Numbers = 1
) -> Ragged[Any]:
    """One row for each `np.arange(start, limit, delta)`.

    Each argument is 1-D or a scalar. The values have the arguments' common dtype, in which Python
    numbers follow the arrays. A float is `start + i * delta` in float64, rounded once, and a row
    stops short of its limit. A delta of zero, a NaN or an infinity is a `ValueError`.

    Args:
        starts: Each row's first value.
        limits: Where each row stops.
        deltas: Each row's step, which may be negative.
        backend: The backend to run on.

    >>> strew.ragged_range([0, 5, 9], [3, 5, 5], [1, 1, -2]).to_lists()
    [[0, 1, 2], [], [9, 7]]
    """
    op, given = call.op, {"starts": starts, "limits": limits, "deltas": deltas}
    inputs = {name: x if hasattr(x, "shape") else np.asarray(x) for name, x in given.items()}
    shapes = [x.shape for x in inputs.values() if x.shape] or [(1,)]
    if any(len(shape) > 1 or shape != shapes[0] for shape in shapes):
        found = ", ".join(str(x.shape) for x in inputs.values())
        raise ValueError(
            f"{op}: starts, limits and deltas have shapes {found}, "
            "but must be scalars, or 1-D and of one length."
        )
    for name, x in inputs.items():
        if dtypes.kind(x.dtype) not in ("int", "float"):
            raise TypeError(
                f"{op}: {name} must be real numbers, but the dtype is {dtypes.name(x.dtype)}."
            )
    own = [dtypes.native(x.dtype) for x in given.values() if hasattr(x, "shape")]
    dtype = _common_dtype(own, any(type(x) is float for x in given.values()))
    # Deltas may be negative for any integer dtype.
    targets = dtype, dtype, dtype if dtypes.kind(dtype) == "float" else INT64
    cast = map(call.cast, inputs, inputs.values(), targets)
    first, step, splits, total = call.helper("RangeSplits", *cast, rows=shapes[0][0])
    plan = Plan(kernel="RaggedRange", op=op, shape=(total,), dtype=dtype)
    return Ragged(call.finish(plan, first, step, splits), splits)


def _common_dtype(own: list[DType], floats: bool) -> DType:
    """The dtype for arrays of these dtypes, beside Python numbers of which some may be `floats`."""
    if not own or (floats and all(dtype.kind in "iu" for dtype in own)):
        return FLOAT64 if floats else INT64
    if len(set(own)) == 1:
        return own[0]
    common = np.result_type(*(dtypes.FLOAT32 if dtypes.is_bfloat16(d) else d for d in own))
    # NumPy would make floats of uint64 beside a signed integer.
    integers = all(dtype.kind in "iu" for dtype in own)
    return np.dtype(np.uint64) if common.kind == "f" and integers else common
