"""A subclass of each covered layer, whose `propagate` makes no array of messages.

A subclass survives a pickle or a copy, where a method that is bound to the layer would not.
Pickles name these classes by their path.
"""

from __future__ import annotations

import copy
import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import nn
from torch_geometric.nn.aggr import SumAggregation

from .. import gather, gather_dot, segment_softmax
from ._edges import Edges, covers, read_edges

ACCELERATED: dict[type, Any] = {}  # By PyG's class.
_STEPS = "message", "aggregate", "update", "message_and_aggregate", "edge_update"
_HOOKS = [
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
    for when in ("_pre", "")
]


def why_not(layer: Any) -> str | None:
    """Why every call of this layer takes PyG's path, or None."""
    if layer.explain:
        return "it is in explain mode"
    if layer.decomposed_layers != 1:
        return "it has decomposed_layers"
    if True in [len(getattr(layer, name)) > 0 for name in _HOOKS]:
        return "it has a hook on a step of message passing"
    is_replaced = [
        name in layer.__dict__ or getattr(type(layer), name) is not step
        for name, step in layer.stock_steps
    ]
    if type(layer) is not ACCELERATED[layer.stock] or True in is_replaced:
        return "a step of its message passing has been replaced"
    return (
        None
        if covers(layer.aggr_module)
        else f"strew does not cover its aggregation, {layer.aggr_module}"
    )


def _if_pygs(step: Any) -> Any:
    module = getattr(step, "__globals__", {}).get("__name__", "")
    return step if module.startswith("torch_geometric.") else None


class Accelerated:
    """For a layer whose message is the source's row, times any weight of the edge."""

    stock: Any  # PyG's class.
    stock_steps: list[tuple[str, Any]]  # Its methods, or None for one that PyG did not write.
    flow: str
    node_dim: int
    aggr_module: Any

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.stock = cls.__bases__[-1]
            cls.stock_steps = [(name, _if_pygs(getattr(cls.stock, name))) for name in _STEPS]
            ACCELERATED[cls.stock] = cls

    def propagate(self, edge_index: Any, *args: Any, **given: Any) -> Any:
        result = None if args or why_not(self) else self.pass_messages(edge_index, **given)
        return self.stock.propagate(self, edge_index, *args, **given) if result is None else result

    _jinja_propagate = propagate  # PyG goes back to this when explaining ends.

    def pass_messages(self, edge_index: Any, **given: Any) -> Tensor | None:
        """None leaves the call to PyG."""
        source, target = self.sides(given["x"])
        edges, weights = (
            read_edges(self, edge_index, given.get("size"), source, target),
            given.get("edge_weight"),
        )
        if edges is None or self.node_dim % source.ndim != source.ndim - 2:
            return None
        if weights is not None:
            if weights.numel() != edges.sources.shape[0] or weights.is_complex():
                return None
            weights = weights if weights.ndim == 1 else weights.reshape(-1)
        return edges.aggregate(self.aggr_module, source, weights, self.node_dim)

    def sides(self, x: Any) -> tuple[Any, Any]:
        """The features of the sources and of the targets. With no sources, PyG takes the call."""
        if not isinstance(x, (tuple, list)):
            return x, None
        if self.flow == "source_to_target":
            return x[0], x[1]
        # The code that PyG generates keeps this order in either flow, unlike its general code.
        is_alike = x[0] is not None and (
            x[1] is None or x[1].shape[self.node_dim] == x[0].shape[self.node_dim]
        )
        return (x[0], x[1]) if is_alike and "collect" in self.stock.__dict__ else (None, None)

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """PyG would replace `propagate` here, when a layer is unpickled or copied."""

    def __prepare_scriptable__(self) -> Any:
        """TorchScript gets PyG's own layer, with the same parameters."""
        plain = copy.copy(self)
        plain.__class__ = self.stock
        plain._set_jittable_templates()
        return plain


class GCNConv(Accelerated, nn.GCNConv): ...


class SAGEConv(Accelerated, nn.SAGEConv): ...


class GraphConv(Accelerated, nn.GraphConv): ...


class GINConv(Accelerated, nn.GINConv): ...


class LGConv(Accelerated, nn.LGConv): ...


class APPNP(Accelerated, nn.APPNP): ...


class SGConv(Accelerated, nn.SGConv): ...


class TAGConv(Accelerated, nn.TAGConv): ...


class GATConv(Accelerated, nn.GATConv):
    def edge_updater(self, edge_index: Any, *args: Any, **given: Any) -> Any:
        source, target = self.sides(given.get("alpha"))
        edges = (
            None
            if args or why_not(self)
            else read_edges(self, edge_index, given.get("size"), source, target)
        )
        if edges is None or not edges.sources.shape[0]:
            return self.stock.edge_updater(self, edge_index, *args, **given)
        scores = gather(source, edges.sources)
        scores = scores if target is None else scores + gather(target, edges.targets)
        if (features := given.get("edge_attr")) is not None and self.lin_edge is not None:
            features = self.lin_edge(features[:, None] if features.ndim == 1 else features)
            scores = scores + (
                features.view(-1, self.heads, self.out_channels) * self.att_edge
            ).sum(-1)
        shares = segment_softmax(
            functional.leaky_relu(scores, self.negative_slope), edges.targets, edges.size
        )
        return functional.dropout(shares, self.dropout, self.training)

    def pass_messages(self, edge_index: Any, **given: Any) -> Tensor | None:
        source, target = self.sides(given["x"])
        edges = read_edges(self, edge_index, given.get("size"), source, target)
        return None if edges is None else edges.aggregate(self.aggr_module, source, given["alpha"])


class TransformerConv(Accelerated, nn.TransformerConv):
    def pass_messages(self, edge_index: Any, **given: Any) -> Tensor | None:
        query, key, features = given["query"], given["key"], given["edge_attr"]
        edges = read_edges(self, edge_index, given.get("size"), key, query)
        if edges is None or (features is None) != (self.lin_edge is None):
            return None
        if features is not None and (
            type(self.aggr_module) is not SumAggregation
            or features.numel() != edges.sources.shape[0] * features.shape[-1]
        ):
            return None
        scores = gather_dot(query, edges.targets, key, edges.sources)
        if features is not None:
            features = self.lin_edge(features).view(-1, self.heads, self.out_channels)
            own = Edges(torch.arange(features.shape[0], device=features.device), *edges[1:])
            scores = scores + gather_dot(query, edges.targets, features, own.sources)
        self._alpha = segment_softmax(
            scores / math.sqrt(self.out_channels), edges.targets, edges.size
        )
        shares = functional.dropout(self._alpha, self.dropout, self.training)
        result = edges.aggregate(self.aggr_module, given["value"], shares)
        return result if features is None else result + own.reduce(features, shares)
