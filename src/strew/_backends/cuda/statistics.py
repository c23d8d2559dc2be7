"""SegmentStatistics and SegmentSoftmax, in the steps that `reference` takes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._base import dtypes
from ..._base.plans import SoftmaxPlan, StatisticsPlan
from ..._base.reductions import Reduction, unknown
from ..._base.statistics import Statistic
from . import casts
from .arrays import DeviceArray, bits_of, full, of_indices
from .grouping import Grouping, groups_of
from .indexing import arange
from .reducing import as_float64, counts, fold, reduce, sizes_of, spread, start_of

_NOWHERE = 2**63 - 1


def _exponentials(groups: Grouping, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The largest values, the data less those, the exponentials of that, and their sums."""
    top = fold("max", groups, x, x.shape[2])
    shifted = x - spread(groups, top.masked_fill(top == -np.inf, 0))
    terms = casts.apply("exp", shifted)
    return top, shifted, terms, fold("sum", groups, terms, x.shape[2])


def segment_softmax(plan: SoftmaxPlan, ids: DeviceArray, data: DeviceArray) -> DeviceArray:
    groups, dropped = groups_of(plan.indexing, ids), -np.inf if plan.log else 0.0
    if 0 in plan.shape or not groups.cells:
        return full(
            plan.shape, np.asarray(dtypes.convert(np.array(dropped), plan.dtype)), data.device
        )
    x = casts.convert(data, plan.compute).typed().view(groups.repeat, -1, plan.width)
    _, shifted, terms, sums = _exponentials(groups, x)
    sums = sums.masked_fill(sums == 0, 1)  # All -inf: the weights are 0, and stay so.
    result = (
        shifted - spread(groups, casts.apply("log", sums))
        if plan.log
        else terms / spread(groups, sums)
    )
    if plan.indexing.mode == "drop":
        result = result.masked_fill(groups.ids[:, None] < 0, dropped)
    return casts.rounded(result, plan.dtype).reshape(*plan.shape)


def skipped_among(skip_nan: bool, mask: DeviceArray | None, *arrays: DeviceArray | None) -> Any:
    """Which elements are masked or NaN, as a flat tensor. None if none can be."""
    skipped = None if mask is None else mask.bits.reshape(-1) != 0
    for x in arrays:
        if skip_nan and x is not None and casts.is_float(x.dtype):
            missing = casts.floats(x).isnan().reshape(-1)
            skipped = missing if skipped is None else skipped | missing
    return skipped


def segment_statistics(plan: StatisticsPlan, *inputs: DeviceArray) -> Any:
    rule, (weights, mask) = plan.indexing, plan.optional(inputs)
    groups, shape = groups_of(rule, inputs[0]), (rule.repeat, rule.group, plan.width)
    data = casts.convert(inputs[1], plan.parts[0].cast).reshape(*shape)
    if weights is not None:
        bits = weights.bits.reshape(shape if plan.weights == "value" else (rule.group, 1))
        weights = DeviceArray(bits.expand(shape), weights.dtype)
    skipped, results = skipped_among(plan.skip_nan, mask, data, weights), []
    if (
        skipped is not None
        and not plan.several
        and plan.parts[0].name in ("argmin", "argmax")
        and 0 not in (*plan.shape, rule.count)
    ):
        found = _position(plan.parts[0].name[3:], groups, data, skipped.view(shape))
        return of_indices(
            found.masked_fill(found == _NOWHERE, plan.parts[0].default.item())
        ).reshape(*plan.shape)
    kept = groups if skipped is None else groups.by_element(plan.width, skipped)
    for number, part in enumerate(plan.parts):
        own = kept
        if weights is not None and part.name != "sum":  # A sum keeps such a value, as a term of 0.
            is_zero = as_float64(weights).reshape(-1) == 0
            own = groups.by_element(plan.width, is_zero if skipped is None else is_zero | skipped)
        if 0 in plan.shape or not rule.count:
            result = full(plan.shape, part.default, data.device)
        else:
            flat = shape if own is groups else (1, -1, 1)
            result = _statistic(
                plan, number, own, data.reshape(*flat), weights and weights.reshape(*flat)
            )
        results.append(result.reshape(*plan.shape))
    return tuple(results) if plan.several else results[0]


