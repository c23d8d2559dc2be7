"""The versions of torch that strew needs."""

from __future__ import annotations

import torch

_VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])
CAN_COMPILE = _VERSION >= (2, 11)

if _VERSION < (2, 6):
    raise ImportError(f"strew needs torch 2.6 or later, but this is {torch.__version__}.")


def refuse_to_compile(op: str) -> None:
    raise RuntimeError(
        f"{op}: torch.compile and torch.export need torch 2.11 or later, but this is "
        f"{torch.__version__}. Upgrade torch, or call strew outside the compiled function."
    )


# As `torch.compiler.assume_constant_result` would, were it not slow to import. The compiler then
# calls the function, where it would take a traced error for a reason to carry on uncompiled.
vars(refuse_to_compile)["_dynamo_marked_constant"] = True
