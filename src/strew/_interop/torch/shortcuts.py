"""What csrc/native/tensors.cpp must know of torch, so that short cuts can take tensors."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import torch

from . import autograd, eager
from .convert import numpy_dtype

# By DLPack's code for the kind of number.
_DTYPES = {
    0: (torch.int8, torch.int16, torch.int32, torch.int64),
    1: (torch.uint8, torch.uint16, torch.uint32, torch.uint64),
    2: (torch.float16, torch.float32, torch.float64),
    4: (torch.bfloat16,),
    5: (torch.complex64, torch.complex128),
    6: (torch.bool,),
}


def describe() -> dict[str, Any]:
    return {
        "tensor_type": torch.Tensor,
        "parameter_type": torch.nn.Parameter,
        # Where torch is too old to have this table of C functions, tensors are read by capsule.
        "exchange": getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
        "to_capsule": torch._C._to_dlpack,
        "dtypes": {
            code * 256 + 8 * dtype.itemsize: numpy_dtype("", "", dtype)
            for code, kinds in _DTYPES.items()
            for dtype in kinds
        },
        # If any of these gives a true value, the call is left to `adapter`.
        "probes": [
            torch._C._len_torch_dispatch_stack,
            torch._C._is_tracing,
            torch._C._are_functorch_transforms_active,
            eager.compiler_hook,
        ],
        "forward_ad": torch.autograd.forward_ad,
        "is_grad_enabled": torch.is_grad_enabled,
        "from_numpy": torch.from_numpy,
        "wrap": eager.wrap,
        "note_write": torch.autograd.graph.increment_version,
        "record": autograd.record_shortcut,
    }


with suppress(ImportError):  # The cpu backend may not have been built.
    from ..._backends.cpu import _native

    _native.accept_tensors(describe())
