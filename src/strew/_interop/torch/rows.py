"""Lean nodes for the commonest calls: a gather of rows, their sum or mean, and a sum of bags.

Their kernels take less time than the general node and its rule, whose bits these also give.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._declare import Arguments, Op
from .gradients.common import Cells, align, gather, segment_reduce, sparse_segment_reduce
from .gradients.fused import row_dots

_FLOATS = (torch.float32, torch.float64)
# The options that a call may spell out.
_PLAIN: dict[str, tuple[Any, ...]] = {"axis": (0,), "dtype": (None,), "out": (None,)}
_PLAIN |= {"mode": ("raise", "drop"), "reduce": ("sum", "mean")}
_PLAIN_BAGS = {"mode": ("raise",), "reduce": ("sum",), "sparse_grad": (False, True)}


def record(op: Op, result: Any, args: list[Any], kwargs: Arguments) -> Tensor | None:
    """A short cut's result as the output of the node, or None if the call is not one of these."""
    if op.name == "sparse_segment_reduce":
        return _record_bags(result, args, kwargs)
    if op.name not in ("gather", "segment_reduce") or len(args) < 2:
        return None
    for name, value in kwargs.items():
        if name != "num_segments" and value not in _PLAIN.get(name, ()):
            return None
    x, ids = args[0], args[1]
    if type(ids) is not Tensor or ids.ndim == 0 or x.dtype not in _FLOATS:
        return None
    kind = "gather" if op.name == "gather" else kwargs.get("reduce", "sum")
    recorded: Tensor = _apply((result, kind, x.shape[0], kwargs.get("mode", "raise")), x, ids)
    return recorded


def _record_bags(result: Any, args: list[Any], kwargs: Arguments) -> Tensor | None:
    for name, value in kwargs.items():
        if name not in ("num_segments", "weights") and value not in _PLAIN_BAGS.get(name, ()):
            return None
    if len(args) < 3:
        return None
    (x, rows, ids), weights, is_sparse = args[:3], kwargs.get("weights"), kwargs.get("sparse_grad")
    if type(rows) is not Tensor or type(ids) is not Tensor or x.dtype not in _FLOATS:
        return None
    if weights is not None and (is_sparse or not _are_alike(x, weights)):
        return None
    recorded: Tensor = _apply_bags((result, is_sparse), x, rows, ids, weights)
    return recorded


def _are_alike(x: Any, weights: Any) -> bool:
    """Whether `row_dots` gives the weights' gradient with no cast or copy."""
    tensors = isinstance(x, Tensor) and isinstance(weights, Tensor)
    return tensors and weights.dtype is x.dtype and x.is_contiguous()


class StrewRows(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, call: tuple[Tensor, str, int, str], x: Tensor, ids: Tensor) -> Tensor:
        result, ctx.kind, ctx.rows, ctx.mode = call
        ctx.save_for_backward(ids)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None]:
        (ids,), kind, mode = ctx.saved_tensors, ctx.kind, ctx.mode
        if kind == "gather":
            return None, segment_reduce(grad, ids, ctx.rows, mode=mode, backend="cpu"), None
        if kind == "mean":
            sizes = segment_reduce(
                ids, ids, grad.shape[0], reduce="count", default_value=1, mode=mode, backend="cpu"
            )
            grad = grad / align(sizes, grad.ndim)
        return None, gather(grad.contiguous(), ids, mode=mode, backend="cpu"), None


class StrewBags(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, call: Any, x: Tensor, rows: Tensor, ids: Tensor, weights: Any) -> Any:
        (result, ctx.is_sparse), ctx.count = call, x.shape[0]
        ctx.save_for_backward(rows, ids, weights, None if weights is None else x)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (rows, ids, weights, x), grad = ctx.saved_tensors, grad.contiguous()
        of_x = of_weights = None
        if ctx.is_sparse:
            of_x = Cells(rows, ctx.count, False).as_sparse(gather(grad, ids, backend="cpu"))
        elif ctx.needs_input_grad[1]:
            of_x = sparse_segment_reduce(grad, ids, rows, ctx.count, weights=weights, backend="cpu")
        if weights is not None and ctx.needs_input_grad[4]:
            of_weights = row_dots(grad, ids, x, rows, weights.ndim)
        return None, of_x, None, None, of_weights


_apply: Any = StrewRows.apply  # type: ignore[attr-defined]
_apply_bags: Any = StrewBags.apply  # type: ignore[attr-defined]
