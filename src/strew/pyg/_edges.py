"""The steps of message passing along a list of edges."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.modules import module as modules
from torch_geometric import EdgeIndex
from torch_geometric.nn import aggr

from .. import sparse_segment_reduce

_PLAIN = {
    aggr.SumAggregation: "sum",
    aggr.MeanAggregation: "mean",
    aggr.MaxAggregation: "max",
    aggr.MinAggregation: "min",
}
_HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
_LEAST_VARIANCE = 1e-5  # PyG's standard deviation is 0 below this.


class Edges(NamedTuple):
    sources: Tensor
    targets: Tensor
    size: int  # The number of target nodes.

    def reduce(self, x: Tensor, weights: Tensor | None = None, reduce: Any = "sum") -> Tensor:
        """Each target's reduction of its sources' rows, in the dtype that torch would give."""
        dtype = x.dtype if weights is None else torch.promote_types(x.dtype, weights.dtype)
        options: dict[str, Any] = {} if dtype is x.dtype else {"dtype": dtype}
        result: Tensor = sparse_segment_reduce(
            x, self.sources, self.targets, self.size, reduce=reduce, weights=weights, **options
        )
        return result

    def mean(self, x: Tensor, weights: Tensor | None) -> Tensor:
        """PyG divides a weighted sum by the number of edges, where strew would by their weight."""
        if weights is None:
            return self.reduce(x, None, "mean")
        total = self.reduce(x, weights)
        ones = total.new_ones((x.shape[0], *[1] * (x.ndim - 1)), dtype=torch.float32)
        return total / self.reduce(ones).clamp(min=1).to(total.dtype)

    def extreme(self, x: Tensor, weights: Tensor | None, reduce: str) -> Tensor:
        """torch shares the gradient of an extreme of 0 with the zero that the cell began with."""
        found = self.reduce(x, weights, reduce)
        if not found.requires_grad:
            return found
        with torch.no_grad():
            dtype = torch.promote_types(x.dtype, torch.float32)
            if weights is None:
                ties = self.reduce((x == 0).to(dtype))
            else:
                others = self.reduce((x != 0).to(dtype), (weights != 0).to(dtype))
                ties = self.reduce(torch.ones_like(x, dtype=dtype)) - others
            share = torch.where(found == 0, ties / (ties + 1), 1).to(found.dtype)
        return found * share

    def aggregate(self, module: Any, x: Tensor, weights: Tensor | None, axis: int = 0) -> Tensor:
        """What that aggregation makes of the messages `x[sources] * weights` along an axis."""
        kind = type(module)
        if kind is aggr.MultiAggregation:
            combined: Tensor = module.combine(
                [self.aggregate(m, x, weights, axis) for m in module.aggrs]
            )
            return combined
        if axis % x.ndim:
            return self.aggregate(module, x.movedim(axis, 0), weights).movedim(0, axis).contiguous()
        if kind is aggr.SumAggregation:
            return self.reduce(x, weights)
        if kind is aggr.MeanAggregation:
            return self.mean(x, weights)
        if kind in _PLAIN:
            return self.extreme(x, weights, _PLAIN[kind])
        mean = self.mean(x, weights)
        # A node that no edge reads gets no gradient, even if it holds NaN.
        squares = torch.where(x.isfinite(), x, x.detach()).square()
        squares = self.mean(squares, None if weights is None else weights * weights)
        variance = squares - mean * mean
        if kind is aggr.VarAggregation:
            return variance
        root = variance.clamp(min=_LEAST_VARIANCE).sqrt()
        return root.masked_fill(root <= math.sqrt(_LEAST_VARIANCE), 0.0)


def covers(module: Any) -> bool:
    """Whether `Edges.aggregate` takes this aggregation."""
    kind = type(module)
    if module is None or "forward" in module.__dict__:
        return False
    if True in [
        len(getattr(module, name)) + len(getattr(modules, f"_global{name}")) > 0 for name in _HOOKS
    ]:
        return False
    if kind is aggr.MultiAggregation:
        return False not in [covers(part) for part in module.aggrs]
    if kind is aggr.StdAggregation:
        return covers(module.var_aggr)
    return kind in _PLAIN or (kind is aggr.VarAggregation and not module.semi_grad)


def read_edges(layer: Any, edge_index: Any, size: Any, source: Any, target: Any) -> Edges | None:
    """The edges between these nodes' features. None unless they are a plain list, and all fits."""
    if isinstance(edge_index, EdgeIndex):
        edge_index, size = edge_index.as_tensor(), (edge_index.num_rows, edge_index.num_cols)
    if not (_is_dense(edge_index) and _is_dense(source) and source.is_floating_point()):
        return None
    if (
        edge_index.ndim != 2
        or edge_index.shape[0] != 2
        or edge_index.dtype not in (torch.int32, torch.int64)
    ):
        return None
    if (
        source.ndim < 2
        or not (source.is_cpu or source.is_cuda)
        or source.device != edge_index.device
    ):
        return None
    j, i = (0, 1) if layer.flow == "source_to_target" else (1, 0)
    counts = [None, None] if size is None else list(size)
    for side, x in (j, source), (i, target):
        if isinstance(x, Tensor):
            if counts[side] is not None and counts[side] != x.shape[layer.node_dim]:
                return None
            counts[side] = x.shape[layer.node_dim]
    count: Any = counts[j] if counts[i] is None else counts[i]
    return Edges(edge_index[j], edge_index[i], count)


def _is_dense(x: Any) -> bool:
    return isinstance(x, Tensor) and x.layout == torch.strided and not x.is_nested
