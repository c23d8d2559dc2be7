"""Which device a call runs on. `torch.compile` traces this file."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._declare import Arguments, Op
from ..._engine import registry, scope
from ..._ops.segments import Segments
from .compiler import is_compiling
from .convert import check_device
from .lists import lists_tensors


def find(op: Op, arguments: Arguments) -> torch.device | None:
    """The GPU that the call's arrays are on, or None for a call on the host.

    As in torch, a 0-d CPU tensor goes with any device.
    """
    found: list[tuple[str, Tensor]] = []
    for name in (*op.arrays, "out"):
        found += _tensors(name, arguments.get(name))
    on_gpu = [(name, x) for name, x in found if not x.is_cpu]
    if not on_gpu:
        return torch.device("cpu") if found and is_interpreted(arguments.get("backend")) else None
    for name, x in on_gpu:
        check_device(op.title, name, x)
    first, device = on_gpu[0][0], on_gpu[0][1].device
    for name, x in found:
        if x.device != device and (x.ndim or not x.is_cpu or name == "out"):
            raise ValueError(
                f"{op.title}: {first} is on device {device}, but {name} is on {x.device}. "
                "To move one, call .to(device)."
            )
    return device


def _tensors(name: str, value: Any) -> list[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        return [(name, value)]
    if isinstance(value, Segments):  # One that is on the host is copied to wherever it is needed.
        ids = value._ids
        return [(name, ids)] if isinstance(ids, Tensor) and not ids.is_cpu else []
    if not lists_tensors(value):
        return []
    return [pair for n, item in enumerate(value) for pair in _tensors(f"{name}[{n}]", item)]


def is_interpreted(backend: Any = None) -> bool:
    """Whether the call is for cuda in Triton's interpreter, where the CPU stands for a GPU."""
    return not is_compiling() and names_interpreter(backend)


def names_interpreter(backend: Any = None) -> bool:
    slot = registry.resolve(scope.current().backend if backend is None else backend)
    return slot.name == "cuda" and bool(slot.backend.interpreted)


# This is `torch.compiler.assume_constant_result`, which would import the whole compiler.
vars(names_interpreter)["_dynamo_marked_constant"] = True


def is_on_device(x: Tensor) -> bool:
    return x.is_cuda or (x.is_cpu and is_interpreted())


def bring(op: Op, arguments: Arguments, device: torch.device | None) -> Arguments:
    """The arguments, with every array that is a tensor on `device`."""
    if device is None:
        return arguments
    return {name: _move(x, device) if name in op.arrays else x for name, x in arguments.items()}


def _move(value: Any, device: torch.device) -> Any:
    if isinstance(value, Tensor):
        return value.to(device)
    return [_move(item, device) for item in value] if lists_tensors(value) else value


def as_operand(value: Any, device: torch.device) -> Any:
    """An array argument of a traced call, in which NumPy arrays are tensors too."""
    if isinstance(value, (list, tuple)):
        return [as_operand(item, device) for item in value]
    is_array = isinstance(value, (Tensor, np.ndarray, np.generic))
    return torch.as_tensor(value).to(device) if is_array else value
