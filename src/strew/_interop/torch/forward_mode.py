"""Forward-mode derivatives, which need no rules of their own.

A gradient rule is linear in the result's gradient. Its transpose, which autograd finds, takes the
arguments' tangents to the result's.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .convert import is_inexact
from .gradients import Outline

# torch has only level 0. A compiled graph enters it without telling `forward_ad`.
_unpack: Any = functools.partial(forward_ad.unpack_dual, level=0)


def is_active() -> bool:
    """Whether a tensor may carry a tangent. `torch.func.jvp` and `jacfwd` count too."""
    return forward_ad._current_level >= 0


def has_tangent(tensors: Iterable[Tensor]) -> bool:
    """For an operator, which torch calls once for each level of `torch.func`."""
    return torch._C._is_fwd_grad_enabled() and any(
        is_inexact(x) and not x.is_inference() and _unpack(x).tangent is not None for x in tensors
    )


def primal(x: Any) -> Any:
    return _unpack(x).primal if is_inexact(x) and not x.is_inference() else x


def outer_levels() -> Any:
    """torch turns forward mode off around a node's rules, which would hide them from `jacfwd`."""
    return forward_ad._set_fwd_grad_enabled(True)


def push(
    pull_back: Callable[[Tensor], Mapping[str, Tensor]],
    result: Tensor | Outline,
    tangents: Mapping[str, Tensor],
) -> Tensor:
    """The tangent of a result, from those of the arguments whose gradients `pull_back` gives."""
    records, device = torch.is_grad_enabled(), next(iter(tangents.values())).device
    with torch.enable_grad():
        grad = torch.zeros(result.shape, dtype=result.dtype, device=device, requires_grad=True)
        found = {name: x for name, x in pull_back(grad).items() if x.requires_grad}
    if not found:
        return torch.zeros_like(grad)
    given = [tangents[name] for name in found]
    options: Any = {"create_graph": records, "materialize_grads": True}
    return torch.autograd.grad(list(found.values()), grad, given, **options)[0]


def refuse_at_any_level(op: str, values: Iterable[Any]) -> None:
    """For a call that must leave torch, and so would lose a tangent."""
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
        raise ValueError(
            f"{ctx.op}: an argument has a tangent, which the call would lose, since another "
            "cannot be a torch tensor. Pass only tensors and numbers, or detach it."
        )
