"""torch's elementwise arithmetic, for the definitions of reductions."""

from __future__ import annotations

from typing import Any

import torch

from ..._base import dtypes
from ..._base.arithmetic import Arithmetic
from ..._base.dtypes import DType


class _Torch(Arithmetic):
    xp = torch

    def astype(self, x: Any, dtype: DType) -> Any:
        return x.to(getattr(torch, dtypes.name(dtype)))

    def constant(self, x: Any) -> Any:
        return x.detach()


ARITHMETIC = _Torch()
