"""`vmap` as one call, in which the batch is one more axis of the values.

A rule takes an op's arguments, in which each batched tensor has the batch as its first axis. It
gives the one call, or None if there must be a call for each member.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from ..._declare import Arguments, Op, adds
from ..._ops.counts import bincount
from ..._ops.gather import gather, gather_nd
from ..._ops.gather_dot import gather_dot
from ..._ops.ragged import ragged_to_dense
from ..._ops.scatter import scatter_nd, sparse_to_dense
from ..._ops.segment_reduce import segment_reduce
from ..._ops.sparse_segment import sparse_segment_reduce
from ..._ops.update import scatter_along_axis, scatter_update


class Fold(NamedTuple):
    changes: Arguments  # To the arguments.
    axis: int  # The batch's, in the first output. The other outputs are the same for all members.
    heads: Any = None  # The size of another axis that has been merged into that one.


Folded: TypeAlias = Fold | None


class Batch(NamedTuple):
    arguments: Arguments  # With the defaults.
    names: set[str]  # Of the batched arguments.
    size: Any

    def first(self, name: str) -> Tensor:
        """An argument with the batch as its first axis, whether or not it was batched."""
        x: Tensor = self.arguments[name]
        return x if name in self.names else x.expand(self.size, *x.shape)

    def rank(self, name: str) -> int:
        return int(self.arguments[name].ndim) - (name in self.names)

    def last(self, *names: str, **changes: Any) -> Folded:
        """For values whose last axes go through the op untouched."""
        if not self.names <= set(names) or not all(map(self.rank, names)):
            return None
        return Fold({name: self.first(name).movedim(0, -1) for name in names} | changes, -1)

    def before_axis(self, name: str) -> Folded:
        """For values whose axes before `axis` go through the op untouched. This copies nothing."""
        axis, rank = self.arguments["axis"], self.rank(name)
        if self.names != {name} or not isinstance(axis, int) or not -rank <= axis < rank:
            return None
        return Fold({"axis": axis % rank + 1}, 0)

    def as_heads(self, names: tuple[str, ...], has_heads: bool, **changes: Any) -> Folded:
        """For rows whose second axis is that of the heads, each of which has its own weights."""
        rows = {name: self.first(name).movedim(0, 1) for name in names}
        if not has_heads:
            return Fold(rows | changes, 1)
        merged = {name: x.flatten(1, 2) for name, x in rows.items()}
        return Fold(merged | changes, 1, rows[names[0]].shape[2])

    def shape_and(self, size: Any) -> Any:
        shape = self.arguments["shape"]
        if isinstance(shape, Tensor):
            return [*shape.reshape(-1).unbind(), size]
        return [*shape, size] if isinstance(shape, list) else [shape, size]


@adds("batch_rule", gather)
def _gather(b: Batch) -> Folded:
    axis, rank = b.arguments["axis"], b.rank("x")
    if not isinstance(axis, int) or not -rank <= axis < rank:
        return None
    if b.arguments["batch_dims"] != 0:
        return b.last("x", axis=axis % rank)
    if b.names == {"x", "indices"}:
        return Fold({"axis": axis % rank + 1, "batch_dims": 1}, 0)
    return Fold({}, axis % rank) if b.names == {"indices"} else b.before_axis("x")


@adds("batch_rule", gather_nd)
def _gather_nd(b: Batch) -> Folded:
    indices = b.arguments["indices"]
    fits = indices.ndim and b.arguments["batch_dims"] % indices.ndim + indices.shape[-1] <= b.rank(
        "x"
    )
    return b.last("x") if fits else None


@adds("batch_rule", scatter_nd)
def _scatter_nd(b: Batch) -> Folded:
    return b.last("updates", shape=b.shape_and(b.size))


@adds("batch_rule", scatter_update)
def _scatter_update(b: Batch) -> Folded:
    return b.last("x", "updates") if b.rank("updates") else b.last("x")


@adds("batch_rule", scatter_along_axis)
def _scatter_along_axis(b: Batch) -> Folded:
    axis, rank = b.arguments["axis"], b.rank("x")
    if not isinstance(axis, int) or not -rank <= axis < rank or b.rank("updates") > rank:
        return None
    updates = b.first("updates")[(slice(None), *[None] * (rank - b.rank("updates")))]
    changes = {"x": b.first("x"), "indices": b.first("indices"), "updates": updates}
    return Fold(changes | {"axis": axis % rank + 1}, 0)


@adds("batch_rule", sparse_to_dense)
def _sparse_to_dense(b: Batch) -> Folded:
    """The batch is one more coordinate."""
    indices, values = b.arguments["indices"], b.arguments["values"]
    if b.names != {"values"} or not indices.ndim or values.shape[1:] != indices.shape[:1]:
        return None
    if indices.dtype not in (torch.int32, torch.int64):
        return None
    indices = indices[:, None] if indices.ndim == 1 else indices
    members = torch.arange(b.size, device=indices.device).repeat_interleave(indices.shape[0])
    indices = torch.cat([indices.repeat(b.size, 1), members[:, None]], 1)
    return Fold(
        {"indices": indices, "values": values.reshape(-1), "shape": b.shape_and(b.size)}, -1
    )


@adds("batch_rule", bincount)
def _bincount(b: Batch) -> Folded:
    if b.names != {"weights"} or b.rank("x") != 1:
        return None
    return Fold({"x": b.first("x")}, 0)


@adds("batch_rule", ragged_to_dense)
def _ragged_to_dense(b: Batch) -> Folded:
    return b.last("values", shape=None if b.arguments["shape"] is None else b.shape_and(-1))


@adds("batch_rule", segment_reduce)
def _segment_reduce(b: Batch) -> Folded:
    if b.arguments["weights"] is None:
        return b.before_axis("data")
    axis, rank = b.arguments["axis"], b.rank("data")
    if not b.names <= {"data", "weights"} or not isinstance(axis, int) or not -rank <= axis < rank:
        return None
    data, weights, ids = b.first("data"), b.first("weights"), b.arguments["segment_ids"]
    if weights.shape[1:] == ids.shape and b.names == {"data"}:
        return b.before_axis("data")
    if weights.shape[1:] == ids.shape and ids.ndim < rank:  # Batched weights need the data's shape.
        before, after = (1,) * (axis % rank), (1,) * (rank - axis % rank - ids.ndim)
        weights = weights.reshape(b.size, *before, *ids.shape, *after).expand(data.shape)
    return Fold({"data": data, "weights": weights, "axis": axis % rank + 1}, 0)


@adds("batch_rule", sparse_segment_reduce)
def _sparse_segment_reduce(b: Batch) -> Folded:
    if "weights" not in b.names:
        fits = b.arguments["weights"] is None or b.first("weights").shape[2:] in (
            (),
            b.first("data").shape[2:3],
        )
        return b.last("data") if fits else None
    if not b.names <= {"data", "weights"} or not 0 < b.rank("weights") <= min(2, b.rank("data")):
        return None
    if b.rank("weights") == 2 and b.first("weights").shape[2] != b.first("data").shape[2]:
        return None
    return b.as_heads(("data", "weights"), b.rank("weights") == 2)


@adds("batch_rule", gather_dot)
def _gather_dot(b: Batch) -> Folded:
    if not b.names <= {"a", "b"} or b.rank("a") < 2:
        return None
    return Fold({name: b.first(name).movedim(0, 1) for name in "ab"}, b.rank("a_indices"))


def _by_declaration(op: Op, b: Batch) -> Folded:
    if op.traits.keeps_last_axes:
        return b.last(*op.traits.keeps_last_axes)
    if op.traits.keeps_first_axes:
        return b.before_axis(op.traits.keeps_first_axes)
    return op.batch_rule(b) if op.batch_rule else None


def fold(op: Op, batch: Batch, run: Callable[[Arguments], list[Tensor]]) -> Any:
    """The outputs of one call for the whole batch and their batch axes, or None."""
    if (folded := _by_declaration(op, batch)) is None:
        return None
    changes, axis, heads = folded
    try:
        result, *rest = run(batch.arguments | changes)
    except (IndexError, TypeError, ValueError):
        return None  # A member's own call will say what is wrong, in its own shapes and positions.
    if heads is not None:
        result = torch.unflatten(result, axis, (batch.size, heads))
    return [result, *rest], [axis % result.ndim, *[None] * len(rest)]
