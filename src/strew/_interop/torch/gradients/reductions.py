"""The gradient of each reduction, for updates [N, ...] that go to the rows of a table."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...._base.reductions import REDUCERS, unknown
from . import fused
from .common import Cells, align, divide, root, segment_softmax, widen
from .products import product_of_others

NONLINEAR = tuple(name for name, reducer in REDUCERS.items() if reducer.nonlinear)


def to_updates(reduce: str, cells: Cells, values: Any, grad: Tensor, ddof: float = 0) -> Tensor:
    """The updates' gradient, from the table's. Only `NONLINEAR` reductions read `values`."""
    if reduce in ("sum", "raise"):
        return cells.spread(grad)
    if reduce in ("first", "last"):
        return torch.where(align(cells.winners(reduce), grad.ndim), cells.spread(grad), 0)
    grad = widen(grad)
    if reduce == "mean":
        return cells.spread(grad / cells.sizes(grad.ndim, empty=1))
    if reduce in ("min", "max") and fused.covers(grad, cells):
        return fused.to_winners(reduce, cells, values, None, grad)

    if reduce in NONLINEAR:
        values = widen(values)
        if cells.drops:  # A dropped NaN or infinity must not reach the arithmetic.
            values = torch.where(align(cells.ids.long() >= 0, values.ndim), values, 0)
    if reduce in ("min", "max"):
        values = values.detach()
        won = (values == cells.spread(cells.reduce(values, reduce))) | values.isnan()
        ties = cells.reduce(won)
        return torch.where(won, cells.spread(grad / ties.clamp(min=1)), 0)
    if reduce == "logsumexp":
        shares: Tensor = segment_softmax(values, cells.ids, cells.count, mode=cells.mode)
        return cells.spread(grad) * shares
    # These work in float64, as the kernel's variance does, so that a product does not underflow.
    if reduce == "prod":
        return cells.spread(grad) * product_of_others(cells, widen(values, torch.float64)).conj()
    if reduce in ("var", "std"):
        return _variance(cells, widen(values, torch.float64), grad, ddof, reduce == "std")
    raise unknown(reduce, "strew's gradient in torch")


def _variance(cells: Cells, values: Tensor, grad: Tensor, ddof: float, std: bool) -> Tensor:
    # Measured from a member, equal values have no deviation, however their mean rounds.
    values = values - cells.spread(cells.reduce(values.detach(), "first"))
    means = cells.spread(cells.reduce(values, "mean"))
    # An infinity makes the variance NaN, and so every gradient in its segment.
    deviations = torch.where(means.isfinite(), values - means, torch.nan)
    sizes = cells.sizes(grad.ndim).to(torch.float64)
    # A segment with too few values has no variance, whatever they are, and so no gradient.
    freedom, grad = torch.where(sizes > ddof, sizes - ddof, 1), torch.where(sizes > ddof, grad, 0)
    if not std:
        return cells.spread(2 * grad / freedom) * deviations
    variance = cells.reduce((deviations * deviations.conj()).real) / freedom
    # As in torch.std, a segment of equal values gets zeros.
    return cells.spread(divide(grad / freedom, root(variance))) * deviations
