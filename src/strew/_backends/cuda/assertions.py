"""Checks that the device makes by itself, so that the host need not wait for it."""

from __future__ import annotations

from contextvars import ContextVar

import torch
from torch import Tensor

# `strew.torch_scatter` sets this: as in torch's own ops, a fault is then a device-side assertion.
preferred = ContextVar("strew.assertions", default=False)


def is_left_to_device(faults: Tensor, message: str) -> bool:
    """Assert that there is no fault, if that is preferred, or if a CUDA graph forbids a read."""
    is_captured = (
        faults.is_cuda and type(faults) is Tensor and torch.cuda.is_current_stream_capturing()
    )
    if is_left := preferred.get() or is_captured:
        torch._assert_async(~faults.any(), f"strew: {message}")
    return is_left
