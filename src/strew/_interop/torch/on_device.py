"""Running an op on the cuda backend, whose arrays share the tensors' memory."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arguments import float8
from ..._backends.cuda.backend import module
from ..._base import dtypes
from ..._base.dtypes import DType
from ..._declare import Arguments, Op
from ..._engine import registry
from ..._engine.dispatch import Call
from ..._ops.segments import Segments
from . import replay
from .convert import from_numpy, numpy_dtype, readable, to_numpy

_BYTES = np.dtype(np.uint8)


def run(op: Op, arguments: Arguments, device: torch.device) -> Any:
    """The op's result, with tensors for its arrays, except those of strings and times."""
    registry.resolve("cuda")
    given, moved = _without_float8(op, arguments)
    arrays: dict[int, Any] = {}  # Work in place is known by `out` being the very same array.

    def adopt(name: str, x: Any) -> Any:
        if isinstance(x, list | tuple) and name == "row_splits":
            return [adopt(name, item) if isinstance(item, Tensor) else item for item in x]
        if not isinstance(x, Tensor):
            return x
        if name != "out" and name not in op.arrays:  # A size or a default, which the host must see.
            return to_numpy(op.title, name, x.cpu())
        if id(x) not in arrays:
            dtype = numpy_dtype(op.title, name, x.dtype)
            dtype = _BYTES if moved is not None and float8.name_of(dtype) else dtype
            tensor = readable(op.title, name, x).detach().to(device)
            arrays[id(x)] = module("arrays").DeviceArray(tensor, dtype)
        return arrays[id(x)]

    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        runner = Call if replay.steps.get() is None else replay.Watched
        return _export(op.run({name: adopt(name, x) for name, x in given.items()}, runner), moved)


def _without_float8(op: Op, arguments: Arguments) -> tuple[Arguments, DType | None]:
    """`float8.as_bits`, for tensors that stay where they are."""
    names = [*op.traits.moves, "out"]
    tensors = {name: x for name in names if isinstance(x := arguments.get(name), Tensor)}
    eights = {name: x for name, x in tensors.items() if x.is_floating_point() and x.itemsize == 1}
    if not op.traits.moves or not eights:
        return arguments, None
    if names[0] not in eights:
        return arguments | {name: x.float() for name, x in eights.items() if name != "out"}, None
    dtype = eights[names[0]].dtype
    staying = {n: x for n, x in eights.items() if x.dtype == dtype and n != "default_value"}
    empty = np.empty(0, numpy_dtype(op.title, names[0], dtype))
    seen = {
        n: empty if n in staying else to_numpy(op.title, n, x.cpu()) for n, x in tensors.items()
    }
    bits, moved = float8.as_bits(op.title, op.traits.moves, op.defaults | arguments | seen)
    return bits | staying, moved


def _export(result: Any, moved: DType | None) -> Any:
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)([_export(part, moved) for part in result])
    if not isinstance(result, module("arrays").DeviceArray):
        return result
    dtype = moved if moved is not None and result.dtype == _BYTES else result.dtype
    if dtypes.kind(dtype) == "time":
        return module("arrays").download(result)
    # Detached, it is no view of a kernel's working memory in autograd's eyes.
    return result.bits.view(getattr(torch, float8.name_of(dtype) or dtypes.name(dtype))).detach()


def ids_on(device: torch.device, segments: Segments) -> Tensor:
    """The ids on that device, which the backend knows to be checked, and keeps grouped."""
    if device not in segments._placed:
        registry.resolve("cuda")
        ids = segments._ids
        with torch.inference_mode(False):  # A later call may save them for a gradient.
            ids = ids if isinstance(ids, Tensor) else from_numpy(np.array(ids))
            ids = ids.to(device, torch.int64, copy=True, memory_format=torch.contiguous_format)
            module("grouping").remember(ids, segments._count, segments._drops).measure()
        segments._placed[device] = ids
    placed: Tensor = segments._placed[device]
    return placed
