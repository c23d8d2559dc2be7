"""The gradients of `sparse_segment_reduce` and `gather_dot`."""

from __future__ import annotations

from math import prod
from typing import Any

import torch
from torch import Tensor

from ...._declare import adds
from . import fused, slabs
from .common import (
    Cells,
    Gradients,
    Saved,
    align,
    divide,
    gather_dot,
    resolve,
    root,
    sparse_segment_reduce,
    sum_after,
    widen,
)


@adds("gradient", sparse_segment_reduce)
def _sparse_segment_reduce(a: Saved, grad: Tensor) -> Gradients:
    rows, count, drops = a.data.shape[0], grad.shape[0], a.mode == "drop"
    indices, ids = resolve(a.indices, rows, a.mode), resolve(a.segment_ids, count, a.mode)
    grad, weights = widen(grad), a.weights
    if weights is not None:
        is_real = a.reduce in ("mean", "sqrtn", "var", "std")
        weights = weights.to(grad.dtype.to_real() if is_real else grad.dtype)
        while weights.ndim > 1 and weights.shape[-1] == 1:  # What is left are the heads.
            weights = weights.squeeze(-1)
    if drops:
        kept = (indices >= 0) & (ids >= 0)
        indices, ids = torch.where(kept, indices, -1), torch.where(kept, ids, -1)
        if weights is not None:
            weights = torch.where(align(kept, weights.ndim), weights, 0)
    sources, cells = Cells(indices, rows, drops), Cells(ids, count, drops)
    share = _of_spread if a.reduce in ("var", "std") else _of_rows
    if a.reduce in ("sum", "mean", "sqrtn", "raise"):
        share = of_bag_sum
    found = share(a, sources, cells, weights, grad)
    if "weights" in found:
        found["weights"] = found["weights"].reshape(a.weights.shape)
    if "default_value" in a.wanted:
        found["default_value"] = cells.unreached(grad)
    return found


def _of_rows(
    a: Saved, sources: Cells, cells: Cells, weights: Tensor | None, grad: Tensor
) -> Gradients:
    """For the reductions that choose among their rows, or multiply them."""
    if a.reduce in ("first", "last"):  # It is the sum of a bag that holds only its winner.
        won = cells.winners(a.reduce)
        sources, cells = (
            Cells(torch.where(won, x.ids.long(), -1), x.count, True) for x in (sources, cells)
        )
        return of_bag_sum(a, sources, cells, weights, grad)
    if a.sparse_grad:  # It has a row for each entry in any case.
        rows, terms = slabs.of_gathered_rows(a.reduce, sources, cells, a.data, weights, grad)
        found = {"data": sources.as_sparse(rows)}
        if weights is not None:
            found["weights"] = sum_after(terms, weights.ndim)
        return found
    if weights is None and a.reduce in ("min", "max") and fused.covers(grad, cells):
        return {"data": fused.to_winners(a.reduce, cells, a.data, sources.ids, grad)}
    gradients = slabs.by_slabs(a.reduce, sources, cells, a.data, weights, grad)
    return dict(zip(("data", "weights"), gradients, strict=False))


def of_bag_sum(
    a: Saved, sources: Cells, cells: Cells, weights: Tensor | None, grad: Tensor
) -> Gradients:
    """The data's gradient is the same op with the indices and the ids swapped."""
    divisor, grad = None, grad.contiguous()
    if a.reduce in ("mean", "sqrtn") and weights is None:
        sizes = cells.sizes(grad.ndim, empty=1).to(grad.dtype.to_real())
        grad = grad / (sizes if a.reduce == "mean" else sizes.sqrt())
    elif a.reduce in ("mean", "sqrtn") and weights is not None:
        divisor = cells.reduce(weights if a.reduce == "mean" else weights * weights)
        divisor = divisor if a.reduce == "mean" else root(divisor)
        grad = divide(grad, align(divisor, grad.ndim))

    found = {}
    if "data" in a.wanted and a.sparse_grad:
        rows = cells.spread(grad)
        rows = rows if weights is None else rows * align(weights.conj(), rows.ndim)
        found["data"] = sources.as_sparse(rows)
    elif "data" in a.wanted:
        factors = _for_op(weights, grad)
        found["data"] = sparse_segment_reduce(
            grad, cells.ids, sources.ids, sources.count, weights=factors, mode=cells.mode
        )
    if weights is not None and "weights" in a.wanted:
        dots = _gathered_dots(grad, cells, a.data, sources, weights.ndim)
        if divisor is not None:
            # A weight also moves its segment's divisor.
            shift = cells.spread(divide(cells.reduce(dots * weights), divisor))
            if a.reduce == "sqrtn":
                shift = shift * divide(weights, cells.spread(divisor))
            dots = dots - shift
        found["weights"] = dots
    return found


