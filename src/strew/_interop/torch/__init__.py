"""PyTorch: tensors in and out with no copy, autograd and `torch.compile`.

`adapter` runs an op in one of three ways: `eager` on NumPy views, `autograd` around that, or
`traced` as a node of a graph. A primitive needs a rule in `shapes` or a place in `NO_SHAPE`, and
one in `gradients` or a place in `NO_GRADIENT`. Otherwise a trace or a gradient of it raises.
"""

from . import order_shapes  # noqa: F401 (It adds to SHAPES.)
from .adapter import call, runs_eagerly
from .convert import join_rows, numpy_dtype, to_numpy
from .grouping import group, is_compiling, outside_graph
from .sparse import from_torch, to_torch

__all__ = [
    "call",
    "from_torch",
    "group",
    "is_compiling",
    "join_rows",
    "numpy_dtype",
    "runs_eagerly",
]
__all__ += ["outside_graph", "to_numpy", "to_torch"]
