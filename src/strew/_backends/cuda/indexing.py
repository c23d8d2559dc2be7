"""From coordinates to cell ids. No kernel sees an index out of range, so none can trip on one."""

from __future__ import annotations

from math import prod

import torch
from torch import Tensor

from ..._base.errors import Fault, Problem
from ..._base.indexing import Indexing
from .arrays import DeviceArray
from .casts import integers

DROPPED = -1


def arange(count: int, like: Tensor | DeviceArray) -> Tensor:
    return torch.arange(count, device=like.device)


def require_within(values: Tensor, sizes: tuple[int, ...], problem: Problem) -> None:
    """Raise for the first of [N, len(sizes)] values that is out of range, after one small read."""
    if not values.numel():
        return
    lasts = [min(size, 2**63) - 1 for size in sizes]
    lows, highs = torch.stack(values.aminmax(dim=0)).tolist()
    if min(lows) < 0 or any(high > last for high, last in zip(highs, lasts, strict=True)):
        bad = [(x < 0) | (x > last) for x, last in zip(values.unbind(1), lasts, strict=True)]
        position = int(torch.stack(bad, 1).to(torch.int8).argmax())
        raise Fault(problem, position, int(values.reshape(-1)[position]))


def coordinates(
    rule: Indexing, indices: DeviceArray, problem: Problem = Problem.BAD_INDEX
) -> list[Tensor]:
    """Each coordinate's int64 column, with `mode` applied."""
    if not rule.dims:
        return []
    values = integers(indices).reshape(prod(indices.shape) // len(rule.dims), len(rule.dims))
    if rule.mode == "raise":
        require_within(values, rule.dims, problem)
    elif rule.mode != "drop" and 0 in rule.dims and len(values):
        raise Fault(problem, position := rule.dims.index(0), int(values[0, position]))
    if rule.mode == "raise" or not len(values):
        return list(values.unbind(1))
    unsigned = indices.dtype.kind == "u"
    pairs = zip(values.unbind(1), rule.dims, strict=True)
    return [_resolve(x, min(size, 2**63 - 1), rule.mode, unsigned) for x, size in pairs]


def _resolve(x: Tensor, size: int, mode: str, unsigned: bool) -> Tensor:
    """Among unsigned indices, a negative `x` stands for `x + 2**64`."""
    if mode == "drop":
        return x.masked_fill((x < 0) | (x >= size), DROPPED)
    if mode == "clip":
        return (x.masked_fill(x < 0, size) if unsigned else x).clamp(0, size - 1)
    wrapped = x % size
    return (
        torch.where(x < 0, (wrapped - (-(2**64) % size)) % size, wrapped) if unsigned else wrapped
    )


def flat_ids(rule: Indexing, indices: DeviceArray, problem: Problem = Problem.BAD_INDEX) -> Tensor:
    """Each list of coordinates as a row-major position within `rule.dims`, or DROPPED."""
    columns = coordinates(rule, indices, problem)
    if not columns:
        count = rule.batches * rule.group * rule.lanes
        return torch.zeros(count, dtype=torch.int64, device=indices.device)
    flat = columns[0]
    for column, size in zip(columns[1:], rule.dims[1:], strict=True):
        joined = flat * min(size, 2**63 - 1) + column
        drops = rule.mode == "drop"
        flat = joined.masked_fill((flat < 0) | (column < 0), DROPPED) if drops else joined
    return flat.contiguous()


def spread_out(rule: Indexing, flat: Tensor) -> Tensor:
    """The `rule.count` cell ids, from `flat_ids`."""
    if rule.count == 0 or rule.count == rule.group:
        return flat[: rule.count]
    local = flat.reshape(rule.batches, 1, rule.group, rule.lanes)
    block = arange(rule.batches * rule.repeat, flat).reshape(rule.batches, rule.repeat, 1, 1)
    ids = (block * prod(rule.dims) + local) * rule.lanes + arange(rule.lanes, flat)
    return ids.masked_fill(local < 0, DROPPED).reshape(-1)


def cell_ids(rule: Indexing, indices: DeviceArray, problem: Problem = Problem.BAD_INDEX) -> Tensor:
    return spread_out(rule, flat_ids(rule, indices, problem))


def first_repeat(order: Tensor, ordered: Tensor) -> tuple[int, int] | None:
    """From stably sorted ids: the first entry whose id has come before, and that earlier entry."""
    if len(order) < 2:
        return None
    repeats = (ordered[1:] == ordered[:-1]) & (ordered[1:] >= 0)
    position, place = order[1:].masked_fill(~repeats, len(order)).min(0)
    return None if (found := int(position)) == len(order) else (found, int(order[place]))


def places_in_runs(splits: Tensor, total: int) -> tuple[Tensor, Tensor]:
    """For each of the `total` elements that row splits cover, its row and its place in that row."""
    positions = arange(total, splits)
    rows = torch.searchsorted(splits, positions, right=True) - 1
    return rows, positions - splits[rows]


def splits_of(lengths: Tensor) -> Tensor:
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
