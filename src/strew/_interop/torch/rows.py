"""Lean nodes for the commonest calls: a gather of rows, their sum or mean, and a sum of bags.

Their kernels take less time than the general node takes to save its arguments. Only that
bookkeeping differs: the gradients are those of `gradients`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..._declare import Arguments, Op, adds
from ..._engine import scope
from ..._ops.gather import gather
from ..._ops.segment_reduce import segment_reduce
from ..._ops.sparse_segment import sparse_segment_reduce
from .gradients.bags import of_bag_sum
from .gradients.common import Cells, Saved
from .gradients.reductions import to_updates

_FLOATS = (torch.float32, torch.float64)
# The options that a call may spell out.
_PLAIN: dict[str, tuple[Any, ...]] = {"axis": (0,), "dtype": (None,), "out": (None,)}
_PLAIN |= {"mode": ("raise", "drop"), "reduce": ("sum", "mean")}
_PLAIN_BAGS: dict[str, tuple[Any, ...]] = {
    "mode": ("raise",),
    "reduce": ("sum",),
    "sparse_grad": (False, True),
    "dtype": (None,),
}


@adds("lean_node", gather, segment_reduce)
def _record_rows(op: Op, result: Any, args: list[Any], kwargs: Arguments) -> Tensor | None:
    """A short cut's result as the output of the node, or None if the call is not one of these."""
    if len(args) < 2:
        return None
    for name, value in kwargs.items():
        if name != "num_segments" and value not in _PLAIN.get(name, ()):
            return None
    x, ids = args[0], args[1]
    if type(ids) is not Tensor or ids.ndim == 0 or x.dtype not in _FLOATS:
        return None
    kind = "gather" if op.function is gather else kwargs.get("reduce", "sum")
    recorded: Tensor = _apply((result, kind, x.shape[0], kwargs.get("mode", "raise")), x, ids)
    return recorded


@adds("lean_node", sparse_segment_reduce)
def _record_bags(op: Op, result: Any, args: list[Any], kwargs: Arguments) -> Tensor | None:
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
    """Whether `gather_dot` gives the weights' gradient with no cast or copy."""
    tensors = isinstance(x, Tensor) and isinstance(weights, Tensor)
    by_head = tensors and weights.shape[1:] in ((), x.shape[1:2])
    return by_head and weights.dtype is x.dtype and x.is_contiguous()


class StrewRows(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, call: tuple[Tensor, str, int, str], x: Tensor, ids: Tensor) -> Tensor:
        result, ctx.kind, ctx.rows, ctx.mode = call
        ctx.save_for_backward(ids)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None]:
        (ids,), drops = ctx.saved_tensors, ctx.mode == "drop"
        if ctx.kind == "gather":
            rows = grad if ids.ndim == 1 else grad.reshape(ids.numel(), *grad.shape[ids.ndim :])
            return (
                None,
                _on_cpu(Cells(ids, ctx.rows, drops).reduce, rows),
                None,
            )
        rows = _on_cpu(to_updates, ctx.kind, Cells(ids, grad.shape[0], drops), None, grad)
        return None, rows if ids.ndim == 1 else rows.reshape(*ids.shape, *rows.shape[1:]), None


class StrewBags(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, call: Any, x: Tensor, rows: Tensor, ids: Tensor, weights: Any) -> Any:
        (result, ctx.is_sparse), ctx.count = call, x.shape[0]
        ctx.save_for_backward(rows, ids, weights, None if weights is None else x)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (rows, ids, weights, x), needs = ctx.saved_tensors, ctx.needs_input_grad
        wanted = ["data"] * needs[1] + ["weights"] * (weights is not None and needs[4])
        a = Saved(reduce="sum", data=x, wanted=wanted, sparse_grad=ctx.is_sparse)
        sources, cells = Cells(rows, ctx.count, False), Cells(ids, grad.shape[0], False)
        found = _on_cpu(of_bag_sum, a, sources, cells, weights, grad)
        return None, found.get("data"), None, None, found.get("weights")


def _on_cpu(rule: Callable[..., Any], *arguments: Any) -> Any:
    """A short cut ran on that backend, and so must its gradient."""
    if (now := scope.current()).backend in (None, "cpu"):
        return rule(*arguments)
    with scope.entered(scope.Scope("cpu", now.strict, now.profiles)):
        return rule(*arguments)


_apply: Any = StrewRows.apply  # type: ignore[attr-defined]
_apply_bags: Any = StrewBags.apply  # type: ignore[attr-defined]
