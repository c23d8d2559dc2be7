"""Running an op on NumPy views of its tensors, or on their GPU."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arguments.arrays import is_nested
from ..._arguments.libraries import adapter_for
from ..._base import dtypes
from ..._declare import Arguments, Op
from ..._shortcuts import with_shortcuts
from . import devices, on_device
from .convert import from_numpy, to_numpy

try:
    # torch's threads spin between its ops, so the cpu backend does best to run on them.
    from ..._backends.cpu._native import borrow_threads as _borrow_threads
except ImportError:
    _borrow_threads = bool

# Gives None, unless `torch.compile` would try to compile the next function that is called.
compiler_hook = getattr(torch._C._dynamo.eval_frame, "get_eval_frame_callback", lambda: None)


def run(op: Op, arguments: Arguments) -> Any:
    device, out = devices.find(op, arguments), arguments.get("out")
    result = _on_host(op, arguments) if device is None else on_device.run(op, arguments, device)
    if out is None:
        return wrap(result)
    if isinstance(out, Tensor):
        # This tells autograd that whatever it saved of `out` is stale.
        torch.autograd.graph.increment_version(out)
    return out


def _on_host(op: Op, arguments: Arguments) -> Any:
    views = dict(arguments)
    for name, x in arguments.items():
        if isinstance(x, Tensor):
            views[name] = to_numpy(op.title, name, x.cpu() if x.is_cuda else x)
    # A list may still hold tensors, which the public function would send back here.
    direct, borrowed = adapter_for(op.title, views.values()), _borrow_threads(True)
    try:
        return op.run(views) if direct else with_shortcuts(op)(**views)
    finally:
        _borrow_threads(borrowed)


def has_levels(op: Op, name: str, value: Any) -> bool:
    return op.roles[name].kind == "splits" and is_nested(value)


def parts(result: Any) -> tuple[Any, ...]:
    """A result's arrays, and its dense shape if it has one."""
    return tuple(result) if isinstance(result, tuple) else (result,)


def assemble(op: Op, items: Any) -> Any:
    """The inverse of `parts`."""
    if op.container is not None:
        return op.container(*items)
    return items[0] if len(items) == 1 else tuple(items)


def wrap(result: Any) -> Any:
    """Arrays become tensors, except those of strings and times, which torch cannot hold."""
    if isinstance(result, np.ndarray):
        return result if dtypes.kind(result.dtype) in ("string", "time") else from_numpy(result)
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(wrap, result))
    return result
