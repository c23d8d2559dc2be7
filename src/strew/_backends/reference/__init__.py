"""Plain NumPy for every dtype, written to be read. It is the oracle and the last fallback."""

from __future__ import annotations

from ..._engine.backend import Backend, Kernel
from . import scatter, sparse
from .reshape import reshape

KERNELS = {
    "OneHot": Kernel(scatter.one_hot),
    "Reshape": Kernel(reshape),
    "ScatterNd": Kernel(scatter.scatter),
    "SparseFillEmptyRows": Kernel(sparse.fill_empty_rows),
    "SparseToDense": Kernel(scatter.scatter),
}


def start() -> Backend:
    return Backend()
