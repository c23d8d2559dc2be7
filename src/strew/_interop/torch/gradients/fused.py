"""The steps of gradients that have kernels of their own, and the derivatives of those steps."""

from __future__ import annotations

import torch
from torch import Tensor

from ...._declare import INTERNAL_OPS, adds
from ...._ops import gradient_steps  # noqa: F401 (It fills INTERNAL_OPS.)
from ...._shortcuts import with_shortcuts
from .common import Cells, Gradients, Saved

count_winners, sum_matches = (
    with_shortcuts(INTERNAL_OPS[name]) for name in ("count_winners", "sum_matches")
)


def covers(grad: Tensor, cells: Cells) -> bool:
    """Whether the kernels take this gradient. They count ties among floats in 32 bits."""
    length = cells.ids.shape[0]
    countable = not isinstance(length, int) or length < 2**31
    return grad.dtype in (torch.float32, torch.float64) and countable


def to_winners(
    reduce: str, cells: Cells, data: Tensor, rows: Tensor | None, grad: Tensor
) -> Tensor:
    """The gradient of `data` under a min or a max of `data[rows]`. Ties share it evenly."""
    data = data.detach().to(grad.dtype)
    best, ties = count_winners(cells.ids, data, rows, cells.count, reduce == "max")
    shares: Tensor = sum_matches(data, rows, best, cells.ids, grad / ties.clamp(min=1))
    return shares


@adds("gradient", sum_matches)
def _sum_matches(a: Saved, grad: Tensor) -> Gradients:
    return {"values": sum_matches(a.right, a.right_rows, a.left, a.left_rows, grad)}
