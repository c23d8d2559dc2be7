"""Reducing grouped rows into a table, for every real dtype."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np
import torch
from torch import Tensor

from ..._base import dtypes
from ..._base.dtypes import FLOAT64, Array, DType
from ..._base.errors import Fault, Problem
from ..._base.reductions import REDUCERS, RUN_LENGTH, Reduction, can_overflow, identity, unknown
from . import casts
from .arrays import DeviceArray, bits_of, full, of_indices
from .assertions import is_left_to_device
from .grouping import Grouping
from .indexing import arange
from .programs import moves, reductions

AVERAGES = ("mean", "sqrtn")
_NUMPY: dict[torch.dtype, DType] = {
    torch.float32: np.dtype("f4"),
    torch.float64: FLOAT64,
    torch.int64: dtypes.INT64,
}


def start_of(name: str, dtype: torch.dtype) -> Any:
    return identity(name, _NUMPY[dtype]).item()


def fold(
    name: str,
    groups: Grouping,
    data: Tensor,
    width: int,
    dtype: torch.dtype | None = None,
    *,
    default: Any = None,
    table: Tensor | None = None,
    onto: bool = False,
    keeps_sign: bool = False,
    weights: Tensor | None = None,
) -> Tensor:
    """Each group's sum, prod, min or max in `dtype`, as [repeat, cells, width].

    The cells of `table` that a group reaches are overwritten, or with `onto` are its first operand.
    Without a table, the others hold `default`, or else the identity. Weights are [entries, heads],
    in the order of `groups.order`. A long group goes in runs, which are summed side by side.
    """
    dtype, shape = dtype or data.dtype, (groups.repeat, groups.cells, width)
    start = start_of(name, dtype)
    fill = data.new_full((), start if default is None else default, dtype=dtype)
    fills = table is None and groups.is_dense
    if table is None:
        table = (
            fill.new_empty(shape)
            if fills
            else fill.expand(shape).clone(memory_format=torch.contiguous_format)
        )
    heads = 1 if weights is None else weights.shape[1]
    given: dict[str, Any] = {
        "data": data.contiguous(),
        "weights": weights,
        "heads": heads,
        "default": fill,
        "OP": name,
    }
    given["keeps_sign"] = int(keeps_sign)
    # Rounding makes a product of floats depend on its order.
    runs = None if name == "prod" and dtype.is_floating_point else groups.runs(int(onto))
    short = groups.arguments(width, RUN_LENGTH - onto) if runs else groups.arguments(width)
    reductions.reduce(out=table, fills=int(fills), onto=int(onto), **given, **short)
    if runs:
        totals = None
        if onto:  # Adding to -0.0 changes no number.
            own = table.view(shape)[:, runs.totals.ids]
            totals = torch.where(
                runs.are_first(), own, -0.0 if name == "sum" and dtype.is_floating_point else start
            )
        totals = (
            fill.new_empty((groups.repeat, runs.runs.cells, width))
            if totals is None
            else totals.contiguous()
        )
        reductions.reduce(
            out=totals, fills=1 - onto, onto=int(onto), **given, **runs.runs.arguments(width)
        )
        fold(name, runs.totals, totals, width, table=table, keeps_sign=onto or keeps_sign)
    return table.view(shape)


def spread(groups: Grouping, table: Tensor) -> Tensor:
    """Each entry's cell of a table, as [repeat, entries, width]. A dropped one gets any."""
    return table.index_select(1, groups.ids.clamp(min=0))


def sizes_of(groups: Grouping) -> Tensor:
    """The number of entries in each cell, as [cells, 1]."""
    if groups.is_dense:
        return groups.bounds[:, 1:2]
    sizes = groups.bounds.new_zeros(groups.cells)
    return sizes.index_add_(0, groups.bounds[:, 2], groups.bounds[:, 1])[:, None]


def as_int64(x: DeviceArray, name: str) -> Tensor:
    """Programs know one integer type. Its sums and products end in the same bits as any other's."""
    return casts.ordered_integers(x) if name in ("min", "max") else casts.integers(x)


def from_int64(x: Tensor, name: str, dtype: DType) -> DeviceArray:
    flipped = name in ("min", "max") and dtype == np.uint64
    return casts.of_integers(x ^ casts.SIGN if flipped else x, dtype)


def as_float64(x: DeviceArray) -> Tensor:
    return casts.convert(x, FLOAT64).typed()


def overflows(
    totals: Tensor, dtype: DType, bound: float, estimate: Callable[[], Tensor]
) -> Tensor | None:
    """Which integer totals, worked out with wrapping, do not fit. None if `bound` rules it out.

    `estimate` works them out in float64. Wrapping costs far more than rounding does.
    """
    if bound <= np.iinfo(dtype).max:
        return None
    found = casts.integers(casts.of_integers(totals, dtype)) != totals
    if bound >= 2**63:
        wide = DeviceArray(totals, np.dtype("u8" if dtype.kind == "u" else "i8"))
        found |= (estimate() - as_float64(wide)).abs() > 2.0**62
    return found


def bound_of(name: str, terms: int, *factors: DType) -> float:
    """The most that a total of so many values, or products of values, can be."""
    largest = np.prod([1 if x.kind == "b" else 256.0**x.itemsize for x in factors])
    return float(largest * terms if name == "sum" else 1 if largest == 1 else np.inf)


def _must_raise(overflowed: Tensor | None) -> TypeGuard[Tensor]:
    if overflowed is None or is_left_to_device(overflowed, "a total does not fit its dtype."):
        return False
    return bool(overflowed.any())


