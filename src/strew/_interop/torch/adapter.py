"""Choosing how a call with tensors runs. `torch.compile` traces this file."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch._C._functorch import is_legacy_batchedtensor

from ..._arguments.options import as_shape
from ..._base.shapes import infer_shape
from ..._declare import Arguments, Op
from ..._engine import registry
from ..._engine.tensor import Tensor as StrewTensor
from . import autograd, devices, eager, forward_mode, replay, traced, versions
from .compiler import is_compiling, is_tracing, is_transforming, outside_graph
from .convert import check_dense, unwrapped
from .grouping import as_plain_ids
from .lists import list_to_tensor, lists_tensors


def call(op: Op, given: Arguments) -> Any:
    if (
        is_compiling()
        or not _is_first_on_device(op, given)
        or not (form := replay.form_of(op, given))
    ):
        return _call(op, given)
    if (result := replay.attempt(form, given)) is None:
        return replay.noting(form, given, lambda: _call(op, given))
    if (
        torch.is_grad_enabled()
        and op.traits.differentiable
        and any(getattr(x, "requires_grad", False) for x in given.values())
    ):
        return autograd.record(op, result, as_plain_ids(op, dict(given), False, result.device))
    return result


def _is_first_on_device(op: Op, given: Arguments) -> bool:
    return isinstance(x := given.get(op.arrays[0]), Tensor) and devices.is_on_device(x)


def _call(op: Op, given: Arguments) -> Any:
    given = {name: unwrapped(x) for name, x in given.items()}
    if _must_leave_compiler(op, given):
        return outside_graph(call, op, given)
    tracing, transforming = is_tracing(), is_transforming()
    device = devices.find(op, given)
    given = as_plain_ids(op, devices.bring(op, given, device), tracing or transforming, device)
    arguments = dict(given)
    wants_grad = leaves_torch = False
    for name, value in given.items():
        if name in op.arrays and lists_tensors(value) and not eager.has_levels(op, name, value):
            arguments[name] = value = list_to_tensor(op.title, name, value)
        if isinstance(value, Tensor):
            check_dense(op.title, name, value)
            wants_grad = wants_grad or value.requires_grad
            transforming = transforming or (not tracing and is_legacy_batchedtensor(value))
        elif isinstance(value, StrewTensor) or (name == "out" and value is not None):
            leaves_torch = True
    wants_grad = wants_grad and torch.is_grad_enabled()

    if leaves_torch and wants_grad:
        raise ValueError(
            f"{op.title}: an argument requires grad, but the result would not be a torch tensor. "
            "Pass only torch tensors, or detach it."
        )
    if op.name == "reshape" and isinstance(arguments["x"], Tensor):
        return _reshape(tracing, **arguments)
    differentiates = wants_grad and op.traits.differentiable
    untraced = leaves_torch or op.traits.of_text or op.name == "reshape"
    if untraced and is_compiling():
        return outside_graph(call, op, given)
    if transforming and not tracing and not untraced:
        operands = traced.as_operands(op, arguments)
        arguments, untraced = operands or arguments, operands is None
    if untraced and forward_mode.is_active():
        forward_mode.refuse_at_any_level(op.title, arguments.values())
    if untraced and not differentiates:
        return outside_graph(eager.run, op, arguments) if tracing else eager.run(op, arguments)

    out = arguments.get("out")
    if (tracing or transforming) and not untraced:
        run = traced.run
    elif differentiates:
        run = autograd.run
    elif out is not None and (wants_grad or out.is_conj() or out.is_neg()):
        run = eager.run
    else:
        return eager.run(op, arguments)
    if out is None:
        return run(op, arguments)
    # The gradient may need what `out` holds now.
    rest = {name: x.clone() if x is out else x for name, x in arguments.items() if name != "out"}
    return _copy_into(op.title, out, run(op, rest))


def shares_passes(given: Arguments) -> bool:
    """Whether a tuple of reductions can be one call: nothing records or differentiates it."""
    if is_tracing() or is_transforming():
        return False
    tracked = (lists_tensors(x) or getattr(x, "requires_grad", False) for x in given.values())
    return not (torch.is_grad_enabled() and any(tracked))


def _must_leave_compiler(op: Op, arguments: Arguments) -> bool:
    if not versions.CAN_COMPILE and torch.compiler.is_compiling():
        versions.refuse_to_compile(op.title)
    if not is_compiling():
        # Where the compiler has given up on a `torch.func` transform, it still tries each function
        # that is called within it, and would trace the op's NumPy code.
        return is_transforming() and eager.compiler_hook() is not None
    # A compiled backward pass cannot give a sparse tensor.
    sparse = arguments.get("sparse_grad") and torch.is_grad_enabled()
    return bool(sparse and not torch.compiler.is_exporting()) or not traced.accepts(op, arguments)


def _reshape(tracing: bool, x: Tensor, shape: Any, backend: str | None = None) -> Tensor:
    """A view must be torch's own, or autograd would not know that the two share memory."""
    if tracing:
        return x.reshape(shape.tolist() if isinstance(shape, Tensor) else shape)
    if backend is not None:
        registry.resolve(backend)
    shape = as_shape("reshape", "shape", shape)
    return x.reshape(infer_shape("reshape", "shape", tuple(x.shape), shape))


def _copy_into(op: str, out: Tensor, result: Tensor) -> Tensor:
    """`copy_` would broadcast and cast, which `out=` does not."""
    if out.shape != result.shape:
        have, want = tuple(out.shape), tuple(result.shape)
        raise ValueError(f"{op}: out has shape {have}, but the result has {want}.")
    if out.dtype != result.dtype:
        kinds = [str(x.dtype).removeprefix("torch.") for x in (out, result)]
        raise ValueError(f"{op}: out has dtype {kinds[0]}, but the result has {kinds[1]}.")
    return out.copy_(result)
