"""PyTorch: tensors in and out with no copy, autograd and `torch.compile`.

`adapter` chooses among three ways to run an op: `eager` on NumPy views, `autograd` around that, and
`traced` as a node of a graph. The last two share the rules in `gradients`.
"""

from .adapter import call
from .convert import join_rows, numpy_dtype, to_numpy
from .grouping import group, is_compiling, outside_graph

__all__ = ["call", "group", "is_compiling", "join_rows", "numpy_dtype", "outside_graph", "to_numpy"]
