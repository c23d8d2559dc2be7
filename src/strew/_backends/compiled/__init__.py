"""The Python side of the C++ kernels: it sizes their outputs and writes their arguments.

The backends that run those kernels differ only in how they allocate and call.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._base import dtypes
from ..._base.plans import Plan
from ..._engine.backend import Kernel
from . import scatter, sparse


def _declines(plan: Plan) -> str | None:
    return "strings are handled by NumPy" if plan.dtype.kind in dtypes.STRING_KINDS else None


def kernel(function: Callable[..., Any], writes_out: bool = False) -> Kernel:
    return Kernel(function, _declines, "all but strings", writes_out)


KERNELS = {
    "OneHot": kernel(scatter.one_hot, writes_out=True),
    "ScatterNd": kernel(scatter.scatter, writes_out=True),
    "SparseFillEmptyRows": kernel(sparse.fill_empty_rows),
    "SparseToDense": kernel(scatter.scatter, writes_out=True),
}
