"""Telling whether torch is tracing or transforming, and stepping out of its compiler."""

from __future__ import annotations

from typing import Any

import torch
from torch.autograd import forward_ad


def is_compiling() -> bool:
    """Whether the compiler is reading this Python code, and not running it."""
    return torch.compiler.is_dynamo_compiling()


def is_tracing() -> bool:
    """Whether torch is recording, and would take a result made by NumPy for a constant."""
    return (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
    )


def is_recording() -> bool:
    """Whether the trace makes a program, unlike a dispatch mode that only watches."""
    proxies = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY)
    return torch.compiler.is_compiling() or torch._C._is_tracing() or proxies is not None


def may_be_stored() -> bool:
    """Whether the program is one that users save, whose operators must therefore never change."""
    return torch._C._is_tracing() or (
        torch.compiler.is_compiling() and torch.compiler.is_exporting()
    )


def is_transforming() -> bool:
    """Whether a tensor may carry a batch axis or a tangent, which a NumPy view would lose."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def is_batched(x: torch.Tensor) -> bool:
    """Whether either of torch's vmaps has given the tensor a hidden axis."""
    functorch = torch._C._functorch
    while functorch.is_gradtrackingtensor(x):
        x = functorch.get_unwrapped(x)
    return functorch.is_batchedtensor(x) or functorch.is_legacy_batchedtensor(x)


def outside_graph(function: Any, *args: Any) -> Any:
    """Break the graph, and keep the compiler from tracing the NumPy code in `function`."""
    return torch.compiler.disable(function)(*args)  # type: ignore[no-untyped-call]


def is_plain() -> bool:
    """Whether torch is just running its ops, and is neither recording nor transforming them."""
    return not (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
    )
