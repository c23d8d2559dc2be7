"""SegmentScan."""

from __future__ import annotations

from math import prod
from typing import Any

import torch
from torch import Tensor

from ..._base.order_plans import ScanPlan
from ..._base.reductions import RUN_LENGTH, can_overflow
from . import casts
from .arrays import DeviceArray, bits_of, full, of_indices
from .grouping import Grouping, groups_of
from .indexing import DROPPED, arange
from .moves import take_rows
from .programs import reductions
from .reducing import (
    as_float64,
    as_int64,
    bound_of,
    fold,
    from_int64,
    overflows,
    refuse_overflow,
    start_of,
)
from .statistics import skipped_among


def running(name: str, groups: Grouping, data: Tensor, width: int) -> Tensor:
    """Each entry's running result, as [repeat, entries, width]. A dropped one has 0."""
    data = data.contiguous().view(groups.repeat, groups.entries, width)
    out = torch.zeros_like(data)
    given: dict[str, Any] = {"out": out, "data": data, "OP": name}
    runs = None if name == "prod" and data.is_floating_point() else groups.runs()
    short = groups.arguments(width, RUN_LENGTH) if runs else groups.arguments(width)
    reductions.scan(earlier=data, has_earlier=0, **given, **short)
    if runs:
        so_far = running(name, runs.totals, fold(name, runs.runs, data, width), width)
        earlier = so_far.roll(1, 1).masked_fill(runs.are_first(), start_of(name, data.dtype))
        reductions.scan(earlier=earlier, has_earlier=1, **given, **runs.runs.arguments(width))
    return out


def segment_scan(
    plan: ScanPlan, ids: DeviceArray, data: DeviceArray, mask: DeviceArray | None = None
) -> DeviceArray:
    groups, size = groups_of(plan.indexing, ids), prod(plan.shape)
    if not size:
        return full(plan.shape, plan.dropped, data.device)
    skipped = skipped_among(plan.skip_nan, mask, data)
    ahead = groups.reversed() if plan.reverse else groups
    if plan.decay != 1:
        terms = (
            data.typed() if skipped is None else data.typed().view(-1).masked_fill(skipped, -0.0)
        )
        given: dict[str, Any] = {
            "out": torch.zeros_like(terms),
            "decay": terms.new_full((), plan.decay),
        }
        reductions.fade(
            data=terms, exclusive=int(plan.exclusive), **given, **ahead.arguments(plan.width)
        )
        result, overflowed = casts.of_floats(given["out"]), None
    elif plan.name == "count":
        kept = (
            torch.ones(size, dtype=torch.int64, device=data.device)
            if skipped is None
            else (~skipped).long()
        )
        found = running("sum", ahead, kept, plan.width).view(-1)
        result, overflowed = of_indices(found - kept if plan.exclusive else found), None
    else:
        counted, width = (
            (groups, plan.width) if skipped is None else (groups.by_element(plan.width, skipped), 1)
        )
        result, overflowed = _inclusive(
            plan, counted.reversed() if plan.reverse else counted, data, width
        )
        if plan.exclusive or skipped is not None:
            sources = _latest(plan, ahead, skipped)
            result = take_rows(result, sources, 1, plan.nothing)
            overflowed = (
                overflowed if overflowed is None else overflowed.view(-1)[sources] & (sources >= 0)
            )
    bits = result.bits.reshape(groups.repeat, groups.entries, plan.width)
    if plan.indexing.mode == "drop" or plan.name == "last":
        bits = bits.masked_fill(groups.ids[:, None] < 0, bits_of(plan.dropped))
    refuse_overflow(overflowed)
    return DeviceArray(bits.reshape(plan.shape), plan.dtype)


def _inclusive(
    plan: ScanPlan, groups: Grouping, data: DeviceArray, width: int
) -> tuple[DeviceArray, Tensor | None]:
    """The running results at the values that count, and which of them overflow."""
    name, dtype = plan.name, plan.dtype
    if name == "last":
        return data, None
    if casts.is_float(dtype):
        found = running(name, groups, casts.floats(data), width)
        return casts.convert(casts.of_floats(found), dtype), None
    found, overflowed = running(name, groups, as_int64(data, name), width), None
    if can_overflow(name, dtype):
        bound = bound_of(name, groups.longest, data.dtype)
        overflowed = overflows(
            found, dtype, bound, lambda: running(name, groups, as_float64(data), width)
        )
    return from_int64(found, name, dtype), overflowed


def _latest(plan: ScanPlan, groups: Grouping, skipped: Tensor | None) -> Tensor:
    """For each element, the flat position of the last value that its result holds, or DROPPED."""
    size, shape = prod(plan.shape), (groups.repeat, groups.entries, plan.width)
    # The values that count are numbered from 1, in the order of the scan.
    numbers = size - arange(size, groups.ids) if plan.reverse else arange(size, groups.ids) + 1
    numbers = numbers if skipped is None else numbers.masked_fill(skipped, 0)
    found = running("max", groups, numbers, plan.width)
    if plan.exclusive:
        follows = (groups.group_at == groups.group_at.roll(1)) & (arange(shape[1], found) > 0)
        before = found[:, groups.order.roll(1)] * follows[:, None]
        found = torch.empty_like(found).index_copy_(1, groups.order, before)
    found = found.view(-1)
    return (size - found if plan.reverse else found - 1).masked_fill(found == 0, DROPPED)
