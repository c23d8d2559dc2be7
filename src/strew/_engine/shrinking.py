"""Shrinking a plan whose memory would follow a table's size or an id's, rather than the job.

A kernel takes its table whole: contiguous, aligned, in native byte order and in its backend's
storage. Where that means a copy, and few rows are wanted, those rows are picked on the host and
become the table. Every backend's kernels gain from this, and none has to know of it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import INT64, Array
from .._base.indexing import Indexing
from .._base.order_plans import ScanPlan
from .._base.plans import EmbeddingBagPlan, GatherPlan, Plan, RaggedRowsPlan, SoftmaxPlan
from .runner import Runner
from .storage import Stored
from .tensor import Tensor, stored

# Copying this much takes less time than picking rows.
SMALL_BYTES = 1 << 17
# About what picking a row costs beside the row itself, in bytes of a plain copy.
_INDEX_BYTES = 32


def is_much_more(nbytes: int, indices: int, wanted_bytes: int) -> bool:
    """Whether `nbytes` is out of proportion to a job of this many indices and bytes."""
    return nbytes > SMALL_BYTES and nbytes > 4 * (_INDEX_BYTES * indices + wanted_bytes)


def is_plain(array: Array) -> bool:
    """Whether a kernel on the host reads this array where it lies."""
    return array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


def has_plain_rows(array: Array, count: int) -> bool:
    """Whether the array is `count` plain rows in ascending order, with or without gaps."""
    rows = array.shape[:1] == (count,) and array.strides[0] >= 0
    return rows and array.flags.aligned and is_plain(array[:1])


def host_array(x: Any) -> Array | None:
    """The NumPy array that holds `x`, if one does."""
    x = stored(x) if isinstance(x, Tensor) else x
    x = x.data if isinstance(x, Stored) else x
    return x if isinstance(x, np.ndarray) else None


def has_many_segments(plan: Plan) -> bool:
    """Whether this is a softmax or a scan whose state for each segment would dwarf its data."""
    if not isinstance(plan, SoftmaxPlan | ScanPlan):
        return False
    dtype = plan.compute if isinstance(plan, SoftmaxPlan) else plan.dtype
    rule, row = plan.indexing, plan.width * dtype.itemsize
    return is_much_more(2 * row * rule.cells, rule.group, row * rule.count)


def shrink(
    call: Runner, plan: Plan, inputs: tuple[Any, ...], on_host: bool
) -> tuple[Plan, tuple[Any, ...]]:
    """A plan and inputs with the same result. They are those given, unless much is saved."""
    if type(plan) is GatherPlan:
        indices, x = inputs
        if picked := _pick_rows(call, indices, x, plan.indexing, plan.width, on_host):
            return replace(plan, indexing=picked[0]), picked[1:]
    elif type(plan) is EmbeddingBagPlan:
        ids, x, indices, *weights = inputs
        if picked := _pick_rows(call, indices, x, plan.source, plan.width, on_host):
            rows = picked[2].reshape(plan.source.count, *x.shape[1:])
            return replace(plan, source=picked[0]), (ids, rows, picked[1], *weights)
    elif type(plan) is RaggedRowsPlan:
        return plan, _pick_runs(call, plan, inputs, on_host)
    elif isinstance(plan, SoftmaxPlan | ScanPlan) and has_many_segments(plan):
        return _renumber(call, plan, *inputs)
    return plan, inputs


def _copied_table(x: Any, on_host: bool) -> Array | None:
    """`x`, if it is a large array that a kernel needs a copy of. NumPy moves strings in place."""
    table = host_array(x)
    if table is None or table.nbytes <= SMALL_BYTES or dtypes.is_string(table.dtype):
        return None
    return None if on_host and is_plain(table) else table


def _pick_rows(
    call: Runner, indices: Any, x: Any, rule: Indexing, width: int, on_host: bool
) -> tuple[Indexing, Array, Array] | None:
    table = _copied_table(x, on_host)
    if table is None or not rule.dims or rule.count >= rule.cells:
        return None
    if on_host and has_plain_rows(table, rule.cells):
        return None
    lists = rule.batches * rule.group
    if not is_much_more(table.nbytes, lists * len(rule.dims), rule.count * width * table.itemsize):
        return None
    if lists:
        places, rows = call.helper("PickRows", indices, table, indexing=rule)
    else:
        places, rows = np.empty(0, INT64), np.empty(0, table.dtype)
    places = places.reshape(-1)
    return replace(rule, shape=(lists,), dtype=INT64, dims=(rule.group,)), places, rows


def _pick_runs(
    call: Runner, plan: RaggedRowsPlan, inputs: tuple[Any, ...], on_host: bool
) -> tuple[Any, ...]:
    values, starts, bounds = inputs
    if (table := _copied_table(values, on_host)) is None:
        return inputs
    cuts = plan.kernel == "RaggedToDense"
    count = starts.shape[0] * plan.length if cuts else plan.shape[0]
    if not is_much_more(table.nbytes, count // 4, plan.nbytes):
        return inputs
    if cuts:
        return tuple(call.helper("PickCutRuns", table, starts, bounds, length=plan.length))
    splits = bounds.host() if isinstance(bounds, Stored) else bounds
    return call.helper("PickRuns", table, starts, splits), splits[:-1], bounds


def _renumber(
    call: Runner, plan: SoftmaxPlan | ScanPlan, ids: Any, *data: Any
) -> tuple[Plan, tuple[Any, ...]]:
    """The result has a row for each entry, so segments that no id names make no difference."""
    rule, count = plan.indexing, 0
    if rule.group:
        ids, count = call.helper("RenumberIds", ids, indexing=rule)
    new = replace(rule, shape=ids.shape, dtype=ids.dtype, dims=(count,))
    if isinstance(plan, ScanPlan):
        return replace(plan, indexing=new), (ids, *data)
    saved = 2 * (rule.cells - new.cells) * plan.width * plan.compute.itemsize
    return replace(plan, indexing=new, nbytes=plan.nbytes - saved), (ids, *data)