def _for_op(weights: Tensor | None, like: Tensor) -> Tensor | None:
    """The conjugates of weights for each head, in a shape that the op takes for that."""
    return (
        weights
        if weights is None
        else align(weights.conj(), like.ndim if weights.ndim > 2 else weights.ndim)
    )


def _of_spread(
    a: Saved, sources: Cells, cells: Cells, weights: Tensor | None, grad: Tensor
) -> Gradients:
    """A value's share is a slope times its distance from the mean, which is summed in two terms."""
    x = widen(a.data, torch.float64)
    weights, bags = (
        None if weights is None else widen(weights, torch.float64),
        (sources.ids, cells.ids, cells.count),
    )
    options: dict[str, Any] = {"weights": _for_op(weights, x), "mode": cells.mode}
    sizes = cells.sizes(x.ndim) if weights is None else align(cells.reduce(weights), x.ndim)
    slope = divide(grad.to(x.dtype.to_real()), sizes)
    if a.reduce == "std" or "weights" in a.wanted:
        variance = sparse_segment_reduce(x, *bags, reduce="var", **options)
        slope = divide(slope, 2 * root(variance)) if a.reduce == "std" else slope
    # A large mean would swamp the difference, so the values are measured from a typical one.
    x = x - torch.where(x.isfinite(), x.detach(), 0).sum(0) / max(x.shape[0], 1)
    mean, found = sparse_segment_reduce(x, *bags, reduce="mean", **options), {}

    def to_rows(table: Tensor) -> Any:
        return sparse_segment_reduce(table, cells.ids, sources.ids, sources.count, **options)

    if "data" in a.wanted and a.sparse_grad:
        rows = 2 * cells.spread(slope) * (sources.spread(x) - cells.spread(mean))
        found["data"] = sources.as_sparse(
            rows if weights is None else rows * align(weights, x.ndim)
        )
    elif "data" in a.wanted:
        slopes = to_rows(slope)
        found["data"] = 2 * (
            torch.where((slopes != 0) | x.isfinite(), x, 0) * slopes - to_rows(slope * mean)
        )
    if weights is not None and "weights" in a.wanted:
        rank = weights.ndim
        squares = _gathered_dots(slope, cells, (x * x.conj()).real, sources, rank)
        crossed = _gathered_dots(slope * mean, cells, x, sources, rank).real
        rest = _dots(slope, (mean * mean.conj()).real - variance, rank)
        found["weights"] = squares - 2 * crossed + cells.spread(rest)
    return found


@adds("gradient", gather_dot)
def _gather_dot(a: Saved, grad: Tensor) -> Gradients:
    tables, found = {"a": a.a, "b": a.b}, {}
    ids = {
        n: Cells(resolve(vars(a)[f"{n}_indices"], x.shape[0], a.mode), x.shape[0], a.mode == "drop")
        for n, x in tables.items()
    }
    weights = widen(grad).reshape(ids["a"].ids.shape[0], *a.a.shape[1:-1], 1)
    for name in a.wanted:
        own, other = ids[name], "b" if name == "a" else "a"
        rows = tables[other].conj(), ids[other].ids
        found[name] = sparse_segment_reduce(
            *rows, own.ids, own.count, weights=weights, mode=own.mode, dtype=weights.dtype
        )
    return found


def _gathered_dots(grad: Tensor, cells: Cells, data: Tensor, sources: Cells, ndim: int) -> Tensor:
    """For each entry, the product of its segment's gradient and its row of the data."""
    # Casting a large table, or making it contiguous, would cost more than gathering its few rows.
    as_it_is = data.dtype == grad.dtype and data.is_contiguous()
    if not as_it_is and _is_fewer(sources.ids, data):
        return _dots(cells.spread(grad), sources.spread(data), ndim)
    if grad.is_complex():  # The kernel is for real numbers, so the parts lie side by side.
        parts = _side_by_side(data.to(grad.dtype))
        turned = torch.complex(grad.imag, -grad.real)
        return torch.complex(
            *(_gathered_dots(_side_by_side(x), cells, parts, sources, ndim) for x in (grad, turned))
        )
    if data.ndim != ndim + 1:
        grad, data = (x.reshape(*x.shape[:ndim], prod(x.shape[ndim:])) for x in (grad, data))
    dots: Tensor = gather_dot(grad, cells.ids, data.to(grad.dtype), sources.ids, mode=cells.mode)
    return dots


def _side_by_side(x: Tensor) -> Tensor:
    return torch.stack([x.real, x.imag], -1)


def _is_fewer(rows: Tensor, table: Tensor) -> bool:
    sizes = rows.shape[0], table.shape[0]  # In a trace they may be symbols.
    return all(isinstance(size, int) for size in sizes) and sizes[0] < sizes[1]


def _dots(grads: Tensor, rows: Tensor, ndim: int) -> Tensor:
    """Products summed over all but the first `ndim` axes."""
    return sum_after(grads * rows.conj(), ndim)
