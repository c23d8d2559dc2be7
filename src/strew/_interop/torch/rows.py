"""A lean node for the commonest calls on graphs: a gather of rows, and their sum or mean.

Their kernels take less time than the general node and its rule, whose bits this one also gives.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._declare import Arguments, Op
from .gradients.common import align, gather, segment_reduce

_FLOATS = (torch.float32, torch.float64)
# The options that a call may spell out.
_PLAIN = {"axis": (0,), "mode": ("raise",), "reduce": ("sum", "mean"), "dtype": (None,)}


def record(op: Op, result: Any, args: list[Any], kwargs: Arguments) -> Tensor | None:
    """A short cut's result as the output of the node, or None if the call is not one of these."""
    if op.name not in ("gather", "segment_reduce") or len(args) < 2:
        return None
    for name, value in kwargs.items():
        if name != "num_segments" and value not in _PLAIN.get(name, ()):
            return None
    x, ids = args[0], args[1]
    if type(ids) is not Tensor or ids.ndim != 1 or x.dtype not in _FLOATS:
        return None
    kind = "gather" if op.name == "gather" else kwargs.get("reduce", "sum")
    recorded: Tensor = _apply((result, kind, x.shape[0]), x, ids)
    return recorded


class StrewRows(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, call: tuple[Tensor, str, int], x: Tensor, ids: Tensor) -> Tensor:
        result, ctx.kind, ctx.rows = call
        ctx.save_for_backward(ids)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None]:
        (ids,), kind = ctx.saved_tensors, ctx.kind
        if kind == "gather":
            return None, segment_reduce(grad, ids, ctx.rows, backend="cpu"), None
        if kind == "mean":
            sizes = segment_reduce(
                ids, ids, grad.shape[0], reduce="count", default_value=1, backend="cpu"
            )
            grad = grad / align(sizes, grad.ndim)
        return None, gather(grad.contiguous(), ids, backend="cpu"), None


_apply: Any = StrewRows.apply  # type: ignore[attr-defined]
