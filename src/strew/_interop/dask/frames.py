"""Dask Series and DataFrames as arrays whose rows line up.

Dask plans each Series on its own. Two columns of one frame would then come from two runs of a
shuffle, each with its own order of rows, or from files that were grouped into other partitions.
So the frames of a call go into one plan, and each task of that plan gives a partition of each.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import nan
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
from dask.array.core import Array as GraphArray
from dask.base import tokenize
from dask.dataframe.dask_expr._expr import optimize_blockwise_fusion
from dask.dataframe.dask_expr._merge import BroadcastJoin, HashJoinP2P
from dask.dataframe.dask_expr._shuffle import ShuffleBase
from dask.dataframe.dask_expr.io import IO

from ..._arguments import columns

# The steps of a plan that may give their rows in another order each time that they run.
_SHUFFLES = (ShuffleBase, HashJoinP2P, BroadcastJoin)


class Frame(NamedTuple):
    """An argument that is a Dask Series or DataFrame."""

    name: str
    collection: Any
    convert: Callable[..., Any]  # What the eager op reads this argument with.


def read_together(op: str, frames: list[Frame], arrays: list[str]) -> list[Any]:
    """One array for each frame. `arrays` names the call's Dask arrays, which go with the frames."""
    plan = _plan(op, frames, arrays)
    graph = dict(plan.__dask_graph__())
    return [
        _as_array(op, frame, position, graph, plan.__dask_keys__())
        for position, frame in enumerate(frames)
    ]


def _plan(op: str, frames: list[Frame], arrays: list[str]) -> Any:
    """An expression whose partitions are tuples, with a partition of each frame."""
    collections = [frame.collection for frame in frames]
    joint = dd.map_partitions(
        _as_tuple, *collections, meta=(None, object), enforce_metadata=False, clear_divisions=True
    ).expr
    plan = joint.optimize(fuse=False)
    if not _share(plan.args, (*_SHUFFLES, IO)):
        # Dask's optimizer may have given each frame its own copy of a step that they shared.
        plan = joint.lower_completely()
    names = " and ".join([frame.name for frame in frames] + arrays)
    if not _share(plan.args, _SHUFFLES) or (arrays and _nearest(plan, _SHUFFLES)):
        raise ValueError(
            f"{op}: the rows of {names} may not line up, since they do not come from the same "
            "merge or shuffle. Put them in one Dask DataFrame, and pass its columns."
        )
    if len({part.npartitions for part in plan.args}) > 1:
        raise ValueError(
            f"{op}: the rows of {names} cannot be lined up, since their numbers of partitions "
            "differ. Put them in one Dask DataFrame, and pass its columns."
        )
    return optimize_blockwise_fusion(plan)


def _as_tuple(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _share(expressions: list[Any], kinds: tuple[type, ...]) -> bool:
    """Whether all the expressions get their rows from the same steps of these kinds."""
    return len({_nearest(expression, kinds) for expression in expressions}) == 1


def _nearest(expression: Any, kinds: tuple[type, ...]) -> frozenset[str]:
    """The names of the last steps of these kinds that the expression's rows have passed."""
    found, seen, pending = set(), set(), [expression]
    while pending:
        step = pending.pop()
        # A scalar, such as a column's mean, has no rows.
        if step._name not in seen and step.ndim:
            seen.add(step._name)
            if issubclass(type(step), kinds):
                found.add(step._name)
            else:
                pending.extend(step.dependencies())
    return frozenset(found)


def _as_array(op: str, frame: Frame, position: int, graph: dict[Any, Any], keys: list[Any]) -> Any:
    """The array of the frame that has this position in each of the plan's tuples.

    NumPy would make objects of nullable numbers and of categories, and hide the nulls. So such
    chunks stay pandas objects until a task reads them.
    """
    collection = frame.collection
    if not getattr(getattr(collection, "cat", None), "known", True):
        raise ValueError(
            f"{op}: {frame.name} has unknown categories, on which its dtype depends. "
            "Call .cat.as_known() on it first."
        )
    kinds = collection.dtypes if collection.ndim == 2 else [collection.dtype]
    plain = all(isinstance(kind, np.dtype) and kind.kind != "O" for kind in kinds)
    meta = frame.convert(op, frame.name, collection._meta)
    name = f"{frame.name}-{tokenize(op, keys, position)}"
    take = partial(_take, op, frame.name, position, plain)
    tasks = {(name, i, *[0] * (meta.ndim - 1)): (take, key) for i, key in enumerate(keys)}
    chunks = ((nan,) * len(keys), *((size,) for size in meta.shape[1:]))
    return GraphArray(graph | tasks, name, chunks, meta=meta)


def _take(op: str, name: str, position: int, plain: bool, partitions: tuple[Any, ...]) -> Any:
    partition = partitions[position]
    return columns.read(op, name, partition).array if plain else partition
