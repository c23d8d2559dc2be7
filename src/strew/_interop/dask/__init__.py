"""Dask arrays in, lazy Dask arrays out. Nothing here computes before the user does.

`reducing` and `encoding` check a call with the op's own planner. A reduction then becomes a `Job`,
which `graph` lays out as the tasks of `partials`, whose arithmetic is in `states`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import dask.array as da
from dask.array.core import Array as GraphArray

from ..._ops.frameworks import all_arguments, title
from . import encoding, reducing
from .arguments import refuse_lazy

# Each op's lazy form, and the arguments that may be Dask arrays.
_OPS: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "scatter_nd": (reducing.scatter_nd, ("indices", "updates")),
    "sparse_to_dense": (reducing.sparse_to_dense, ("indices", "values")),
    "segment_reduce": (reducing.segment_reduce, ("data", "segment_ids")),
    "bincount": (reducing.bincount, ("x", "weights")),
    "one_hot": (encoding.one_hot, ("indices",)),
}


def call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Build the graph of an op that was given a Dask array."""
    op = title(function)
    if op not in _OPS:
        raise TypeError(
            f"{op}: Dask arrays work only in {', '.join(_OPS)}. Call .compute() on the array "
            f"first, or apply {op} to each chunk with map_blocks."
        )
    lazy_form, arrays = _OPS[op]
    arguments = all_arguments(function, args, kwargs)
    if arguments.pop("out", None) is not None:
        raise ValueError(
            f"{op}: out cannot be used with Dask arrays, whose result is lazy. "
            "To write the result into an array, call its .store(out)."
        )
    for name, value in arguments.items():
        if name not in arrays:
            refuse_lazy(op, name, value)
    if da.Array is GraphArray:
        return lazy_form(**arguments)
    from . import expressions

    arguments.update({name: expressions.to_graph_array(arguments[name]) for name in arrays})
    return expressions.from_graph_array(op, lazy_form(**arguments))
