"""Kernels that only copy rows. Each works out which row goes where, and takes those."""

from __future__ import annotations

from dataclasses import replace

from ..._base.plans import GatherPlan, RaggedRowsPlan
from .device import UINT32, Device, DeviceArray
from .indexing import cell_ids
from .reshape import shaped


def gather(gl: Device, plan: GatherPlan, indices: DeviceArray, x: DeviceArray) -> DeviceArray:
    # Rows with no values need no ids, but their indices must still be checked.
    indexing = plan.indexing if plan.width else replace(plan.indexing, repeat=0)
    return _take(gl, plan, x, cell_ids(gl, indexing, indices), indices)


def ragged_to_dense(
    gl: Device, plan: RaggedRowsPlan, values: DeviceArray, starts: DeviceArray, ends: DeviceArray
) -> DeviceArray:
    inputs = {"starts": starts, "ends": ends, "padded_length": plan.length}
    picks = gl.map("padded_runs", starts.size * plan.length, UINT32, **inputs)
    return _take(gl, plan, values, picks)


def ragged_gather(
    gl: Device, plan: RaggedRowsPlan, values: DeviceArray, starts: DeviceArray, splits: DeviceArray
) -> DeviceArray:
    rows = plan.shape[0] if plan.width else 0
    return _take(
        gl, plan, values, gl.map("joined_runs", rows, UINT32, starts=starts, splits=splits)
    )


def _take(
    gl: Device,
    plan: GatherPlan | RaggedRowsPlan,
    x: DeviceArray,
    picks: DeviceArray,
    *more: DeviceArray,
) -> DeviceArray:
    return shaped(gl, plan, gl.take(x, picks, plan.width, gl.full(1, plan.default)), x, *more)
