"""The order of a `Segments` as a tensor of a compiled graph, so that a GPU sorts its ids only once.

A call has one more argument: the name of the ids, their order, their number, and whether any is -1.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from torch import Tensor

from ..._backends.cuda.backend import module
from ..._declare import Arguments, Op
from . import devices

GROUPING = "known_order"
_of_gradient: ContextVar[Any] = ContextVar("strew.grouping", default=None)


def taken_from(op: Op, arguments: Arguments) -> AbstractContextManager[Any]:
    """Remove that argument. Within the block, the backend knows what it said."""
    grouping = arguments.pop(GROUPING, None)
    if grouping is None or devices.find(op, arguments) is None:
        return nullcontext()
    block: AbstractContextManager[Any] = module("grouping").in_order(
        arguments[grouping[0]], *grouping[1:]
    )
    return block


@contextmanager
def offered(arguments: Arguments) -> Iterator[None]:
    """For the gradient of a call that has the argument."""
    name, *rest = arguments[GROUPING]
    token = _of_gradient.set((arguments[name], *rest))
    try:
        yield
    finally:
        _of_gradient.reset(token)


def passed_on(operands: Arguments) -> Arguments:
    """The argument, for a call within that gradient which takes the same ids."""
    if (known := _of_gradient.get()) is not None:
        ids: Any = known[0]
        rest = known[1:]
        for name, x in operands.items():
            if isinstance(x, Tensor) and (
                x is ids or (x._base is ids and x.ndim == 1 and x.numel() == known[0].numel())
            ):
                return {GROUPING: (name, *rest)}
    return {}
