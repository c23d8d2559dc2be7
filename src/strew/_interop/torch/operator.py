"""The torch operator `strew::call`, which serves every op, and its kernel for each dispatch key.

`torch.library.custom_op` would give it no forward mode, and would cost more than a small op.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from ..._declare import find_op
from ..._ops import torch_scatter_steps  # noqa: F401 (A saved program may name them.)
from ..._shortcuts import try_shortcut
from . import autograd, batching, devices, eager, forward_mode, graph_groups, literals, shapes
from .graph_groups import GROUPING

_library: Any = torch.library.Library("strew", "FRAGMENT")  # type: ignore[no-untyped-call]
_library.define(
    "call(str op, str literal, Tensor[] tensors, SymInt[] ints, float[] floats) -> Tensor[]",
    # A call may read from the GPU to check its indices, which a CUDA graph cannot capture.
    tags=[
        getattr(torch.Tag, name)
        for name in ("pt2_compliant_tag", "cudagraph_unsafe")
        if hasattr(torch.Tag, name)
    ],
)
_call = torch.ops.strew.call.default
_BELOW_AUTOGRAD = torch._C._after_autograd_keyset


def _as_tensors(result: Any) -> list[Tensor]:
    """An operator returns only tensors, so a dense shape travels as that of an empty one."""
    parts = eager.parts(result)
    return [
        parts[0].new_empty((0, *x), dtype=torch.bool) if isinstance(x, tuple) else x for x in parts
    ]


def _compute(name: str, *encoded: Any) -> list[Tensor]:
    op, arguments = find_op(name), literals.decode(name, *encoded)
    if GROUPING in arguments:
        with graph_groups.taken_from(op, arguments):
            return [x.contiguous() for x in _as_tensors(eager.run(op, arguments))]
    result = try_shortcut(op, arguments)
    if result is not None:
        return _as_tensors(result)
    return [x.contiguous() for x in _as_tensors(eager.run(op, arguments))]


def _infer(name: str, *encoded: Any) -> list[Tensor]:
    arguments = find_op(name).defaults | literals.decode(name, *encoded)
    outputs = _as_tensors(shapes.infer(find_op(name), arguments))
    device = devices.find(find_op(name), arguments)
    return outputs if device is None else [x.new_empty(x.shape, device=device) for x in outputs]


def _require_known_sizes(name: str, inputs: list[Tensor], outputs: list[Tensor]) -> None:
    def depends_on_values(tensors: list[Tensor]) -> bool:
        sizes: list[Any] = [size for x in tensors for size in x.shape]
        return any(isinstance(size, torch.SymInt) and not size.node.has_hint() for size in sizes)

    if depends_on_values(outputs) and not depends_on_values(inputs):
        raise ValueError(
            f"{find_op(name).title}: torch cannot compile vmap or forward mode of a result whose "
            "size depends on values. Give the size, or compile without fullgraph=True."
        )


def _differentiate(keys: Any, name: str, literal: str, tensors: list[Tensor], *numbers: Any) -> Any:
    """torch calls this once for each level of `torch.func`, and for a saved program too."""
    below, records = keys & _BELOW_AUTOGRAD, torch.is_grad_enabled()
    has_tangent = forward_mode.has_tangent(tensors)
    wanted = has_tangent or (records and any(x.requires_grad for x in tensors))
    if not wanted or not find_op(name).traits.differentiable:
        if below.highestPriorityTypeId() == torch._C.DispatchKey.CPU and not records:
            return _compute(name, literal, tensors, *numbers)
        with torch._C._AutoDispatchBelowAutograd():
            return _call.redispatch(below, name, literal, tensors, *numbers)
    tangents = torch._C._is_fwd_grad_enabled()

    def compute() -> Any:
        # A node's forward turns both modes off, but the levels outside this one need them.
        with (
            torch.set_grad_enabled(records),
            forward_ad._set_fwd_grad_enabled(tangents),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            outputs = _call.redispatch(below, name, literal, tensors, *numbers)
        if has_tangent:
            _require_known_sizes(name, tensors, outputs)
        return outputs

    arguments = find_op(name).defaults | literals.decode(name, literal, tensors, *numbers)
    with enable_single_level_autograd_function():
        return list(autograd.apply(find_op(name), arguments, compute, has_tangent))


def _map(size: Any, axes: list[Any], name: str, literal: str, tensors: Any, *numbers: Any) -> Any:
    """The outputs for a batch, and their batch axes. `axes` has None for a tensor without one."""
    tensors = [x if a is None else x.movedim(a, 0) for x, a in zip(tensors, axes, strict=True)]
    arguments = find_op(name).defaults | literals.decode(name, literal, tensors, *numbers)
    marks = literals.decode(name, literal, [None if a is None else ... for a in axes], *numbers)
    if arguments.get("sparse_grad") and any(x.requires_grad for x in tensors):
        raise ValueError(f"{name}: torch cannot batch a sparse gradient. Pass sparse_grad=False.")
    names = {key for key, mark in marks.items() if mark is ...}
    if len(names) == len(axes) - axes.count(None):  # No batched tensor is within a list.
        batch = batching.Batch(arguments, names, size)
        if folded := batching.fold(
            find_op(name), batch, lambda given: _call(name, *literals.encode(given))
        ):
            return folded
    if size == 0:
        raise ValueError(f"{find_op(name).title}: vmap needs a batch that is not empty.")
    pairs = list(zip(tensors, axes, strict=True))
    members = [
        _call(name, literal, [x if a is None else x[n] for x, a in pairs], *numbers)
        for n in range(size)
    ]
    outputs = [torch.stack(column) for column in zip(*members, strict=True)]
    if (container := find_op(name).container) and "shape" in container._fields:
        return [*outputs[:-1], members[0][-1]], [0] * (len(outputs) - 1) + [None]
    return outputs, [0] * len(outputs)


def _vmap(info: Any, axes: tuple[Any, ...], *arguments: Any) -> Any:
    outputs, places = _map(info.batch_size, list(axes[2]), *arguments)
    _require_known_sizes(arguments[0], arguments[2], outputs)
    return outputs, places


def _older_vmap(name: str, literal: str, tensors: list[Tensor], *numbers: Any) -> list[Tensor]:
    """For `is_grads_batched` and `vectorize=True`, whose tensors do not tell their level."""
    is_batched = torch._C._functorch.is_legacy_batchedtensor
    torch._C._vmapmode_increment_nesting()
    for level in range(torch._C._vmapmode_decrement_nesting(), -1, -1):
        # Where a tensor has no batch at this level, it is given an empty one.
        bare: Any = [
            torch._remove_batch_dim(x, level, 0, 0) if is_batched(x) else None for x in tensors
        ]
        axes = [0 if x is not None and len(x) else None for x in bare]
        if 0 in axes:
            given = [x if a is None else b for x, b, a in zip(tensors, bare, axes, strict=True)]
            mapped = _map(len(bare[axes.index(0)]), axes, name, literal, given, *numbers)
            # Views of these tensors work only if the batch comes first in memory.
            return [
                x if a is None else torch._add_batch_dim(x.movedim(a, 0).contiguous(), 0, level)
                for x, a in zip(*mapped, strict=True)
            ]
    raise ValueError(f"{find_op(name).title}: vmap needs a batch that is not empty.")


# The compiler must not trace a kernel.
_hidden: Any = torch._disable_dynamo  # type: ignore[attr-defined]
_library.impl("call", _hidden(_compute), "CompositeExplicitAutograd")
_library.impl("call", _hidden(_differentiate), "Autograd", with_keyset=True)
_library.impl("call", _hidden(_older_vmap), "Batched")
torch.library.register_fake(_call, _infer, lib=_library)
torch.library.register_vmap(_call, _hidden(_vmap), lib=_library)