def _statistic(
    plan: StatisticsPlan,
    number: int,
    groups: Grouping,
    data: DeviceArray,
    weights: DeviceArray | None,
) -> DeviceArray:
    part, width = plan.parts[number], data.shape[2]
    name, is_empty = part.name, sizes_of(groups) == 0
    if name == "count":
        return counts(groups, width, part.default)
    if name in ("argmin", "argmax"):
        found = _position(name[3:], groups, data) // (plan.width // width) % plan.indexing.group
        return of_indices(found.masked_fill(is_empty, part.default.item()))
    if name in ("mean", "var", "std"):
        table, mass = _moment(
            name, groups, as_float64(data), as_float64(weights) if weights else None, plan.ddof
        )
        return _or_default(part, table, mass == 0)
    if name == "logsumexp":
        top, _, _, sums = _exponentials(groups, casts.convert(data, part.compute).typed())
        return _or_default(
            part, torch.where(top.isfinite(), top + casts.apply("log", sums), top), is_empty
        )
    if name not in ("sum", "prod", "min", "max", "first", "last"):
        raise unknown(name, "The cuda backend")
    if weights is not None and casts.is_float(part.compute):
        factors = casts.convert(weights, dtypes.FLOAT64, part.compute).typed()
        terms = casts.convert(data, part.compute).typed().masked_fill(as_float64(weights) == 0, 0)
        data, weights = casts.of_floats(terms * factors), None
    types: dict[str, Any] = {"source": part.source, "cast": part.cast, "accumulator": part.compute}
    reduction = Reduction(
        name=name, **types, result=part.dtype, start=part.default, default=part.default
    )
    return reduce(reduction, groups, data, width, weights=weights, part=number)


def _or_default(part: Statistic, found: Tensor, is_empty: Tensor) -> DeviceArray:
    bits = casts.rounded(found, part.dtype).bits
    return DeviceArray(bits.masked_fill(is_empty, bits_of(part.default)), part.dtype)


def _position(
    name: str, groups: Grouping, data: DeviceArray, skipped: Tensor | None = None
) -> Tensor:
    """The row of the first tie for each extreme, or of the first NaN, among those not skipped."""
    x = casts.floats(data) if casts.is_float(data.dtype) else casts.ordered_integers(data)
    x = x if skipped is None else x.masked_fill(skipped, start_of(name, x.dtype))
    wins = (x == spread(groups, fold(name, groups, x, x.shape[2]))) | (x != x)
    wins = wins if skipped is None else wins & ~skipped
    return fold(
        "min", groups, torch.where(wins, arange(x.shape[1], x)[:, None], _NOWHERE), x.shape[2]
    )


def _moment(
    name: str, groups: Grouping, x: Tensor, weights: Tensor | None, ddof: float
) -> tuple[Tensor, Tensor]:
    """A mean, a variance or its root, and the count or the sum of the weights."""

    def total(terms: Tensor) -> Tensor:
        return fold("sum", groups, terms, x.shape[2])

    if name == "mean":
        mass = sizes_of(groups).double() if weights is None else total(weights)
        return total(x if weights is None else x * weights) / mass, mass
    if weights is not None:
        weights = weights.masked_fill(~x.isfinite(), np.nan)
    mass = sizes_of(groups).double() if weights is None else total(weights)

    def moments(origin: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        distances = x - spread(groups, origin)
        terms = distances if weights is None else distances * weights
        sums, squares = total(terms), total(terms * distances)
        return sums, squares, squares - sums * (sums / mass)

    # Measured from the first value, and again from the mean where over five bits cancel.
    firsts = fold("min", replace(groups, repeat=1), arange(x.shape[1], x), 1).view(-1)
    origin = x.index_select(1, firsts.clamp(max=x.shape[1] - 1))
    sums, squares, left = moments(origin)
    again = ~((squares * 0.03125 <= left) & (squares < np.inf)) & ~sums.isnan() & (mass != 0)
    sums, squares, left = moments(torch.where(again, origin + sums / mass, origin))
    left = left.masked_fill((left < 0) & (left >= squares * -(2.0**-40)), 0)
    left = left.masked_fill((squares == np.inf) & ~sums.isnan(), np.inf)
    variance = left / ((mass - ddof).clamp(min=0) if ddof else mass)
    return casts.apply("sqrt", variance) if name == "std" else variance, mass
