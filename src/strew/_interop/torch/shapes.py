"""The shape and dtype of each op's results, for tensors whose sizes may be symbolic.

The plans cannot say, since they cache on sizes. Nothing is checked here: the op does that when the
graph runs. A size that depends on values is a fresh symbol.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from types import SimpleNamespace as Given
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arguments.options import as_dtype
from ..._base import dtypes
from ..._base.reductions import REDUCERS
from ..._base.statistics import plan_statistic
from ..._declare import OPS
from ..._ops.gather_dot import dot_dtype
from ..._ops.one_hot import on_and_off
from ..._ops.ragged_range import common_dtype


def _unknown() -> Any:
    return torch.library.get_ctx().new_dynamic_size()


def _size(size: Any) -> Any:
    return _unknown() if size is None or isinstance(size, Tensor) else size


def _shape(shape: Any) -> tuple[Any, ...]:
    if isinstance(shape, Tensor):
        return tuple(_unknown() for _ in range(shape.numel()))
    return tuple(map(_size, shape if isinstance(shape, list) else [shape]))


def _indices(*shape: Any) -> Tensor:
    return torch.empty(shape, dtype=torch.int64)


def _numpy(dtype: Any) -> dtypes.DType:
    return as_dtype("torch.compile", "dtype", dtype)


def _empty(shape: Any, dtype: dtypes.DType) -> Tensor:
    return torch.empty(shape, dtype=getattr(torch, dtypes.name(dtype)))


def _reduced(shape: Any, data: Tensor, reduce: str, dtype: Any = None) -> Tensor:
    if data.itemsize == 1 and data.is_floating_point():  # float8, which is only moved.
        return data.new_empty(shape)
    dtype = _numpy(data.dtype if dtype is None else dtype)
    return _empty(shape, REDUCERS[reduce].result_dtype(dtype) if reduce in REDUCERS else dtype)


def _stand_in(value: Any) -> Any:
    """A scalar of the same dtype, in place of one whose value a trace does not know."""
    if isinstance(value, Tensor):
        return np.zeros((), _numpy(value.dtype))
    return 0 if isinstance(value, torch.SymInt) else value


def _gather(a: Given) -> Any:
    axis = a.axis % a.x.ndim
    return a.x.new_empty(
        (*a.x.shape[:axis], *a.indices.shape[a.batch_dims :], *a.x.shape[axis + 1 :])
    )


def _gather_nd(a: Given) -> Any:
    end = a.batch_dims % a.indices.ndim + int(a.indices.shape[-1])
    return a.x.new_empty((*a.indices.shape[:-1], *a.x.shape[end:]))


def _segment_reduce(a: Given) -> Any:
    axis, data = a.axis % max(a.data.ndim, 1), a.data.shape
    shape = (*data[:axis], _size(a.num_segments), *data[axis + a.segment_ids.ndim :])
    if a.data.itemsize == 1 and a.data.is_floating_point():  # float8, which is only moved.
        return a.data.new_empty(shape)
    given = a.dtype, None, getattr(a.weights, "dtype", None), getattr(a.other, "dtype", None)
    others: list[Any] = [None if x is None else _numpy(x) for x in given]
    return _empty(
        shape, plan_statistic("segment_reduce", _numpy(a.data.dtype), a.reduce, *others).dtype
    )


def segment_result(shape: Any, data: Any, reduce: str, dtype: Any) -> Tensor:
    """The result of a segment op, which widens the totals of integers unless `dtype` is given."""
    given = _numpy(data.dtype if dtype is None else dtype)
    return _empty(shape, REDUCERS[reduce].segment_dtype(given, dtype is not None))


def _one_hot(a: Given) -> Tensor:
    axis, shape = a.axis % (a.indices.ndim + 1), a.indices.shape
    given = {name: _stand_in(vars(a)[name]) for name in ("on_value", "off_value", "dtype")}
    on, _ = on_and_off(*map(OPS["one_hot"].read(given).get, given))
    return _empty((*shape[:axis], _size(a.depth), *shape[axis:]), on.dtype)


def _bincount(a: Given) -> Any:
    shape = (*a.x.shape[:-1], _size(a.size))
    return segment_result(shape, _indices() if a.weights is None else a.weights, "sum", a.dtype)


def _multi_hot(a: Given) -> Tensor:
    shape = (a.row_splits.shape[0] - 1, _size(a.depth))
    return _empty(shape, dtypes.FLOAT32 if a.dtype is None else _numpy(a.dtype))


def _unique(a: Given) -> Any:
    axis, count, shape = (a.axis or 0) % a.x.ndim, _unknown(), a.x.shape
    values = a.x.new_empty((*shape[:axis], count, *shape[axis + 1 :]))
    extras = (_indices(count) for wanted in (a.return_index, a.return_counts) if wanted)
    return values, _indices(shape[axis]), *extras


def _entries(count: Any, values: Tensor, shape: Any, reduce: str = "sum") -> tuple[Any, ...]:
    return _indices(count, len(shape)), _reduced((count,), values, reduce), shape


def _fill_empty_rows(a: Given) -> Any:
    indices, values, shape = _entries(_unknown(), a.values, _shape(a.shape))
    return indices, values, torch.empty(shape[0], dtype=torch.bool), _indices(a.values.shape[0])


def _sparse_reshape(a: Given) -> Any:
    new = _shape(a.new_shape)
    known = prod(size for size in new if not _is_free(size))
    new = tuple(prod(_shape(a.shape)) // known if _is_free(size) else size for size in new)
    return _indices(a.indices.shape[0] if a.indices.ndim else 1, len(new)), new


def _is_free(size: Any) -> bool:
    return isinstance(size, int) and size == -1


def _ragged_to_dense(a: Given) -> Any:
    levels = a.row_splits if isinstance(a.row_splits, list) else [a.row_splits]
    natural = (levels[0].shape[0] - 1, *(None for _ in levels), *a.values.shape[1:])
    asked = natural if a.shape is None else _shape(a.shape)
    pairs = zip(asked, natural, strict=True)
    return a.values.new_empty([_size(own if _is_free(size) else size) for size, own in pairs])


def _ragged_gather(a: Given) -> Any:
    values = a.values.new_empty((_unknown(), *a.values.shape[1:]))
    return values, _indices(a.indices.shape[0] + 1)


def _ragged_range(a: Given) -> Any:
    given = a.starts, a.limits, a.deltas
    arrays = [x for x in given if isinstance(x, Tensor)]
    dtype = common_dtype([_numpy(x.dtype) for x in arrays], float in map(type, given))
    rows = next((x.shape[0] for x in arrays if x.ndim), 1)
    return _empty(_unknown(), dtype), _indices(rows + 1)


def _ragged_to_sparse(a: Given) -> Any:
    shape = (a.row_splits.shape[0] - 1, _unknown(), *a.values.shape[1:])
    return _entries(a.values.numel(), a.values, shape)


def _count_winners(a: Given) -> Any:
    best = a.right.new_empty((a.count, *a.right.shape[1:]))
    return best, torch.empty_like(best, dtype=getattr(torch, f"int{8 * best.itemsize}"))


def _cell_ids(a: Given) -> Any:
    from torch.fx.experimental import symbolic_shapes  # It takes long to import.

    cells = prod(a.index.shape[: a.dim]) * a.size * prod(a.index.shape[a.dim + 1 :])
    if narrow := symbolic_shapes.guard_or_true(cells < 2**31):
        # A size that depends on values is checked when the graph runs.
        torch._check(cells < 2**31)  # type: ignore[no-untyped-call]
    return a.index.new_empty(a.index.shape, dtype=torch.int32 if narrow else torch.int64)


def _winners(a: Given) -> Any:
    size = _size(a.count if a.size is None else a.size)
    shape = (*a.data.shape[: a.dim], size, *a.data.shape[a.dim + 1 :])
    return a.data.new_empty(shape), a.data.new_empty(shape, dtype=torch.int64)


SHAPES: dict[str, Callable[[Given], Any]] = {
    "bincount": _bincount,
    "check_segments": lambda a: (_indices(*a.ids.shape), _empty((0, _size(a.count)), dtypes.BOOL)),
    "cell_ids": _cell_ids,
    "count_winners": _count_winners,
    "dense_to_sparse": lambda a: _entries(_unknown(), a.x, tuple(a.x.shape)),
    "gather": _gather,
    "gather_dot": lambda a: _empty(
        (*a.a_indices.shape, *a.a.shape[1:-1]),
        dot_dtype("gather_dot", _numpy(a.a.dtype), _numpy(a.b.dtype)),
    ),
    "gather_nd": _gather_nd,
    "ids_of_rows": lambda a: _indices(_unknown()),
    "ids_with_values": lambda a: a.ids.new_empty(a.ids.shape),
    "lookup": lambda a: _indices(*a.values.shape),
    "multi_hot": _multi_hot,
    "one_hot": _one_hot,
    "ragged_gather": _ragged_gather,
    "ragged_range": _ragged_range,
    "ragged_to_dense": _ragged_to_dense,
    "ragged_to_sparse": _ragged_to_sparse,
    "range_ids": lambda a: a.indptr.new_empty((*a.indptr.shape[:-1], a.length), dtype=torch.int32),
    "scatter_along_axis": lambda a: _reduced(a.x.shape, a.x, a.reduce),
    "scatter_nd": lambda a: _reduced(_shape(a.shape), a.updates, a.reduce, a.dtype),
    "scatter_update": lambda a: _reduced(a.x.shape, a.x, a.reduce),
    "segment_reduce": _segment_reduce,
    "segment_softmax": lambda a: _reduced(a.data.shape, a.data, "mean"),
    "sparse_coalesce": lambda a: _entries(_unknown(), a.values, _shape(a.shape), a.reduce),
    "sparse_fill_empty_rows": _fill_empty_rows,
    "sparse_reshape": _sparse_reshape,
    "sparse_segment_reduce": lambda a: _reduced(
        (_size(a.num_segments), *a.data.shape[1:]), a.data, a.reduce, a.dtype
    ),
    "sparse_to_dense": lambda a: _reduced(_shape(a.shape), a.values, a.reduce),
    "sparse_to_ragged": lambda a: (
        a.values.new_empty(a.values.shape),
        _indices(_shape(a.shape)[0] + 1),
    ),
    "sum_matches": lambda a: a.left.new_empty(a.left.shape),
    "unique": _unique,
    "winners": _winners,
}
