"""`Segments` within a graph, where they travel as the tensors of their arrays."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor

from ..._ops.segments import Segments
from .convert import from_numpy, to_numpy


def is_compiling() -> bool:
    return torch.compiler.is_dynamo_compiling()


def take_apart(segments: Segments) -> tuple[Any, list[Any]]:
    """The ids, and the other arguments of `put_together`."""
    order = [] if segments._order is None else [segments._order, segments._sorted]
    return segments._ids, [segments._count, *order]


def put_together(ids: Tensor, count: int, order: Any = None, ordered: Any = None) -> Segments:
    segments = object.__new__(Segments)
    view = functools.partial(to_numpy, "Segments", "segment_ids")
    segments._ids, segments._count = view(ids), count
    segments._order = None if order is None else view(order)
    segments._sorted = segments._ids.reshape(-1) if order is None else view(ordered)
    return segments


def group(segments: Segments, ids: Tensor, count: Any) -> None:
    """Initialise `segments` in a function that is being compiled."""
    if not isinstance(count, int):
        outside_graph(Segments.__init__, segments, ids, count)
        return
    copied, order, ordered = torch.ops.strew.group(ids, count)
    segments._ids, segments._count = copied.numpy(), count
    segments._order, segments._sorted = order.numpy(), ordered.numpy()


def outside_graph(function: Any, *args: Any) -> Any:
    """Break the graph, and keep the compiler from tracing the NumPy code in `function`."""
    return torch.compiler.disable(function)(*args)  # type: ignore[no-untyped-call]


@torch.library.custom_op("strew::group", mutates_args=(), device_types="cpu")
def _group(ids: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    segments = Segments(ids, count)
    order = torch.arange(ids.numel()) if segments._order is None else from_numpy(segments._order)
    ordered = from_numpy(segments._sorted).to(torch.int64, copy=True)
    return from_numpy(segments._ids).long(), order.long(), ordered


@_group.register_fake
def _infer(ids: Tensor, count: int) -> tuple[Tensor, ...]:
    shapes = ids.shape, ids.numel(), ids.numel()
    return tuple(torch.empty(shape, dtype=torch.int64) for shape in shapes)
