"""Dask arrays in, lazy Dask arrays out. Nothing here computes before the user does.

An op's own body runs on a `LazyCall`, which takes its plan. A plan that reduces becomes a `Job`,
which `graph` lays out as the tasks of `partials`, whose arithmetic is in `states`.
"""

from __future__ import annotations

from typing import Any

import dask.array as da
from dask.array.core import Array as GraphArray

from ..._base.reductions import names
from ..._declare import Arguments, Op
from .arguments import refuse_lazy
from .runner import LazyCall

# Every other op is refused.
SUPPORTED = ("scatter_nd", "sparse_to_dense", "segment_reduce", "bincount", "one_hot")


def runs_eagerly(given: Arguments) -> bool:
    return False


def call(op: Op, given: Arguments) -> Any:
    """Build the graph of an op that was given a Dask array."""
    if op.name not in SUPPORTED:
        raise TypeError(
            f"{op.title}: Dask arrays work only in {', '.join(SUPPORTED)}. Call .compute() on "
            f"the array first, or apply {op.title} to each chunk with map_blocks."
        )
    if isinstance(reduce := given.get("reduce"), str) and reduce in names("order"):
        raise TypeError(
            f'{op.title}: reduce="{reduce}" needs each segment whole, so it does not take Dask '
            "arrays. Call .compute() on the array first."
        )
    if given.get("out") is not None:
        raise ValueError(
            f"{op.title}: out cannot be used with Dask arrays, whose result is lazy. "
            "To write the result into an array, call its .store(out)."
        )
    for name, value in given.items():
        if name not in op.arrays:
            refuse_lazy(op.title, name, value)
    if da.Array is GraphArray:
        return _build(op, given)
    from .expressions import from_graph_array, to_graph_array

    given = {name: to_graph_array(value) for name, value in given.items()}
    return from_graph_array(op.title, _build(op, given))


def _build(op: Op, given: Arguments) -> Any:
    runner = LazyCall(op, given)
    return op.body(runner, **runner.arguments)
