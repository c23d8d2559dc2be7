"""Internal ops: steps of gradients that need no row of memory for each entry.

Their callers are strew's own rules, which pass tables of one dtype, float32 or float64, with rows
of one shape. `_backends/reference/gradients.py` says what each gives.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arguments import specs
from .._arguments.roles import Flag, Indices, OptionalIndices, Size, Values
from .._arguments.specs import Spec
from .._declare import internal
from .._engine.runner import Runner


def _infer_count_winners(a: specs.Given) -> Any:
    best = a.right.reshaped(a.count, *a.right.shape[1:])
    return best, Spec(best.shape, np.dtype(f"i{best.dtype.itemsize}"))


@internal(differentiable=False, infer=_infer_count_winners)
def count_winners(
    call: Runner,
    left_rows: Indices,
    right: Values,
    right_rows: OptionalIndices,
    count: Size,
    largest: Flag,
) -> Any:
    _check(call.op, (right, left_rows), (right, right_rows))
    return call.helper("CountWinners", left_rows, right, right_rows, count=count, largest=largest)


@internal(
    gradient_reads=("left", "right"),
    infer=lambda a: a.left,
    keeps_last_axes=("left", "right", "values"),
)
def sum_matches(
    call: Runner,
    left: Values,
    left_rows: OptionalIndices,
    right: Values,
    right_rows: OptionalIndices,
    values: Values,
) -> Any:
    _check(call.op, (left, left_rows), (right, right_rows), (values, right_rows))
    if values.shape != right.shape or (left_rows is None and right_rows is None):
        raise ValueError(f"{call.op}: the arguments do not fit each other.")
    return call.helper("SumMatches", left, left_rows, right, right_rows, values)


def _check(op: str, *sides: tuple[Any, Any]) -> None:
    """The kernels trust these shapes, and a saved program could name any."""
    forms = [
        (table.dtype, table.shape[1:], table.shape[:1] if rows is None else rows.shape)
        for table, rows in sides
    ]
    dtype, _, entries = forms[0]
    integers = all(rows is None or rows.dtype.kind in "iu" for _, rows in sides)
    alike = all(form == forms[0] for form in forms[1:])
    if not (alike and integers and len(entries) == 1 and dtype.char in "fd" and dtype.isnative):
        raise ValueError(f"{op}: the arguments do not fit each other.")
