"""Choosing how a call with tensors runs. `torch.compile` traces this file."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo import eval_frame

from ..._engine import registry
from ..._engine.tensor import Tensor as StrewTensor
from ..._ops.frameworks import title
from ..._arguments.options import as_shape
from ..._ops.reshape import infer_shape
from . import autograd, eager, forward_mode, traced
from .arguments import INDICES, VALUES, Arguments, Op, bind, is_nested
from .convert import check_dense
from .gradients import RULES
from .grouping import is_compiling, outside_graph
from .lists import list_to_tensor, lists_tensors
from .shapes import SHAPES


def call(function: Op, args: tuple[Any, ...], kwargs: Arguments) -> Any:
    op, arguments = title(function), bind(function, args, kwargs)
    if _must_leave_compiler(arguments):
        return outside_graph(call, function, args, kwargs)
    tracing = _is_tracing()
    wants_grad = leaves_torch = False
    for name, value in list(arguments.items()):
        if _is_listed(name, value):
            arguments[name] = value = list_to_tensor(op, name, value)
        if isinstance(value, Tensor):
            check_dense(op, name, value)
            wants_grad = wants_grad or value.requires_grad
        elif isinstance(value, StrewTensor) or (name == "out" and value is not None):
            leaves_torch = True
    wants_grad = wants_grad and torch.is_grad_enabled()

    if leaves_torch and wants_grad:
        raise ValueError(
            f"{op}: an argument requires grad, but the result would not be a torch tensor. "
            "Pass only torch tensors, or detach it."
        )
    if op == "reshape" and isinstance(arguments.get("x"), Tensor):
        return _reshape(tracing, **arguments)
    # With no trace `autograd.run` refuses a tangent, and in a compiled graph the operator does.
    if (tracing or leaves_torch) and forward_mode.is_active() and not is_compiling():
        forward_mode.refuse_at_any_level(op, arguments.values())
    if leaves_torch or function.__name__ not in SHAPES:
        if is_compiling():
            return outside_graph(call, function, args, kwargs)
        if tracing:
            return outside_graph(eager.run, function, arguments)
        return eager.run(function, arguments)

    out = arguments.get("out")
    if tracing:
        run = traced.run
    elif (wants_grad and function.__name__ in RULES) or autograd.is_transforming():
        run = autograd.run
    elif out is not None and (wants_grad or out.is_conj() or out.is_neg()):
        run = eager.run
    else:
        return eager.run(function, arguments)
    if out is None:
        return run(function, arguments)
    # The gradient may need what `out` holds now.
    rest = {name: x.clone() if x is out else x for name, x in arguments.items() if name != "out"}
    return _copy_into(op, out, run(function, rest))


def _must_leave_compiler(arguments: Arguments) -> bool:
    if not is_compiling():
        # Where the compiler has given up on a `torch.func` transform, it still tries each function
        # that is called within it, and would trace the op's NumPy code.
        return autograd.is_transforming() and eval_frame.get_eval_frame_callback() is not None
    if forward_mode.is_active() and any(map(forward_mode.may_hide_tangent, arguments.values())):
        return True
    return not traced.accepts(arguments)


def _is_tracing() -> bool:
    """Whether torch is recording, and would take a result made by NumPy for a constant."""
    return (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
    )


def _is_listed(name: str, value: Any) -> bool:
    """Whether this is one array, given as a list of tensors."""
    if not isinstance(value, (list, tuple)) or not lists_tensors(value):
        return False
    return name in VALUES or (name in INDICES and not is_nested(name, value))


def _reshape(tracing: bool, x: Tensor, shape: Any, backend: str | None = None) -> Tensor:
    """A view must be torch's own, or autograd would not know that the two share memory."""
    if tracing:
        return x.reshape(shape.tolist() if isinstance(shape, Tensor) else shape)
    if backend is not None:
        registry.resolve(backend)
    return x.reshape(infer_shape("reshape", "shape", tuple(x.shape), as_shape("reshape", shape)))


def _copy_into(op: str, out: Tensor, result: Tensor) -> Tensor:
    """`copy_` would broadcast and cast, which `out=` does not."""
    if out.shape != result.shape:
        have, want = tuple(out.shape), tuple(result.shape)
        raise ValueError(f"{op}: out has shape {have}, but the result has {want}.")
    if out.dtype != result.dtype:
        kinds = [str(x.dtype).removeprefix("torch.") for x in (out, result)]
        raise ValueError(f"{op}: out has dtype {kinds[0]}, but the result has {kinds[1]}.")
    return out.copy_(result)
