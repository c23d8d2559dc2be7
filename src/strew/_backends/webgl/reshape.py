"""Reshape, and the last step of every other kernel."""

from __future__ import annotations

from ..._base.plans import Plan
from .device import Device, DeviceArray
from .layout import packs_alike


def reshape(gl: Device, plan: Plan, x: DeviceArray) -> DeviceArray:
    if not x.packed or packs_alike(x.shape, plan.shape):
        return x.view(plan.shape)
    return gl.copy(gl.empty(plan.shape, x.dtype, packed=True), x)


def shaped(gl: Device, plan: Plan, flat: DeviceArray, *inputs: DeviceArray) -> DeviceArray:
    """Give a flat result its shape. It is packed if an input is, and its items are 32-bit."""
    if flat.dtype.itemsize == 4 and any(x.packed for x in inputs):
        return gl.copy(gl.empty(plan.shape, flat.dtype, packed=True), flat)
    return flat.view(plan.shape)
