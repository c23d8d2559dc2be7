"""Running an op on NumPy views of its tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._base import dtypes
from ..._ops.frameworks import title
from .arguments import Arguments, Op, is_nested
from .convert import from_numpy, to_numpy


def run(function: Op, arguments: Arguments) -> Any:
    op = title(function)
    result = function(**{name: _view(op, name, value) for name, value in arguments.items()})
    out = arguments.get("out")
    if out is None:
        return _wrap(result)
    if isinstance(out, Tensor):
        # Tells autograd that whatever it saved of `out` is stale.
        torch.autograd.graph.increment_version(out)
    return out


def _view(op: str, name: str, value: Any) -> Any:
    if isinstance(value, Tensor):
        return to_numpy(op, name, value)
    if is_nested(name, value):
        return [_view(op, f"{name}[{level}]", splits) for level, splits in enumerate(value)]
    return value


def _wrap(result: Any) -> Any:
    """Arrays become tensors, except those of strings and times, which torch cannot hold."""
    if isinstance(result, np.ndarray):
        return result if dtypes.kind(result.dtype) in ("string", "time") else from_numpy(result)
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(_wrap, result))
    return result
