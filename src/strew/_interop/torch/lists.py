"""Python lists as tensors, with the dtypes that NumPy would choose. `torch.compile` traces this."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .convert import check_dense, is_inexact


def lists_tensors(value: Any) -> bool:
    """Whether this is a list that holds tensors. Only the start of a long one is searched."""
    if not isinstance(value, (list, tuple)) or not value:
        return False
    return any(isinstance(item, Tensor) for item in value[:8]) or lists_tensors(value[0])


def list_to_tensor(op: str, name: str, value: Any) -> Tensor:
    """A number or a list as one tensor. Gradients flow to the tensors in the list."""
    if isinstance(value, Tensor):
        check_dense(op, name, value)
        return value
    if lists_tensors(value):
        return _stack(op, name, [list_to_tensor(op, name, item) for item in value])
    tensor = torch.tensor(value)
    if is_inexact(tensor) and not hasattr(value, "dtype"):
        return torch.tensor(value, dtype=torch.promote_types(tensor.dtype, torch.float64))
    return tensor


def _stack(op: str, name: str, items: list[Tensor]) -> Tensor:
    for item in items:
        if item.shape != items[0].shape:
            raise ValueError(
                f"{op}: {name} is not rectangular: it lists shapes {tuple(items[0].shape)} "
                f"and {tuple(item.shape)}."
            )
    if any(is_inexact(item) for item in items):
        # torch would round integers to the narrowest float beside them.
        items = [x if is_inexact(x) or x.dtype == torch.bool else x.double() for x in items]
    gpus = [x.device for x in items if not x.is_cpu]
    return torch.stack([x.to(gpus[0]) for x in items] if gpus else items)
