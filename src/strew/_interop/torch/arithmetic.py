"""torch's elementwise arithmetic, for the definitions of reductions."""

from __future__ import annotations

from typing import Any

import torch

from ..._base import dtypes
from ..._base.arithmetic import Arithmetic
from ..._base.dtypes import DType
from .compiler import is_tracing, is_transforming


class _Torch(Arithmetic):
    xp = torch

    def astype(self, x: Any, dtype: DType) -> Any:
        return x.to(getattr(torch, dtypes.name(dtype)))

    def constant(self, x: Any) -> Any:
        return x.detach()

    def beside(self, x: Any, like: Any) -> Any:
        return x if isinstance(x, torch.Tensor) else torch.tensor(x, device=like.device)

    def arange(self, count: int, like: Any) -> Any:
        return torch.arange(count, device=like.device)

    def is_concrete(self, x: Any) -> bool:
        return not (is_tracing() or is_transforming())


ARITHMETIC = _Torch()
