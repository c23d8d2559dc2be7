"""Ops as nodes of torch's eager autograd, and under `torch.func`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._arguments.arrays import as_indices
from ..._declare import Arguments, Op
from ..._engine import scope
from ..._ops.segments import Segments
from . import eager, forward_mode, gradients
from .convert import copy_to_tensor, from_numpy
from .gradients import Outline, is_inexact


def is_transforming() -> bool:
    """Whether a tensor may carry a batch axis or a tangent, which a NumPy view would lose."""
    return torch._C._are_functorch_transforms_active() or forward_mode.is_active()


def run(op: Op, arguments: Arguments) -> Any:
    call = _Call(op, arguments)
    outputs = _apply(call, *(arguments[name] for name in call.names))
    return eager.assemble(op, (*outputs, *call.rest))


class _Call:
    """All of a call but its tensors. It is no tuple, since `torch.func` would take one apart."""

    def __init__(self, op: Op, arguments: Arguments) -> None:
        self.op, self.names = op, [n for n, x in arguments.items() if isinstance(x, Tensor)]
        self.constants = {n: x for n, x in arguments.items() if n not in self.names}
        self.rest: tuple[Any, ...] = ()  # The dense shape that follows a sparse result's arrays.


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(call: _Call, *tensors: Tensor) -> tuple[Any, ...]:
        arguments = call.constants | dict(zip(call.names, tensors, strict=True))
        outputs = eager.parts(eager.run(call.op, arguments))
        if isinstance(outputs[-1], tuple):
            outputs, call.rest = outputs[:-1], outputs[-1:]
        return outputs

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        call, *tensors = inputs
        ctx.op, ctx.names = op, names = call.op, call.names
        if op.name in gradients.NO_GRADIENT or not any(map(is_inexact, output)):
            ctx.mark_non_differentiable(*(x for x in output if isinstance(x, Tensor)))
            return
        given = op.defaults | call.constants
        ctx.constants = {n: _snapshot(op, n, x, given.get("mode")) for n, x in given.items()}
        ctx.backend = given.get("backend") or scope.current().backend

        # Floats that the rule does not read are let go, so that they can be freed or overwritten.
        named = [*zip(names, tensors, strict=True), *(("result", x) for x in output)]
        reads = gradients.reads(op, given | dict(named))
        ctx.outlines = [Outline(x.shape, x.dtype) for _, x in named]
        ctx.save_for_backward(*(x if n in reads or not is_inexact(x) else None for n, x in named))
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
        raise forward_mode.refusal(ctx.op.name)

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], call: _Call, *tensors: Tensor) -> Any:
        """One call for each member of the batch."""
        pairs = list(zip(tensors, axes[1:], strict=True))
        members = [
            _apply(call, *(x if a is None else x.select(a, n) for x, a in pairs))
            for n in range(info.batch_size)
        ]
        if not members:
            raise ValueError(f"{call.op.title}: vmap needs a batch that is not empty.")
        outputs = tuple(torch.stack(column) for column in zip(*members, strict=True))
        return outputs, (0,) * len(outputs)


_apply: Any = _Node.apply


def _snapshot(op: Op, name: str, value: Any, mode: str | None) -> Any:
    """An array argument as a tensor. It is a copy, since autograd could not see it change."""
    if value is None or name not in op.arrays:
        return value
    if isinstance(value, Segments):
        return from_numpy(value._ids)
    if eager.has_levels(op, name, value):
        return [copy_to_tensor(op.title, name, splits) for splits in value]
    if op.roles[name].kind != "values":
        value = as_indices(op.title, name, value, mode)
    return copy_to_tensor(op.title, name, value)
