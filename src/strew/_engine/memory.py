"""Counting and releasing memory."""

from __future__ import annotations

import weakref
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import registry
from .backend import Backend
from .tensor import Tensor, live, stored, tidy_block

Kept = TypeVar("Kept")


class Memory(NamedTuple):
    """Live tensors, the buffers behind them and their size, and memory held for reuse."""

    tensors: int
    buffers: int
    bytes: int
    pooled_bytes: int


def memory() -> Memory:
    """What tensors hold now, on all backends together.

    The named tuple has the live `tensors`, the `buffers` behind them (reshapes share one), their
    size in `bytes`, and the `pooled_bytes` that are held for reuse.

    >>> before = strew.memory()
    >>> t = strew.tensor([1.0, 2.0], backend="reference")
    >>> strew.memory().bytes - before.bytes
    16
    """
    tensors = 0
    owners: dict[int, tuple[object, int]] = {}
    for reference in live.copy().values():
        if (tensor := reference()) is not None and (held := tensor._stored) is not None:
            tensors += 1
            on_host = isinstance(held.data, np.ndarray)
            owner = (Backend().storage if on_host else held.entry.method("storage"))(held.data)
            owners[id(owner[0])] = owner
    pooled = sum(entry.method("pooled_bytes")() for entry in registry.started())
    return Memory(tensors, len(owners), sum(size for _, size in owners.values()), pooled)


def trim() -> None:
    """Hand the memory that backends hold for reuse back to the system."""
    for entry in registry.started():
        entry.method("trim")()


@contextmanager
def tidy() -> Iterator[None]:
    """Dispose of the tensors that this thread or task makes within a block, except those kept.

    >>> with strew.tidy():
    ...     scrap = strew.tensor([1, 2])
    ...     result = strew.keep(strew.reshape(scrap, (2, 1)))
    >>> result.numpy().tolist()
    [[1], [2]]
    """
    made: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
    token = tidy_block.set(made)
    try:
        yield
    finally:
        tidy_block.reset(token)
        for tensor in list(made.values()):
            if not tensor._kept:
                tensor.dispose()


def keep(t: Kept) -> Kept:
    """Exempt a tensor, or those in a collection, from every enclosing `tidy`. Returns `t`."""
    item: Any = t
    if isinstance(item, Tensor):
        stored(item, "keep")
        item._kept = True
    elif isinstance(item, Collection) and not isinstance(item, str | bytes | np.ndarray):
        for part in item.values() if isinstance(item, Mapping) else item:
            keep(part)
    return t
