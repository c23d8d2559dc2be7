"""Callers of the kernels that `reference/torch_scatter.py` describes."""

from __future__ import annotations

from math import prod
from typing import Any

from ..._base.dtypes import INT32, INT64, Shape
from . import abi
from .abi import Machine


def range_ids(machine: Machine, pointers: Any, length: int) -> Any:
    *batches, width = pointers.shape
    ids = machine.empty((*batches, length), INT32)
    machine.call(abi.RANGE_IDS, prod(batches), width, length, pointers, ids)
    return ids


def take_winners(
    machine: Machine, data: Any, picks: Any, axis: int, dim: int, end: int, shape: Shape
) -> tuple[Any, Any]:
    results = machine.empty(shape, data.dtype), machine.empty(shape, INT64)
    sizes = prod(shape[:axis]), prod(data.shape[axis:end]), picks.shape[axis], prod(shape[end:])
    along = prod(shape[dim + 1 : end]), data.shape[dim]
    machine.call(abi.TAKE_WINNERS, sizes, along, data.dtype.itemsize, data, picks, results)
    return results
