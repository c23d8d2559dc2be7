"""Reducing grouped rows into a table, for every real dtype."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._base.dtypes import Array
from ..._base.reductions import LONG_SEGMENT, REDUCERS, unknown
from . import casts
from .arrays import DeviceArray, empty, full, of_indices
from .grouping import Groups
from .indexing import arange
from .programs import moves, reductions

AVERAGES = ("mean", "sqrtn")


def as_int64(x: DeviceArray, name: str) -> DeviceArray:
    """Programs know one integer type. Its sums and products end in the same bits as any other's."""
    return of_indices(casts.ordered_integers(x) if name in ("min", "max") else casts.integers(x))


def from_int64(x: DeviceArray, name: str, like: DeviceArray) -> DeviceArray:
    flipped = name in ("min", "max") and like.dtype == np.uint64
    return casts.of_integers(x.bits ^ casts.SIGN if flipped else x.bits, like.dtype)


def reduce(
    name: str,
    groups: Groups,
    data: DeviceArray,
    width: int,
    rest: Array | DeviceArray,
    include_self: bool = False,
    skip_nan: bool = False,
    weights: Tensor | None = None,
) -> DeviceArray:
    """The table of results, in the dtype of `data`.

    `rest` is the default for the cells that get no value, or a contiguous table to update, which
    may be overwritten. Weights are [entries, heads], in the order of `groups.order`.
    """
    shape, device = (groups.repeat * groups.cells, width), data.device
    moves_one = REDUCERS[name].moves
    if not (moves_one or casts.is_float(data.dtype) or data.dtype == np.int64):
        table = rest if isinstance(rest, DeviceArray) else full(shape, rest, device)
        wide = reduce(
            name, groups, as_int64(data, name), width, as_int64(table, name), include_self
        )
        return from_int64(wide, name, data)

    fills = not isinstance(rest, DeviceArray) and groups.is_dense and not moves_one
    if isinstance(rest, DeviceArray):
        table, default = rest, empty((), data.dtype, device)
    else:
        table = empty(shape, data.dtype, device) if fills else full(shape, rest, device)
        default = full((), rest, device)
    given: dict[str, Any] = groups.arguments(width)
    if moves_one:
        if not (include_self and name == "first"):
            moves.keep_one(out=table.bits, data=data.dense(), last=int(name != "first"), **given)
        return table
    if name not in ("sum", "prod", "min", "max", *AVERAGES):
        raise unknown(name, "The cuda backend")
    given |= {"out": table.typed(), "data": data.typed(), "default": default.typed()}
    given |= {"fills": int(fills), "sqrtn": int(name == "sqrtn"), "long": LONG_SEGMENT}
    if weights is None:
        flags = {"include_self": int(include_self), "skip_nan": int(skip_nan)}
        reductions.reduce(**given, **flags, OP="mean" if name in AVERAGES else name)
    else:
        heads = weights.shape[1]
        reductions.reduce_weighted(**given, weights=weights, heads=heads, MEAN=name in AVERAGES)
    return table


def multiples(groups: Groups, value: DeviceArray, width: int) -> tuple[Groups, DeviceArray]:
    """A sum of one integer, such as a count, as groups of a single row that holds the total."""
    _, lengths, cells = groups.bounds.unbind(1)
    places = arange(len(lengths), lengths)
    totals = (lengths * casts.integers(value))[:, None].expand(groups.repeat, -1, width)
    bounds = torch.stack([places, lengths.clamp(max=1), cells], 1)
    single = groups._replace(order=places, bounds=bounds, entries=len(places))
    return single, casts.of_integers(totals, value.dtype)
