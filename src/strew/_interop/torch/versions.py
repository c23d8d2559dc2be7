"""The versions of torch that strew needs."""

from __future__ import annotations

import torch

_VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])
CAN_COMPILE = _VERSION >= (2, 11)
TOO_OLD_TO_COMPILE = (
    f"torch.compile and torch.export need torch 2.11 or later, but this is {torch.__version__}. "
    "Upgrade torch, or call strew outside the compiled function."
)

if _VERSION < (2, 6):
    raise ImportError(f"strew needs torch 2.6 or later, but this is {torch.__version__}.")
