"""The gradient of each op.

A rule is made of public ops on tensors and torch's elementwise arithmetic. So strew's kernels do
the scatters and gathers, a rule can itself be differentiated, and `torch.compile` can trace it. No
rule may read values on the host, and a new tensor takes the device of the rule's inputs.
"""

from __future__ import annotations

from torch import Tensor

from ...._declare import Arguments, Op
from . import bags, fused, moves, order, scatters, segments  # noqa: F401 (They add the rules to the ops.)
from .common import Gradients, Outline, Saved
from .reductions import NONLINEAR

__all__ = ["Outline", "Saved"]


def reads(op: Op, arguments: Arguments) -> tuple[str, ...]:
    """The floating arrays that the op's rule reads. It may get the others as an `Outline`."""
    weighted = "reduce" in arguments and arguments.get("weights") is not None
    if weighted or arguments.get("skip_nan") or arguments.get("reduce") in NONLINEAR:
        return op.arrays
    return op.traits.gradient_reads


def check_sparse_grad(op: Op, arguments: Arguments) -> None:
    """For a call that wants a gradient. Only a table's rows can have a sparse one."""
    axis = arguments.get("axis", 0)
    if axis != 0 and axis != -arguments["x"].ndim:
        raise ValueError(f"{op.title}: sparse_grad=True needs axis 0, but axis is {axis}.")


def backward(op: Op, a: Saved, grad: Tensor) -> Gradients:
    """The gradients of the wanted arguments, from that of the op's one floating output."""
    if op.gradient is None:
        raise NotImplementedError(f"{op.title}: strew has no gradient for it in torch.")
    found = op.gradient(a, grad.float() if grad.itemsize == 1 else grad)  # float8 has no sums.
    return {name: _fit(x, getattr(a, name)) for name, x in found.items() if name in a.wanted}


def _fit(grad: Tensor, argument: Tensor | Outline) -> Tensor:
    """Undo the broadcasting and the cast that the op applied to an argument."""
    if grad.dtype is argument.dtype and type(grad) is Tensor and grad.shape == argument.shape:
        return grad
    if grad.is_complex() and not argument.dtype.is_complex:
        grad = grad.real
    return (grad if grad.is_sparse else grad.sum_to_size(argument.shape)).to(argument.dtype)
