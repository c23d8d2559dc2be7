"""Planning gathers, which many ops run as a step."""

from __future__ import annotations

from math import prod
from typing import Any

from . import dtypes
from .dtypes import DType, Shape
from .indexing import Indexing
from .plans import GatherPlan
from .scalars import Frozen, scalar

ROWS = "the number of rows"


def plan_take(
    op: str,
    x: Any,
    indices: Any,
    axis: int = 0,
    batch: int = 0,
    default: Frozen | None = None,
    **more: Any,
) -> GatherPlan:
    """A gather along one axis of `x`, which shares `batch` leading axes with the indices."""
    shape, own = x.shape, indices.shape[batch:]
    layout = {"batches": prod(shape[:batch]), "repeat": prod(shape[batch:axis]), "group": prod(own)}
    indexing = Indexing.of(
        indices, **layout, dims=(shape[axis],), axis=axis, **{"bound": ROWS} | more
    )
    return plan_gather(op, indexing, shape[:axis] + own, shape[axis + 1 :], x.dtype, default)


def plan_gather(
    op: str, indexing: Indexing, lead: Shape, piece: Shape, dtype: DType, default: Frozen | None
) -> GatherPlan:
    fill = scalar(op, "default_value", default, dtypes.value_dtype(op, "x", dtype))
    return GatherPlan(
        kernel="Gather",
        op=op,
        shape=lead + piece,
        dtype=fill.dtype,
        indexing=indexing,
        width=prod(piece),
        default=fill,
    )
