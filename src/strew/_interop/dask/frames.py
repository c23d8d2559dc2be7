"""Dask Series and DataFrames as arrays whose rows line up.

Dask plans each Series on its own. Two columns of one frame would then come from two runs of a
shuffle, each with its own order of rows, or from files that were grouped into other partitions.
So the frames of a call go into one plan, and each task of that plan gives a partition of each.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import nan
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
from dask.array.core import Array as GraphArray
from dask.base import tokenize
from dask.dataframe.dask_expr._expr import optimize_blockwise_fusion
from dask.dataframe.dask_expr._merge import BroadcastJoin, HashJoinP2P
from dask.dataframe.dask_expr._shuffle import ShuffleBase
from dask.dataframe.dask_expr.io import IO
from dask.dataframe.dispatch import concat
from dask.delayed import Delayed

from ..._arguments import columns
from .shuffles import misaligned

# The steps of a plan that may give their rows in another order each time that they run.
_SHUFFLES = (ShuffleBase, HashJoinP2P, BroadcastJoin)


def read_together(
    op: str, frames: dict[str, Any], arrays: list[str], read: Callable[[str, Any], Any]
) -> dict[str, Any]:
    """An array for each frame, typed as `read` types it. `arrays` names the call's Dask arrays."""
    plan = _plan(op, frames, arrays)
    if len({part.npartitions for part in plan.args}) > 1:
        raise ValueError(
            f"{op}: the rows of {' and '.join(frames)} cannot be lined up, since their numbers of "
            "partitions differ. Put them in one Dask DataFrame, and pass its columns."
        )
    plan = optimize_blockwise_fusion(plan)
    graph, keys = dict(plan.__dask_graph__()), plan.__dask_keys__()
    results = {}
    for position, (name, frame) in enumerate(frames.items()):
        take = partial(_take, op, name, position, _is_plain(op, name, frame))
        meta = read(name, frame._meta)
        label = f"{name}-{tokenize(op, keys, position)}"
        tasks = {(label, i, *[0] * (meta.ndim - 1)): (take, key) for i, key in enumerate(keys)}
        chunks = ((nan,) * len(keys), *((size,) for size in meta.shape[1:]))
        results[name] = GraphArray(graph | tasks, label, chunks, meta=meta)
    return results


def compute_together(op: str, frames: dict[str, Any], others: list[str]) -> dict[str, Any]:
    """Each frame as a pandas one. `others` names whatever else their rows are paired with."""
    if not any(_nearest(frame.expr.lower_completely(), _SHUFFLES) for frame in frames.values()):
        return dict(zip(frames, dask.compute(*frames.values()), strict=True))
    plan = optimize_blockwise_fusion(_plan(op, frames, others))
    graph = dict(plan.__dask_graph__())
    graph[key := f"collect-{plan._name}"] = (list, plan.__dask_keys__())
    tuples = Delayed(key, graph).compute()
    return {name: concat([parts[n] for parts in tuples]) for n, name in enumerate(frames)}


def _plan(op: str, frames: dict[str, Any], arrays: list[str]) -> Any:
    """An expression whose partitions are tuples, with a partition of each frame."""
    collections = frames.values()
    joint = dd.map_partitions(
        _as_tuple, *collections, meta=(None, object), enforce_metadata=False, clear_divisions=True
    ).expr
    plan = joint.optimize(fuse=False)
    if not _share(plan.args, (*_SHUFFLES, IO)):
        # Dask's optimizer may have given each frame its own copy of a step that they shared.
        plan = joint.lower_completely()
    if not _share(plan.args, _SHUFFLES) or (arrays and _nearest(plan, _SHUFFLES)):
        raise misaligned(op, [*frames, *arrays])
    return plan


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


def _is_plain(op: str, name: str, frame: Any) -> bool:
    """Whether NumPy can hold it. It would make objects of nullable numbers and of categories, and
    hide the nulls, so such chunks stay pandas objects until a task reads them.
    """
    if not getattr(getattr(frame, "cat", None), "known", True):
        raise ValueError(
            f"{op}: {name} has unknown categories, on which its dtype depends. "
            "Call .cat.as_known() on it first."
        )
    kinds = frame.dtypes if frame.ndim == 2 else [frame.dtype]
    return all(isinstance(kind, np.dtype) and kind.kind != "O" for kind in kinds)


def _take(op: str, name: str, position: int, plain: bool, partitions: tuple[Any, ...]) -> Any:
    partition = partitions[position]
    return columns.read(op, name, partition).array if plain else partition
