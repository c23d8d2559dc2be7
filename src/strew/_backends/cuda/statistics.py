"""SegmentStatistic, SegmentStatistics and SegmentSoftmax."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._base import dtypes
from ..._base.dtypes import FLOAT64, INT64
from ..._base.plans import SoftmaxPlan, StatisticPlan, StatisticsPlan
from ..._base.reductions import LONG_SEGMENT
from . import casts
from .arrays import DeviceArray, bits_of, empty, full, of_indices
from .grouping import Groups, groups_of
from .programs import statistics
from .reducing import reduce


def segment_softmax(plan: SoftmaxPlan, ids: DeviceArray, data: DeviceArray) -> DeviceArray:
    groups, data = groups_of(plan.indexing, ids), casts.convert(data, plan.dtype)
    if plan.indexing.mode == "drop":
        dropped = dtypes.convert(np.array(-np.inf if plan.log else 0.0), plan.dtype)
        result = full(plan.shape, np.asarray(dropped), data.device)
    else:
        result = empty(plan.shape, plan.dtype, data.device)
    given = groups.arguments(plan.width)
    statistics.softmax(
        out=result.typed(), data=data.typed(), long=LONG_SEGMENT, LOG=plan.log, **given
    )
    return result


def segment_statistic(plan: StatisticPlan, ids: DeviceArray, data: DeviceArray) -> DeviceArray:
    return _statistic(plan, groups_of(plan.indexing, ids), data, None)


def segment_statistics(
    plan: StatisticsPlan, ids: DeviceArray, data: DeviceArray, weights: DeviceArray | None = None
) -> Any:
    groups, rule = groups_of(plan.indexing, ids), plan.indexing
    if weights is not None:
        shape = rule.repeat, rule.group, plan.parts[0].width
        bits = weights.bits.reshape(shape if plan.weights == "value" else (rule.group, 1))
        weights = DeviceArray(bits.expand(shape), weights.dtype)
    results = tuple(_statistic(part, groups, data, weights) for part in plan.parts)
    return results if plan.several else results[0]


def _statistic(
    plan: StatisticPlan, groups: Groups, data: DeviceArray, weights: DeviceArray | None
) -> DeviceArray:
    rule, name, width = plan.indexing, plan.name, plan.width
    if 0 in plan.shape or not rule.count:
        return full(plan.shape, plan.default, data.device)
    data = casts.convert(data, plan.cast).reshape(rule.repeat, rule.group, width)
    if name in statistics.GOALS:
        result = _pick(plan, groups, data)
    elif name == "count":
        result = _or_default(plan, counts := _count(plan, groups, data), counts.bits == 0)
    elif name in ("var", "std", "logsumexp"):
        result = _by_program(plan, groups, casts.convert(data, plan.dtype), weights)
    elif weights is not None:
        result = _weighted(plan, groups, data, weights)
    else:
        data = casts.convert(data, plan.dtype)
        result = reduce(name, groups, data, width, plan.default, skip_nan=plan.skip_nan)
    return result.reshape(*plan.shape)


def _or_default(plan: StatisticPlan, found: DeviceArray, is_empty: Tensor) -> DeviceArray:
    bits = casts.convert(found, plan.dtype).bits
    return DeviceArray(bits.masked_fill(is_empty, bits_of(plan.default)), plan.dtype)


def _skipped(plan: StatisticPlan, *arrays: DeviceArray) -> Tensor:
    skipped = torch.zeros(arrays[0].shape, dtype=torch.bool, device=arrays[0].device)
    for x in arrays:
        if plan.skip_nan and casts.is_float(x.dtype):
            skipped |= casts.floats(x).isnan()
    return skipped


def _total(groups: Groups, terms: DeviceArray) -> DeviceArray:
    return reduce("sum", groups, terms, terms.shape[-1], np.zeros((), terms.dtype))


def _count(plan: StatisticPlan, groups: Groups, *arrays: DeviceArray) -> DeviceArray:
    return _total(groups, of_indices((~_skipped(plan, *arrays)).long()))


def _pick(plan: StatisticPlan, groups: Groups, data: DeviceArray) -> DeviceArray:
    """A position, or the first or last value that counts."""
    found = full((groups.repeat, groups.cells, plan.width), np.array(-1, INT64), data.device)
    statistics.position(
        out=found.bits,
        data=data.typed() if casts.is_float(data.dtype) else casts.ordered_integers(data),
        goal=statistics.GOALS.index(plan.name),
        skip_nan=int(plan.skip_nan),
        **groups.arguments(plan.width),
    )
    if plan.name in ("argmin", "argmax"):
        return _or_default(plan, found, found.bits < 0)
    values = DeviceArray(data.bits.gather(1, found.bits.clamp(min=0)), data.dtype)
    return _or_default(plan, values, found.bits < 0)


def _by_program(
    plan: StatisticPlan, groups: Groups, data: DeviceArray, weights: DeviceArray | None
) -> DeviceArray:
    result = full(plan.shape, plan.default, data.device)
    given = groups.arguments(plan.width)
    given |= {"out": result.typed(), "data": data.typed(), "skip_nan": int(plan.skip_nan)}
    if plan.name == "logsumexp":
        statistics.logsumexp(**given, long=LONG_SEGMENT)
    else:
        statistics.variance(
            **given,
            weights=None if weights is None else casts.convert(weights, FLOAT64).typed(),
            ddof=full((), np.array(plan.ddof, FLOAT64), data.device).typed(),
            std=int(plan.name == "std"),
        )
    return result


def _weighted(
    plan: StatisticPlan, groups: Groups, data: DeviceArray, weights: DeviceArray
) -> DeviceArray:
    """A sum or a mean. A skipped value adds zero, which changes no sum that starts from 0.0."""
    if not casts.is_float(plan.compute):
        terms = of_indices(casts.integers(data) * casts.integers(weights))
        return _or_default(plan, _total(groups, terms), _count(plan, groups, data).bits == 0)
    dtype = FLOAT64 if plan.name == "mean" else plan.compute
    skipped = _skipped(plan, data, weights)
    values = casts.convert(data, plan.compute, dtype).typed()
    factors = casts.convert(weights, FLOAT64, dtype).typed()
    total = _total(groups, casts.of_floats((values * factors).masked_fill(skipped, 0)))
    if plan.name == "sum":
        return _or_default(plan, total, _count(plan, groups, data, weights).bits == 0)
    mass = _total(groups, casts.of_floats(factors.masked_fill(skipped, 0))).typed()
    return _or_default(plan, casts.of_floats(total.typed() / mass), mass == 0)
