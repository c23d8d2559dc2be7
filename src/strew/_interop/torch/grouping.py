"""`Segments` within a graph, where they travel as the tensors of their arrays."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor

from ..._base.shapes import normal_axis
from ..._declare import Arguments, Op
from ..._ops.gather import check_slices, gather
from ..._ops.segment_ids import count_of, mode_for
from ..._ops.segments import Segments, unchecked
from .convert import from_numpy, to_numpy


def is_compiling() -> bool:
    return torch.compiler.is_dynamo_compiling()


def take_apart(segments: Segments) -> tuple[Any, list[Any]]:
    """The ids, and the other arguments of `put_together`."""
    order = [] if segments._order is None else [segments._order, segments._sorted]
    return segments._ids, [segments._count, *order]


def put_together(ids: Tensor, count: int, order: Any = None, ordered: Any = None) -> Segments:
    view = functools.partial(to_numpy, "Segments", "segment_ids")
    segments = unchecked(view(ids), count, False)
    segments._order = None if order is None else view(order)
    segments._sorted = segments._ids.reshape(-1) if order is None else view(ordered)
    return segments


def group(segments: Segments, ids: Tensor, count: Any, mode: str) -> None:
    """Initialise `segments` in a function that is being compiled."""
    if not isinstance(count, int) or mode != "raise":
        outside_graph(functools.partial(Segments.__init__, mode=mode), segments, ids, count)
        return
    copied, order, ordered = torch.ops.strew.group(ids, count)
    segments._fill(copied.numpy(), count, False)
    segments._order, segments._sorted = order.numpy(), ordered.numpy()


def as_plain_ids(op: Op, given: Arguments) -> Arguments:
    """The arguments with ids and a mode in place of a `Segments` that the rules cannot read.

    Those are one that drops entries, and one that is given to `gather`.
    """
    name = "indices" if op.name == "gather" else "segment_ids"
    segments = given.get(name)
    if not isinstance(segments, Segments) or not (segments._drops or op.name == "gather"):
        return given
    ids, plain = torch.as_tensor(segments._ids), dict(given)
    if op.name == "gather":
        shape, axis = tuple(given["x"].shape), given.get("axis", 0)
        check_slices(op.title, shape, normal_axis(op.title, axis, len(shape), "x"), segments._count)
    else:
        plain["num_segments"] = count_of(op.title, segments, given.get("num_segments"))
    if op.name == "sparse_segment_reduce":  # Its mode is for its other indices too.
        rows, mode = torch.arange(len(given["data"])), given.get("mode", "raise")
        plain["indices"] = gather(rows, given["indices"], mode=mode, default_value=-1)
    return {**plain, name: ids, "mode": mode_for(segments, "raise")}


def outside_graph(function: Any, *args: Any) -> Any:
    """Break the graph, and keep the compiler from tracing the NumPy code in `function`."""
    return torch.compiler.disable(function)(*args)  # type: ignore[no-untyped-call]


@torch.library.custom_op("strew::group", mutates_args=(), device_types="cpu")
def _group(ids: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    segments = Segments(ids, count)
    sorted_ids, positions = segments._grouped()
    order = torch.arange(ids.numel()) if positions is None else from_numpy(positions)
    ordered = from_numpy(sorted_ids).to(torch.int64, copy=True)
    return from_numpy(segments._ids).long(), order.long(), ordered


@_group.register_fake
def _infer(ids: Tensor, count: int) -> tuple[Tensor, ...]:
    shapes = ids.shape, ids.numel(), ids.numel()
    return tuple(torch.empty(shape, dtype=torch.int64) for shape in shapes)
