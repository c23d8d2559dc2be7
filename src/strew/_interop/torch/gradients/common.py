"""What the rules share."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch._C._functorch import unwrap_if_dead

from .... import _ops  # noqa: F401 (It fills OPS.)
from ...._backends.cuda.backend import module
from ...._base.reductions import REDUCERS
from ...._declare import OPS
from ...._shortcuts import with_shortcuts
from ..compiler import is_batched, is_plain
from ..devices import is_on_device

gather, gather_dot, segment_reduce, segment_softmax, sparse_segment_reduce = (
    with_shortcuts(OPS[name])
    for name in (
        "gather",
        "gather_dot",
        "segment_reduce",
        "segment_softmax",
        "sparse_segment_reduce",
    )
)

Gradients: TypeAlias = dict[str, Tensor]


class Saved(SimpleNamespace):
    """An op's arguments, its `outputs`, the floating `result` among them, and `wanted` names."""


class Outline(NamedTuple):
    """What is kept of a tensor whose values the gradient does not need."""

    shape: torch.Size
    dtype: torch.dtype


def widen(x: Tensor, least: torch.dtype = torch.float32) -> Tensor:
    return x if x.dtype is least else x.to(torch.promote_types(x.dtype, least))


def align(x: Tensor, ndim: int) -> Tensor:
    """Add trailing axes, so that `x` broadcasts along the leading ones of an array of that rank."""
    return x if x.ndim == ndim else x.reshape((*x.shape, *(1,) * (ndim - x.ndim)))


def sum_after(x: Tensor, ndim: int) -> Tensor:
    """The sums over all but the first `ndim` axes."""
    return x.reshape(prod(x.shape[:ndim]), prod(x.shape[ndim:])).sum(1).reshape(x.shape[:ndim])


def numbered(shape: Sequence[Any], like: Tensor) -> Tensor:
    return torch.arange(prod(shape), device=like.device).reshape(tuple(shape))


def divide(x: Tensor, divisor: Tensor) -> Tensor:
    """Zero where the divisor is, with no NaN in any derivative."""
    zero = divisor == 0
    return torch.where(zero, 0, x / torch.where(zero, 1, divisor))


def root(x: Tensor) -> Tensor:
    """The square root, with a derivative of zero at zero."""
    return torch.where(x == 0, 0, torch.where(x == 0, 1, x).sqrt())


def resolve(indices: Tensor, size: int, mode: str) -> Tensor:
    """The positions along an axis that `mode` makes of indices, with -1 for those it drops."""
    if mode == "raise":
        return indices
    if is_on_device(indices) and is_plain():
        indices = unwrap_if_dead(indices)  # A finished `torch.func.vjp` leaves them wrapped.
        if module("grouping").recall(indices, (size,), mode):
            return indices  # A copy would have to be sorted again.
    if indices.dtype != torch.uint64 and isinstance(size, int) and size > 1 << 16:
        ids = indices.long()  # A table of every position would cost more than the call.
        if mode == "drop":
            return torch.where((ids >= 0) & (ids < size), ids, -1)
        return ids % size if mode == "wrap" else ids.clamp(0, size - 1)
    resolved: Tensor = gather(numbered([size], indices), indices, mode=mode, default_value=-1)
    return resolved


class Cells:
    """The row of a table that each of a list of updates goes to. With `drops`, -1 is none."""

    def __init__(self, ids: Tensor, count: Any, drops: bool) -> None:
        self.ids, self.count, self.drops = ids if ids.ndim == 1 else ids.reshape(-1), count, drops
        # The ids are known to be good, and to check them again would make a GPU wait.
        self.mode = "drop" if drops or is_on_device(ids) else "raise"
        self._order: Cells | None = None

    def reduce(self, values: Tensor, reduce: str = "sum") -> Tensor:
        """A cell that has no value holds 0."""
        options: dict[str, Any] = {"reduce": reduce, "mode": self.mode}
        options |= {"default_value": 0} if REDUCERS[reduce].empty is None else {}
        table: Tensor = segment_reduce(values, self.ids, self.count, **options)
        return table

    def spread(self, table: Tensor) -> Tensor:
        """Each update's row of the table, or zeros."""
        values: Tensor = gather(table.contiguous(), self.ids, mode=self.mode)
        return values

    def winners(self, reduce: str) -> Tensor:
        """Whether each update is the "first" or the "last" of its cell."""
        positions = numbered(self.ids.shape, self.ids)
        return self.spread(self.reduce(positions, reduce)) == positions

    def in_order(self) -> Cells:
        """The updates' positions, sorted by their cells."""
        if self._order is None:
            self._order = Cells(self.ids.long().argsort(stable=True), self.ids.shape[0], False)
        return self._order

    def as_sparse(self, values: Tensor) -> Tensor:
        """The table of sums as a sparse tensor, with an entry for each update."""
        if is_batched(values) or is_batched(self.ids):
            raise ValueError("strew: torch cannot batch a sparse gradient. Pass sparse_grad=False.")
        ids = self.ids.to(torch.int64, copy=True)
        if self.drops:  # An optimiser moves each row that is listed, even by a gradient of zero.
            ids, values = ids[ids >= 0], values[ids >= 0]
        if not self.count:
            ids, values = ids[:0], values[:0]
        shape = (self.count, *values.shape[1:])
        return torch.sparse_coo_tensor(ids[None], values, shape, check_invariants=False)

    def sizes(self, ndim: int, empty: int = 0) -> Tensor:
        """The number of updates in each cell, or else `empty`, aligned with that many axes."""
        options = {"reduce": "count", "mode": self.mode, "default_value": empty}
        return align(segment_reduce(self.ids, self.ids, self.count, **options), ndim)

    def unreached(self, table: Tensor) -> Tensor:
        """The table with zeros in the cells that an update reaches."""
        return torch.where(self.sizes(table.ndim) == 0, table, 0)
