"""Which plans the backend runs. Each function gives the reason for a fallback, or None."""

from __future__ import annotations

from typing import Any

from ..._base import dtypes
from ..._base.dtypes import DType
from ..._base.reductions import REDUCERS


def can_move(dtype: DType) -> bool:
    return not dtypes.is_string(dtype) and dtype.itemsize in (1, 2, 4, 8)


def is_real(dtype: DType) -> bool:
    return dtypes.kind(dtype) in ("bool", "int", "float")


def of_move(plan: Any) -> str | None:
    return None if can_move(plan.dtype) else f"cuda does not cover {dtypes.name(plan.dtype)}"


def of_arithmetic(plan: Any) -> str | None:
    involved = [plan.dtype]
    if reduction := getattr(plan, "reduction", None):
        as_given = reduction.source == plan.dtype and not getattr(plan, "heads", 0)
        if REDUCERS[reduction.name].moves and as_given:
            return of_move(plan)
        involved += [reduction.source, reduction.cast]
    for part in [] if reduction else getattr(plan, "parts", [plan]):
        involved += [getattr(part, name) for name in ("source", "cast") if hasattr(part, name)]
    for dtype in involved:
        if not is_real(dtype):
            return f"cuda does not compute with {dtypes.name(dtype)}"
    return None
