"""The kernels that only place values: gathers, one-hots, ragged arrays and the reshape."""

from __future__ import annotations

from math import prod

import numpy as np
import torch
from torch import Tensor

from ..._base.dtypes import Array
from ..._base.plans import GatherPlan, MultiHotPlan, OneHotPlan, Plan, RaggedRowsPlan
from . import casts
from .arrays import DeviceArray, bits_of, empty, full, of_indices
from .grouping import ids_of
from .indexing import DROPPED, arange, cell_ids, places_in_runs
from .programs import moves


def take_rows(
    x: DeviceArray, ids: Tensor, width: int, default: Array | None = None, repeat: int = 1
) -> DeviceArray:
    """[repeat * len(ids), width], from `x` as [repeat, -1, width]. DROPPED takes the default."""
    result = empty((repeat * len(ids), width), x.dtype, x.device)
    if not prod(result.shape):
        return result
    out, data, cells = result.bits, x.dense(), prod(x.shape) // (repeat * width)
    default = np.zeros((), x.dtype) if default is None else default
    if (
        (each := 8 // x.dtype.itemsize) > 1
        and cells
        and not (width % each or data.storage_offset() % each)
    ):
        out, data = (part.view(-1).view(torch.int64) for part in (out, data))
        default, width = np.frombuffer(default.tobytes() * each, np.int64), width // each
    columns = max(n for n in moves.COLUMNS if n == 1 or n < 2 * width)
    sizes = {"count": len(ids), "cells": cells, "width": width, "COLUMNS": columns}
    fill = full((), default, x.device).bits
    moves.take(
        out=out, data=data, default=fill, ids=ids, **sizes, lanes=repeat * len(ids) * columns
    )
    return result


def reshape(plan: Plan, x: DeviceArray) -> DeviceArray:
    return x.reshape(*plan.shape)


def gather(plan: GatherPlan, indices: DeviceArray, x: DeviceArray) -> DeviceArray:
    ids, repeat = ids_of(plan.indexing, indices)
    return take_rows(x, ids, plan.width, plan.default, repeat).reshape(*plan.shape)


def _switch_on(plan: OneHotPlan | MultiHotPlan, ids: Tensor, off: Array) -> DeviceArray:
    size = prod(plan.shape)
    padded = full((size + 1,), off, ids.device).bits  # Dropped ids go to the extra cell.
    padded.scatter_(0, ids.masked_fill(ids < 0, size), bits_of(plan.on))
    return DeviceArray(padded[:size].reshape(plan.shape), plan.dtype)


def one_hot(plan: OneHotPlan, indices: DeviceArray) -> DeviceArray:
    return _switch_on(plan, cell_ids(plan.indexing, indices), plan.off)


def multi_hot(plan: MultiHotPlan, values: DeviceArray, splits: DeviceArray) -> DeviceArray:
    columns = cell_ids(plan.indexing, values)
    rows, _ = places_in_runs(splits.dense(), len(columns))
    ids = (rows * plan.shape[1] + columns).masked_fill(columns < 0, DROPPED)
    return _switch_on(plan, ids, np.zeros((), plan.dtype))


def ragged_to_dense(
    plan: RaggedRowsPlan, values: DeviceArray, starts: DeviceArray, ends: DeviceArray
) -> DeviceArray:
    ids = starts.bits[:, None] + arange(plan.length, starts)
    ids = ids.masked_fill(ids >= ends.bits[:, None], DROPPED).reshape(-1)
    return take_rows(values, ids, plan.width, plan.default).reshape(*plan.shape)


def ragged_gather(
    plan: RaggedRowsPlan, values: DeviceArray, starts: DeviceArray, splits: DeviceArray
) -> DeviceArray:
    rows, places = places_in_runs(splits.dense(), plan.shape[0])
    return take_rows(values, starts.bits[rows] + places, plan.width).reshape(*plan.shape)


def ragged_range(
    plan: Plan, starts: DeviceArray, deltas: DeviceArray, splits: DeviceArray
) -> DeviceArray:
    rows, places = places_in_runs(splits.dense(), plan.shape[0])
    values = starts.typed()[rows] + places * deltas.typed()[rows]
    wide = of_indices(values) if values.dtype == torch.int64 else casts.of_floats(values)
    return casts.convert(wide, plan.dtype)
