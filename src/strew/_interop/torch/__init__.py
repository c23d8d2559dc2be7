"""PyTorch: tensors in and out with no copy, autograd, `torch.func` and `torch.compile`.

`adapter` runs an op in one of three ways: `eager` on a CPU or GPU, `autograd` around that, or
`traced` as a torch operator, which graphs hold and transforms see. `shortcuts` lets small eager
calls skip all but `autograd`. A primitive needs `infer` in its declaration, and a rule in
`gradients` if it is differentiable. Otherwise a trace or a gradient of it raises. Forward mode
follows from the gradient, and `vmap` needs no rule, though `batching` has faster ones.
"""

from . import versions  # noqa: F401 (It refuses an old torch, before the rest could fail on it.)

# isort: split
from . import shortcuts  # noqa: F401 (It adds to the cpu backend.)
from .adapter import call, shares_passes
from .arithmetic import ARITHMETIC
from .compiler import is_compiling, is_recording, is_tracing, outside_graph
from .convert import from_numpy, join_rows, numpy_dtype, to_numpy
from .devices import is_on_device
from .grouping import group, group_rows
from .sparse import from_torch, to_torch

__all__ = ["ARITHMETIC", "call", "from_numpy", "from_torch", "group", "group_rows", "is_compiling"]
__all__ += ["is_recording", "is_tracing", "join_rows", "numpy_dtype", "outside_graph"]
__all__ += ["is_on_device", "shares_passes", "to_numpy", "to_torch"]
