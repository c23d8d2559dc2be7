"""Ops as nodes of torch's autograd. A small step of training spends much of its time here."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arguments.arrays import Masked, as_indices, as_skippable
from ..._declare import Arguments, Op
from ..._engine import scope
from ..._ops.segments import Segments
from . import devices, eager, forward_mode, gradients, graph_groups, rows  # noqa: F401 (`rows` adds nodes to the ops.)
from .convert import copy_to_tensor, from_numpy
from .gradients import Outline
from .grouping import as_plain_ids


def run(op: Op, arguments: Arguments) -> Any:
    # The node must get the tensor itself, in place of a wrapper that has outlived `torch.func`.
    unwrap = torch._C._functorch.unwrap_if_dead
    arguments = {n: unwrap(x) if isinstance(x, Tensor) else x for n, x in arguments.items()}
    return record(op, eager.run(op, arguments), arguments)


def record_shortcut(op: Op, result: Any, args: list[Any], kwargs: Arguments) -> Any:
    if op.lean_node and (recorded := op.lean_node(op, result, args, kwargs)) is not None:
        return recorded
    kwargs.update(zip(op.positional, args, strict=False))
    return record(op, result, as_plain_ids(op, kwargs)) if op.traits.differentiable else result


def record(op: Op, result: Any, arguments: Arguments) -> Any:
    """Make a result that has just been computed the output of a node."""
    for name in op.arrays:
        if not isinstance(value := arguments.get(name), Tensor) and value is not None:
            arguments[name] = as_own_tensor(op, name, value, arguments)
    if isinstance(first := eager.parts(result)[0], Tensor) and not first.is_cpu:
        arguments = devices.bring(op, arguments, first.device)
    if isinstance(result, Tensor):
        return apply(op, arguments, lambda: (result,))[0]
    parts = eager.parts(result)
    count = len(parts) - isinstance(parts[-1], tuple)  # A dense shape follows the arrays.
    return eager.assemble(op, (*apply(op, arguments, lambda: parts[:count]), *parts[count:]))


def as_own_tensor(op: Op, name: str, value: Any, arguments: Arguments) -> Any:
    """An array argument as a tensor. It is a copy, since autograd could not see it change."""
    if isinstance(value, Segments):
        return from_numpy(value._ids)
    if eager.has_levels(op, name, value):
        own = functools.partial(copy_to_tensor, op.title, name)
        return [x.clone() if isinstance(x, Tensor) else own(x) for x in value]
    if op.roles[name].kind != "values":
        value = as_indices(op.title, name, value, arguments.get("mode"))
    elif arguments.get("skip_nan") and isinstance(
        value := as_skippable(op.title, name, value), Masked
    ):
        is_float = value.array.dtype.kind in "fc"
        value = (
            value.filled(0)
            if name == "weights" and not is_float
            else np.where(value.mask, np.nan, value.array)
        )
    return copy_to_tensor(op.title, name, value)


def apply(
    op: Op, arguments: Arguments, compute: Callable[[], Sequence[Any]], has_tangent: bool = False
) -> Any:
    """The tensors that `compute` gives, as the outputs of a node whose inputs are the arguments."""
    if arguments.get("sparse_grad"):
        gradients.check_sparse_grad(op, arguments)
    names = [name for name, x in arguments.items() if isinstance(x, Tensor)]
    return _apply(
        (op, arguments, names, compute, has_tangent), *[arguments[name] for name in names]
    )


class Strew(torch.autograd.function._SingleLevelFunction):
    """A node at one level of `torch.func`, as those of torch's own operators are.

    That also spares it the Python in `Function.apply`.
    """

    @staticmethod
    def forward(ctx: Any, call: Any, *tensors: Tensor) -> tuple[Any, ...]:
        op, given, names, compute, has_tangent = call
        outputs, arguments = tuple(compute()), op.defaults | given
        # Floats that the rule does not read are let go, so that they can be freed or overwritten.
        reads, kept = gradients.reads(op, arguments), []
        saved: list[Any] = []
        for name, x in zip(names, tensors, strict=True):
            dtype = x.dtype
            if name in reads or not (dtype.is_floating_point or dtype.is_complex):
                arguments[name] = None
                kept.append(name)
                saved.append(x)
            else:
                arguments[name] = Outline(x.shape, dtype)
        place = outline = None
        for number, x in enumerate(outputs):
            dtype = x.dtype
            if dtype.is_floating_point or dtype.is_complex:
                place, outline = number, None if "result" in reads else Outline(x.shape, dtype)
                saved.append(None if outline else x)
            else:
                saved.append(x)
        if place is None:
            ctx.mark_non_differentiable(*(x for x in outputs if isinstance(x, Tensor)))
            ctx.call, ctx.count = None, len(outputs)
            return outputs
        where = arguments.get("backend") or scope.current().backend, threading.get_ident()
        ctx.call = op, arguments, names, kept, place, outline, where
        ctx.save_for_backward(*saved)
        ctx.set_materialize_grads(False)
        if has_tangent:
            ctx.save_for_forward(*saved)
        return outputs

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        names, grad = ctx.call[2], grads[ctx.call[4]]
        if grad is None:
            return (None,) * (1 + len(names))
        wanted = {n for n, need in zip(names, ctx.needs_input_grad[1:], strict=True) if need}
        return None, *map(_pull_back(ctx.call, ctx.saved_tensors, wanted, grad).get, names)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Any:
        if ctx.call is None:  # No output is floating.
            return (None,) * ctx.count
        op, arguments, names, kept, place, outline, where = ctx.call
        call = op, arguments | {"sparse_grad": False}, names, kept, place, outline, where
        given = {name: x for name, x in zip(names, tangents, strict=True) if x is not None}
        with forward_mode.outer_levels():
            saved = [forward_mode.primal(x) for x in ctx.saved_tensors]
            pull_back = functools.partial(_pull_back, call, saved, set(given))
            tangent = forward_mode.push(pull_back, outline or saved[len(kept) + place], given)
        return tuple(tangent if n == place else None for n in range(len(saved) - len(kept)))


_apply: Any = Strew.apply  # type: ignore[attr-defined]


def _pull_back(call: Any, saved: Sequence[Any], wanted: set[str], grad: Tensor) -> Arguments:
    op, arguments, _, kept, place, outline, (backend, thread) = call
    a = gradients.Saved(**arguments)
    vars(a).update(zip(kept, saved, strict=False))
    a.outputs, a.wanted = saved[len(kept) :], wanted
    a.result = outline or a.outputs[place]
    if graph_groups.GROUPING in arguments:
        with graph_groups.offered(vars(a)):
            return gradients.backward(op, a, grad)
    if (now := scope.of_thread(thread)) is scope.current() and backend == now.backend:
        return gradients.backward(op, a, grad)
    with scope.entered(scope.Scope(backend, now.strict, now.profiles)):
        return gradients.backward(op, a, grad)
