"""The gradient of each op.

A rule is made of public ops on tensors and torch's elementwise arithmetic. So strew's kernels do
the scatters and gathers, a rule can itself be differentiated, and `torch.compile` can trace it. No
rule may branch on values.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ...._declare import Arguments, Op
from . import moves, order, scatters, segments  # noqa: F401 (They fill RULES.)
from .common import RULES, Gradients, Outline, Saved, is_inexact
from .reductions import NONLINEAR

__all__ = ["Outline", "is_inexact"]

# No float among the arguments of these reaches a floating result.
NO_GRADIENT: tuple[str, ...] = (
    "lookup",
    "multi_hot",
    "sparse_reshape",
    "segment_argsort",
    "top_positions",
)
NO_GRADIENT += ("string_ngrams", "string_split", "string_to_hash_bucket")


def reads(op: Op, arguments: Arguments) -> tuple[str, ...]:
    """The floating arrays that the op's rule reads. It may get the others as an `Outline`."""
    if op.name == "segment_softmax":
        return ("result",)
    weighted = op.name.endswith("segment_reduce") and arguments["weights"] is not None
    if weighted or arguments.get("skip_nan") or arguments.get("reduce") in NONLINEAR:
        return op.arrays
    return ()


def backward(
    op: Op, arguments: Arguments, outputs: Sequence[Any], grads: Sequence[Any], wanted: set[str]
) -> Gradients:
    """The gradients of the `wanted` arguments. At most one output of an op is floating."""
    for output, grad in zip(outputs, grads, strict=True):
        if is_inexact(output) and grad is not None and op.name not in NO_GRADIENT:
            if op.name not in RULES:
                raise NotImplementedError(f"{op.title}: strew has no gradient for it in torch.")
            saved = Saved(**arguments, outputs=outputs, result=output, wanted=wanted)
            found = RULES[op.name](saved, grad)
            return {name: _fit(x, arguments[name]) for name, x in found.items() if name in wanted}
    return {}


def _fit(grad: Tensor, argument: Tensor | Outline) -> Tensor:
    """Undo the broadcasting and the cast that the op applied to an argument."""
    if grad.is_complex() and not argument.dtype.is_complex:
        grad = grad.real
    return grad.sum_to_size(argument.shape).to(argument.dtype)
