"""Converting between Dask's two kinds of array: one holds a task graph, the other an expression.

With `array.query-planning` on, `dask.array` makes expressions, which lack much that the lazy ops
need. So the ops always work on graph arrays. This module is imported only in that mode.
"""

from __future__ import annotations

from typing import Any

import dask.array as da
from dask.array._array_expr._io import FromGraph
from dask.array.core import Array as GraphArray
from dask.array.core import finalize
from dask.core import flatten


class Result(FromGraph):  # type: ignore[misc]
    """The graph of a lazy op, as an expression."""

    def finalize_compute(self) -> Any:
        """Join the chunks in one task. Dask would rechunk, which fails on an unknown length."""
        name = f"join-{self._name}"
        graph = self._layer() | {(name, 0): (finalize, self.__dask_keys__())}
        return FromGraph(graph, self._meta, ((1,),), [(name, 0)], "whole", _determ_token=name)


def to_graph_array(x: Any) -> Any:
    """An expression array as a graph array. Anything else is returned as it is."""
    if not isinstance(x, da.Array):
        return x
    planned = x.optimize()
    return GraphArray(dict(planned.__dask_graph__()), planned.name, planned.chunks, meta=x._meta)


def from_graph_array(op: str, x: Any) -> Any:
    if isinstance(x, tuple):
        return getattr(x, "_make", tuple)([from_graph_array(op, part) for part in x])
    keys = list(flatten(x.__dask_keys__()))
    # Given a token, Dask does not hash the whole graph.
    return da.Array(Result(dict(x.dask), x._meta, x.chunks, keys, op, _determ_token=x.name))
