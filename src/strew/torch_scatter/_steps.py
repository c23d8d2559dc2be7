"""The internal ops that this package calls, behind their short cuts."""

from .._declare import INTERNAL_OPS
from .._ops import torch_scatter_steps  # noqa: F401 (It fills INTERNAL_OPS.)
from .._shortcuts import with_shortcuts

cell_ids, range_ids, winners = (
    with_shortcuts(INTERNAL_OPS[name]) for name in ("cell_ids", "range_ids", "winners")
)
