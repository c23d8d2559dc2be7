"""Refusing forward-mode derivatives, whose tangents the kernels would otherwise lose."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .gradients import is_inexact


def is_active() -> bool:
    """Whether a tensor may carry a tangent. `torch.func.jvp` and `jacfwd` count too."""
    return forward_ad._current_level >= 0


def refusal(op: str) -> NotImplementedError:
    return NotImplementedError(f"{op}: strew has gradients in reverse mode only.")


def refuse_tangents(op: str, tensors: Iterable[Tensor]) -> None:
    """For an operator, which torch calls once for each level of `torch.func`."""
    if is_active() and any(forward_ad.unpack_dual(x).tangent is not None for x in tensors):  # type: ignore[no-untyped-call]
        raise refusal(op)


def may_hide_tangent(value: Any) -> bool:
    """Whether `grad` or `vmap` wraps this value, and would fail before an operator could look."""
    return (
        isinstance(value, Tensor)
        and torch._C._are_functorch_transforms_active()
        and (value.requires_grad or torch._C._functorch.is_batchedtensor(value))
    )


def refuse_at_any_level(op: str, values: Iterable[Any]) -> None:
    for value in values:
        if isinstance(value, Tensor) and is_inexact(value):
            _Probe.apply(op, value)  # type: ignore[no-untyped-call]


class _Probe(torch.autograd.Function):
    """Does nothing, but torch asks for its forward rule if any level has a tangent."""

    generate_vmap_rule = True

    @staticmethod
    def forward(op: str, x: Tensor) -> Tensor:
        return x.new_zeros(())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.op = inputs[0]

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise refusal(ctx.op)
