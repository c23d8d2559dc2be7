"""GatherDot, and the helper kernels for steps of gradients."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._base.dtypes import FLOAT64, DType
from ..._base.errors import Problem
from ..._base.plans import GatherDotPlan
from ..._base.reductions import RUN_LENGTH
from . import casts
from .arrays import DeviceArray, empty
from .grouping import Grouping, group, ids_of, recall
from .indexing import DROPPED, arange, flat_ids
from .programs import gradients
from .reducing import bound_of, fold, overflows, refuse_overflow


def _rows(rows: DeviceArray, size: int) -> Tensor:
    values = casts.integers(rows)
    return values.masked_fill((values < 0) | (values >= size), DROPPED)


def _pair(
    targets: DeviceArray | None, cells: int, sources: DeviceArray | None, table: DeviceArray
) -> Grouping:
    """The rows of `table` that go to each cell. None stands for 0, 1, 2, ..."""
    size = table.shape[0]
    if sources is None:
        assert targets is not None
        return recall(targets.bits, (cells,), "drop") or group(_rows(targets, cells), cells)
    rows = _rows(sources, size)
    if targets is None:
        places = arange(cells, rows)
        bounds = torch.stack([places, (rows >= 0).long(), places], 1)
        return Grouping(rows, bounds, places, places, cells, size, longest=1, is_dense=True)
    groups = group(_rows(targets, cells).masked_fill(rows < 0, DROPPED), cells)
    return replace(groups, order=rows.index_select(0, groups.order))


def gather_dot(
    plan: GatherDotPlan, a_rows: DeviceArray, a: DeviceArray, b_rows: DeviceArray, b: DeviceArray
) -> DeviceArray:
    ones, _ = ids_of(plan.indexing, a_rows)
    is_checked = recall(b_rows.bits, plan.other.dims, plan.other.mode) is not None
    others = b_rows.bits if is_checked else flat_ids(plan.other, b_rows, Problem.BAD_SOURCE_INDEX)
    given: dict[str, Any] = {"left_rows": ones.contiguous(), "right_rows": others.contiguous()}
    given |= {"heads": plan.heads, "width": plan.width, "lanes": prod(plan.shape)}

    def dots(dtype: DType) -> DeviceArray:
        left, right = (casts.convert(x, dtype).typed() for x in (a, b))
        result = empty(plan.shape, dtype, a.device)
        gradients.row_dots(out=result.typed(), left=left, right=right, **given)
        return result

    result = dots(plan.compute)
    if plan.compute.kind in "iu":
        bound = bound_of("sum", plan.width, a.dtype, b.dtype)
        refuse_overflow(overflows(result.bits, plan.dtype, bound, lambda: dots(FLOAT64).typed()))
    return casts.convert(result, plan.dtype)


def count_winners(
    left_rows: DeviceArray,
    right: DeviceArray,
    right_rows: DeviceArray | None,
    count: int,
    largest: bool,
) -> tuple[DeviceArray, DeviceArray]:
    shape, groups = (count, *right.shape[1:]), _pair(left_rows, count, right_rows, right)
    best = fold("max" if largest else "min", groups, right.typed(), prod(shape[1:])).view(shape)
    ties = _sum_matches(groups, best, right.typed(), None)
    return casts.of_floats(best), casts.of_integers(ties, np.dtype(f"i{right.dtype.itemsize}"))


def _sum_matches(groups: Grouping, own: Tensor, data: Tensor, terms: Tensor | None) -> Tensor:
    result = torch.zeros_like(own, dtype=torch.int64 if terms is None else None)
    given: dict[str, Any] = {"data": data, "terms": terms}
    width = prod(own.shape[1:])
    gradients.sum_matches(out=result, own=own, **given, **groups.arguments(width, RUN_LENGTH))
    if len(own) and (runs := groups.runs()):
        totals = result.new_zeros((runs.runs.cells, width))
        gradients.sum_matches(
            out=totals, own=own[runs.totals.ids], **given, **runs.runs.arguments(width)
        )
        fold("sum", runs.totals, totals, width, table=result)
    return result


def sum_matches(
    left: DeviceArray,
    left_rows: DeviceArray | None,
    right: DeviceArray,
    right_rows: DeviceArray | None,
    values: DeviceArray,
) -> DeviceArray:
    groups = _pair(left_rows, left.shape[0], right_rows, right)
    return casts.of_floats(_sum_matches(groups, left.typed(), right.typed(), values.typed()))