def refuse_overflow(overflowed: Tensor | None, part: int = 0) -> None:
    if _must_raise(overflowed):
        raise Fault(Problem.OVERFLOW, int(overflowed.reshape(-1).to(torch.int8).argmax()), part)


def _copy_rows(
    groups: Grouping, data: DeviceArray, width: int, table: DeviceArray, last: bool
) -> None:
    moves.keep_one(out=table.bits, data=data.dense(), last=int(last), **groups.arguments(width))


def reduce(
    reduction: Reduction,
    groups: Grouping,
    data: DeviceArray,
    width: int,
    table: DeviceArray | None = None,
    include_self: bool = False,
    weights: DeviceArray | None = None,
    part: int = 0,
) -> DeviceArray:
    """The table of results. `data` has been cast, and any weights are arranged as the order is.

    `table` is contiguous, and of the result's dtype. It is updated, unless there is an error.
    """
    name, dtype, device = reduction.name, reduction.result, data.device
    shape = groups.repeat, groups.cells, width
    if REDUCERS[name].moves:
        table = table or full(shape, reduction.default, device)
        if not (include_self and name == "first"):
            _copy_rows(groups, casts.convert(data, dtype), width, table, name != "first")
        return table
    if name not in ("sum", "prod", "min", "max", *AVERAGES):
        raise unknown(name, "The cuda backend")
    factors = None if weights is None else weights.typed()
    if name not in AVERAGES and casts.is_float(dtype) and dtype.itemsize > 2:
        given = {"default": reduction.default.item(), "onto": include_self, "weights": factors}
        own = table.typed() if table else None
        found = fold(name, groups, casts.convert(data, dtype).typed(), width, table=own, **given)
        return table or casts.of_floats(found)

    # The other totals are wider than the result, so they are worked out for the groups alone.
    compact, cells = groups.compact(), groups.bounds[:, 2]
    first = DeviceArray(table.bits.view(shape)[:, cells], dtype) if table and include_self else None
    if casts.is_float(dtype):
        rows = _floats(reduction, compact, data, width, first, factors)
    else:
        rows, overflowed = _integers(name, dtype, compact, data, width, first, weights)
        if _must_raise(overflowed):
            places = (arange(groups.repeat, cells)[:, None] * groups.cells + cells)[..., None]
            position = (places * width + arange(width, cells))[overflowed].min()
            raise Fault(Problem.OVERFLOW, int(position), part)
    if table is None and groups.is_dense:
        return DeviceArray(
            rows.bits.masked_fill(sizes_of(groups) == 0, bits_of(reduction.default)), dtype
        )
    table, places = table or full(shape, reduction.default, device), arange(len(cells), cells)
    bounds = torch.stack([places, groups.bounds[:, 1].clamp(max=1), cells], 1)
    _copy_rows(
        replace(groups, order=places, bounds=bounds, entries=len(cells)), rows, width, table, False
    )
    return table


def _floats(
    reduction: Reduction,
    groups: Grouping,
    data: DeviceArray,
    width: int,
    first: DeviceArray | None,
    weights: Tensor | None,
) -> DeviceArray:
    name, is_wide = reduction.name, reduction.accumulator == FLOAT64
    dtype = torch.float64 if is_wide else torch.float32
    if is_wide and (data.dtype != np.float32 or weights is not None):
        data = casts.convert(data, FLOAT64)
    table = first and casts.convert(first, reduction.accumulator).typed()
    given: dict[str, Any] = {"table": table, "onto": first is not None, "weights": weights}
    totals = fold("sum" if name in AVERAGES else name, groups, data.typed(), width, dtype, **given)
    if name in AVERAGES:
        if weights is None:
            divisors = (sizes_of(groups) + (first is not None)).to(dtype)
        else:
            in_order = replace(groups, order=arange(len(weights), weights))
            terms, heads = weights * weights if name == "sqrtn" else weights, weights.shape[1]
            divisors = fold("sum", in_order, terms, heads).repeat_interleave(width // heads, 2)
        divisors = casts.apply("sqrt", divisors) if name == "sqrtn" else divisors
        totals = torch.where(divisors == 0, 0, totals / divisors)
    return casts.rounded(totals, reduction.result)


def _integers(
    name: str,
    dtype: DType,
    groups: Grouping,
    data: DeviceArray,
    width: int,
    first: DeviceArray | None,
    weights: DeviceArray | None,
) -> tuple[DeviceArray, Tensor | None]:
    """The results, and which of them overflow. Here any weights have the data's shape."""

    def totals(read: Callable[[DeviceArray], Tensor]) -> Tensor:
        terms = read(data) if weights is None else read(data) * read(weights)
        table = read(first).clone() if first else None
        return fold(name, groups, terms, width, table=table, onto=first is not None)

    found, overflowed = totals(lambda x: as_int64(x, name)), None
    if can_overflow(name, dtype):
        sources = [x.dtype for x in (data, weights) if x is not None]
        bound = (
            bound_of(name, groups.longest, *sources) + (first is not None) * 256.0**dtype.itemsize
        )
        overflowed = overflows(found, dtype, bound, lambda: totals(as_float64))
    return from_int64(found, name, dtype), overflowed


def counts(groups: Grouping, width: int, default: Array) -> DeviceArray:
    sizes = sizes_of(groups)
    sizes = sizes.masked_fill(sizes == 0, default.item())
    return of_indices(sizes.expand(groups.repeat, -1, width).contiguous())
