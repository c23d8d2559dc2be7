"""Statistics of the entries that have the same index."""

from strew.torch_scatter.composite.logsumexp import scatter_logsumexp
from strew.torch_scatter.composite.softmax import scatter_log_softmax, scatter_softmax
from strew.torch_scatter.composite.std import scatter_std

__all__ = ["scatter_log_softmax", "scatter_logsumexp", "scatter_softmax", "scatter_std"]
