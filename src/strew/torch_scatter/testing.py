"""The names that test suites written for torch_scatter import from this module."""

from typing import Any

import torch

reductions = ["sum", "add", "mean", "min", "max"]
grad_dtypes = [torch.float32, torch.float64]
dtypes = [torch.float16, torch.bfloat16, *grad_dtypes, torch.int32, torch.int64]
devices = [torch.device(name) for name in ("cpu", "cuda:0")[: 1 + torch.cuda.is_available()]]


def tensor(x: Any, dtype: torch.dtype, device: torch.device) -> torch.Tensor | None:
    """Nested lists as a tensor, with fractions cut off for an integer dtype. None stays None."""
    if x is None:
        return None
    return torch.as_tensor(x).to(device, dtype, copy=True)
