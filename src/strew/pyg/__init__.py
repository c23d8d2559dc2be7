"""PyTorch Geometric's layers on strew's kernels, from one line: `strew.pyg.accelerate(model)`."""

from __future__ import annotations

from typing import Any, TypeVar, cast

from torch.nn import Module
from torch_geometric.nn import MessagePassing

from ._layers import ACCELERATED, Accelerated, why_not

__all__ = ["accelerate", "report"]

Model = TypeVar("Model", bound=Module)


def accelerate(model: Model) -> Model:
    """Make a model's message-passing layers use strew, in place, and return the model.

    Each layer computes what PyG's does, with no array of messages for the edges. The `state_dict`
    is the same, and the model still pickles and deep-copies. A call that strew does not cover takes
    PyG's own path.

    >>> import strew.pyg, torch_geometric.nn
    >>> model = strew.pyg.accelerate(torch_geometric.nn.GCN(8, 16, num_layers=2))
    >>> strew.pyg.report(model)
    {'convs.0': None, 'convs.1': None}
    """
    if not isinstance(model, Module):
        raise TypeError(f"accelerate: model must be a torch.nn.Module, not {type(model).__name__}.")
    for layer in model.modules():
        if type(layer) in ACCELERATED:
            layer.__class__ = ACCELERATED[type(layer)]
            # PyG leaves a method on the layer once it has been explained or decomposed.
            if (
                getattr(vars(layer).get("propagate"), "__func__", None)
                is cast(Any, layer).stock._jinja_propagate
            ):
                del layer.propagate
    return model


def report(model: Module) -> dict[str, str | None]:
    """By the name of each message-passing layer: None if it is accelerated, or else the reason."""
    return {
        name: _reason(layer)
        for name, layer in model.named_modules()
        if isinstance(layer, MessagePassing)
    }


def _reason(layer: MessagePassing) -> str | None:
    if isinstance(layer, Accelerated):
        return why_not(layer)
    if type(layer) in ACCELERATED:
        return "accelerate has not been called on it"
    if isinstance(layer, tuple(ACCELERATED)):
        return f"{type(layer).__name__} is a subclass, which may compute something else"
    return f"strew does not cover {type(layer).__name__}"
