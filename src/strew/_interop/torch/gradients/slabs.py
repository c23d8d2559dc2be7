"""The gradient of the bags that compare or multiply their rows, a few columns at a time.

A slab of gathered rows is no larger than a table, so memory does not grow as entries x channels.
"""

from __future__ import annotations

from math import prod
from typing import Any

import torch
from torch import Tensor

from ...._ops.bag_forms import weights_of
from ..arithmetic import ARITHMETIC
from ..compiler import is_recording, is_transforming
from .common import Cells, align, segment_reduce
from .reductions import to_updates

# A product's gradient holds about this many times as much memory as a maximum's.
_PRODUCT_COST = 8


def of_gathered_rows(
    reduce: str, sources: Cells, cells: Cells, data: Tensor, weights: Tensor | None, grad: Tensor
) -> tuple[Tensor, Tensor | None]:
    """The gradients of the gathered rows, and of the weights as if each value had its own."""
    rows = sources.spread(data).to(grad.dtype)
    if weights is None:
        return to_updates(reduce, cells, rows, grad), None
    factors = align(weights, grad.ndim)
    shares = to_updates(reduce, cells, rows * factors, grad)
    return shares * factors.conj(), shares * rows.conj()


def by_slabs(
    reduce: str, sources: Cells, cells: Cells, data: Tensor, weights: Tensor | None, grad: Tensor
) -> list[Tensor]:
    """The gradients of the data and of any weights."""
    # A graph would hold the steps of every slab, and could not count slabs of symbolic sizes.
    is_final = is_recording() and not (torch.is_grad_enabled() or is_transforming())
    compute = _as_one_node if is_final else _by_slabs
    return compute(reduce, sources.ids, cells.ids, cells.drops, data, weights, grad)


def _by_slabs(
    reduce: str,
    indices: Tensor,
    ids: Tensor,
    drops: bool,
    data: Tensor,
    weights: Tensor | None,
    grad: Tensor,
) -> list[Tensor]:
    sources, cells = Cells(indices, data.shape[0], drops), Cells(ids, grad.shape[0], drops)
    entries, width = ids.shape[0], prod(data.shape[1:])
    table, grad = data.reshape(sources.count, width), grad.reshape(cells.count, width)
    heads = 1 if weights is None else prod(weights.shape[1:])
    by_head = None if weights is None else weights.reshape(entries, heads)
    step = width
    if not is_recording():
        allowed = max(max(sources.count, cells.count) * width, entries * heads)
        step = ARITHMETIC.slab_width(entries, width, allowed)
        step = max(1, step // _PRODUCT_COST) if reduce == "prod" and step < width else step
    slabs = [slice(None)] if step == width else [slice(n, n + step) for n in range(0, width, step)]
    total: Any = None
    dots: Any = None
    for columns in slabs:
        own = None if by_head is None else weights_of(ARITHMETIC, by_head, width, columns)
        rows, terms = of_gathered_rows(
            reduce, sources, cells, table[:, columns], own, grad[:, columns]
        )
        part = sources.reduce(rows)
        # Parts that were kept to the end would lie among the slabs, and split up the free memory.
        total = part.new_empty(table.shape) if total is None else total
        total[:, columns] = part
        if terms is not None:
            terms = _by_head(terms, heads, width, columns)
            dots = terms if dots is None else dots + terms
    total = total.reshape(data.shape)
    return [total] if weights is None else [total, dots.reshape(weights.shape)]


def _by_head(terms: Tensor, heads: int, width: int, columns: slice) -> Tensor:
    """Each head's sum of the terms in these columns."""
    if heads == 1 or columns == slice(None):
        return terms.reshape(terms.shape[0], heads, terms.shape[1] // max(heads, 1)).sum(2)
    places = torch.arange(width, device=terms.device)[columns] // (width // heads)
    sums: Tensor = segment_reduce(terms, places, heads, axis=1, mode="drop")
    return sums


_as_one_node = torch.library.custom_op("strew::bag_gradients", _by_slabs, mutates_args=())


@_as_one_node.register_fake
def _infer(*arguments: Tensor) -> list[Tensor]:
    *_, data, weights, grad = arguments
    return [grad.new_empty(x.shape) for x in (data, weights) if x is not None]
