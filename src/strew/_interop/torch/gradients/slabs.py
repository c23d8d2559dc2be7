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
from ..compiler import is_recording, is_transforming, may_be_stored
from .common import Cells, align, segment_reduce, sum_after
from .reductions import to_updates

# A product's gradient holds about this many times as much memory as a maximum's.
_PRODUCT_COST = 8


def of_gathered_rows(
    reduce: str, sources: Cells, cells: Cells, data: Tensor, weights: Tensor | None, grad: Tensor
) -> tuple[Tensor, Any]:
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
    may_be_differentiated = torch.is_grad_enabled() or is_transforming()
    is_one_node = is_recording() and not (may_be_differentiated or may_be_stored())
    compute = _as_one_node if is_one_node else _gradients
    return compute(reduce, sources.ids, cells.ids, cells.drops, data, weights, grad)


def _gradients(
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
    heads = 1 if weights is None else prod(weights.shape[1:])
    step = width
    if not is_recording():
        allowed = max(max(sources.count, cells.count) * width, entries * heads)
        step = ARITHMETIC.slab_width(entries, width, allowed)
    if step == width:
        rows, terms = of_gathered_rows(reduce, sources, cells, data, weights, grad)
        found = [
            sources.reduce(rows),
            *([] if weights is None else [sum_after(terms, weights.ndim)]),
        ]
        return [x.to(grad.dtype).contiguous() for x in found]

    step = max(1, step // _PRODUCT_COST) if reduce == "prod" else step
    table, grad = data.reshape(sources.count, width), grad.reshape(cells.count, width)
    by_head = None if weights is None else weights.reshape(entries, heads)
    head_of = torch.arange(width, device=grad.device) // (width // heads)
    total: Any = None
    dots: Any = 0
    for columns in (slice(n, n + step) for n in range(0, width, step)):
        own = None if by_head is None else weights_of(ARITHMETIC, by_head, width, columns)
        slab = table[:, columns], own, grad[:, columns]
        rows, terms = of_gathered_rows(reduce, sources, cells, *slab)
        part = sources.reduce(rows)
        # Parts that were kept to the end would lie among the slabs, and split up the free memory.
        total = part.new_empty(table.shape) if total is None else total
        total[:, columns] = part
        if weights is not None and heads == 1:
            dots = dots + terms.sum(1)
        elif weights is not None:
            dots = dots + segment_reduce(terms, head_of[columns], heads, axis=1, mode="drop")
    found = [total.reshape(data.shape), *([] if weights is None else [dots.reshape(weights.shape)])]
    return [x.to(grad.dtype) for x in found]


_as_one_node = torch.library.custom_op(
    "strew::bag_gradients",
    _gradients,
    mutates_args=(),
    # torch 2.6 cannot read it from the annotations.
    schema="(str reduce, Tensor indices, Tensor ids, bool drops, Tensor data, Tensor? weights, "
    "Tensor grad) -> Tensor[]",
)


@_as_one_node.register_fake
def _infer(*arguments: Tensor) -> list[Tensor]:
    *_, data, weights, grad = arguments
    return [grad.new_empty(x.shape) for x in (data, weights) if x is not None]
