"""Importing this registers strew's torch operators, so that a saved export or trace loads.

Calling an op on a tensor does the same. `import strew` alone imports no framework.
"""

from ._interop import torch as _adapter  # noqa: F401
