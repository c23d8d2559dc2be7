"""Ops as nodes of torch's eager autograd, and under `torch.func`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._engine import scope
from ..._arguments.arrays import as_indices
from ..._ops.frameworks import title
from ..._ops.segments import Segments
from . import eager, forward_mode, gradients
from .arguments import (
    INDICES,
    VALUES,
    Arguments,
    Op,
    assemble,
    defaults,
    holds_indices,
    is_nested,
    parts,
)
from .convert import copy_to_tensor, from_numpy
from .gradients import Outline


def is_transforming() -> bool:
    """Whether a tensor may carry a batch axis or a tangent, which a NumPy view would lose."""
    return torch._C._are_functorch_transforms_active() or forward_mode.is_active()


def run(function: Op, arguments: Arguments) -> Any:
    names = tuple(name for name, value in arguments.items() if isinstance(value, Tensor))
    call = _Call(function, names, {n: x for n, x in arguments.items() if n not in names})
    outputs = _Node.apply(call, *(arguments[name] for name in names))  # type: ignore[no-untyped-call]
    return assemble(function.__name__, (*outputs, *call.rest))


class _Call:
    """All of a call but its tensors. A class, since `torch.func` would take a tuple apart."""

    def __init__(self, function: Op, names: tuple[str, ...], constants: Arguments) -> None:
        self.function, self.names, self.constants = function, names, constants
        self.rest: tuple[Any, ...] = ()  # The dense shape that follows a sparse result's arrays.


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(call: _Call, *tensors: Tensor) -> tuple[Any, ...]:
        arguments = call.constants | dict(zip(call.names, tensors, strict=True))
        outputs = parts(eager.run(call.function, arguments))
        if isinstance(outputs[-1], tuple):
            outputs, call.rest = outputs[:-1], outputs[-1:]
        return outputs

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        call, *tensors = inputs
        ctx.op, ctx.names = call.function.__name__, call.names
        if ctx.op not in gradients.RULES or not any(map(gradients.is_inexact, output)):
            ctx.mark_non_differentiable(*(x for x in output if isinstance(x, Tensor)))
            return
        op, mode = title(call.function), (defaults(call.function) | call.constants).get("mode")
        constants = {name: _snapshot(op, name, x, mode) for name, x in call.constants.items()}
        ctx.constants = defaults(call.function) | constants
        ctx.backend = ctx.constants.get("backend") or scope.current().backend

        # Floats that the rule does not read are let go, so that they can be freed or overwritten.
        reads = gradients.reads(ctx.op, ctx.constants | dict(zip(call.names, tensors, strict=True)))
        named = [*zip(call.names, tensors, strict=True), *(("result", x) for x in output)]
        kept = [x if name in reads or not gradients.is_inexact(x) else None for name, x in named]
        ctx.outlines = [Outline(x.shape, x.dtype) for _, x in named]
        ctx.save_for_backward(*kept)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        saved = [
            o if x is None else x for x, o in zip(ctx.saved_tensors, ctx.outlines, strict=True)
        ]
        count, now = len(ctx.names), scope.current()
        arguments = ctx.constants | dict(zip(ctx.names, saved[:count], strict=True))
        wanted = {n for n, need in zip(ctx.names, ctx.needs_input_grad[1:], strict=True) if need}
        with scope.entered(scope.Scope(ctx.backend, now.strict, now.profiles)):
            found = gradients.backward(ctx.op, arguments, saved[count:], grads, wanted)
        return None, *(found.get(name) for name in ctx.names)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise forward_mode.refusal(ctx.op)

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], call: _Call, *tensors: Tensor) -> Any:
        """One call for each member of the batch."""
        pairs = list(zip(tensors, axes[1:], strict=True))
        members = [
            _Node.apply(call, *(x if a is None else x.select(a, n) for x, a in pairs))  # type: ignore[no-untyped-call]
            for n in range(info.batch_size)
        ]
        if not members:
            raise ValueError(f"{title(call.function)}: vmap needs a batch that is not empty.")
        outputs = tuple(torch.stack(column) for column in zip(*members, strict=True))
        return outputs, (0,) * len(outputs)


def _snapshot(op: str, name: str, value: Any, mode: str | None) -> Any:
    """An array argument as a tensor. It is a copy, since autograd could not see it change."""
    if isinstance(value, Segments):
        return from_numpy(value._ids)
    if is_nested(name, value):
        return [copy_to_tensor(op, name, splits) for splits in value]
    if value is None or name not in INDICES + VALUES:
        return value
    if holds_indices(op, name):
        value = as_indices(op, name, value, mode)
    return copy_to_tensor(op, name, value)
