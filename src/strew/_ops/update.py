"""Scatters onto an existing array: `scatter_update` and `scatter_along_axis`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.dtypes import DType, Shape
from .._base.indexing import Indexing
from .._base.limits import require_memory
from .._base.plans import Reduction, UpdatePlan
from .._engine.dispatch import run
from .arrays import as_any_array, as_array, as_indices, check_values, on_host
from .entry import public
from .options import SKIP_ADVICE, as_axis, as_shape, cached, check_indices, result_bytes
from .reductions import plan_reduction
from .scatter import plan_scatter, split_indices

# More updates than this are cast by the kernel, block by block.
_CAST_AT_ONCE = 1 << 16


@public
def scatter_update(
    x: Any,
    indices: Any,
    updates: Any,
    *,
    reduce: str = "last",
    include_self: bool = True,
    mode: str = "raise",
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """Combine `updates` into a copy of `x`, with indices and reductions as in `scatter_nd`.

    With `include_self`, a cell's value in `x` is its first operand, and counts in a mean.
    Without it, cells that an update reaches forget that value. The updates take `x`'s dtype.
    `out=x` works in place, in time proportional to the updates if `x` is C-contiguous.

    >>> strew.scatter_update([1, 2, 3], [0, 0], [10, 20], reduce="sum")
    array([31,  2,  3])
    """
    op = "scatter_update"
    x, indices = as_array(op, "x", x), as_indices(op, "indices", indices, mode)
    x, updates, reduction = _operands(op, x, updates, reduce)
    plan = _plan_update(
        indices.shape, indices.dtype, updates.shape, reduction, x.shape, mode, bool(include_self)
    )
    return run(plan, backend, out, indices, updates, x)


@public
def scatter_along_axis(
    x: Any,
    indices: Any,
    updates: Any,
    axis: int | None,
    *,
    reduce: str = "last",
    include_self: bool = True,
    mode: str = "raise",
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """`np.put_along_axis` with a reduction, onto a copy of `x`.

    `indices` has as many axes as `x`, and broadcasts against it except on `axis`. The updates
    broadcast to the indices. With `axis=None`, 1-D indices address the flattened `x`. The other
    arguments are those of `scatter_update`.

    >>> strew.scatter_along_axis([[1, 2], [3, 4]], [[1], [0]], 9, axis=1, reduce="sum")
    array([[ 1, 11],
           [12,  4]])
    """
    op = "scatter_along_axis"
    x, indices = as_array(op, "x", x), as_indices(op, "indices", indices, mode)
    x, updates, reduction = _operands(op, x, updates, reduce)
    table = (prod(x.shape),) if axis is None else x.shape
    along = 0 if axis is None else as_axis(op, axis, len(table), "x")
    shape = _broadcast_indices(op, table, indices.shape, updates.shape, along)
    check_indices(op, "indices", indices.dtype, mode)
    indices = _expand(op, indices, shape)
    updates = _expand(op, updates, shape) if updates.shape else updates

    # Where x has size 1 and the indices do not, that axis lists more updates for the same cells.
    listing = [a for a in range(len(table)) if a == along or table[a] != shape[a]]
    if len(listing) > 1:
        # Checked in their given order first, so that an error names the user's position.
        probe = _plan_along(shape, indices.dtype, True, reduction, table, along, None, mode, False)
        run(probe, backend, None, indices, np.zeros((), updates.dtype), np.zeros(0, x.dtype))
        before = [a for a in range(along) if a not in listing]
        order = before + listing + [a for a in range(along, len(table)) if a not in listing]
        merged = (*table[:along], prod(shape[a] for a in listing), *table[along + 1 :])
        indices, updates = (
            on_host(y, lambda v: v.transpose(order).reshape(merged)) if y.shape else y
            for y in (indices, updates)
        )
    scalar, keeps = not updates.shape, bool(include_self)
    plan = _plan_along(
        indices.shape, indices.dtype, scalar, reduction, table, along, x.shape, mode, keeps
    )
    return run(plan, backend, out, indices, updates, x)


def _operands(op: str, x: Any, updates: Any, reduce: str) -> tuple[Any, Any, Reduction]:
    """`x` and the updates in dtypes that a kernel can combine, and how it is to do so."""
    dtype = dtypes.value_dtype(op, "x", x.dtype)
    updates = (as_array if dtype.kind == "O" else as_any_array)(op, "updates", updates)
    if dtypes.native(updates.dtype) != dtype:
        numbers = not {dtypes.kind(updates.dtype), dtypes.kind(dtype)} & {"string", "time"}
        if numbers and prod(updates.shape) > _CAST_AT_ONCE:
            check_values(op, "updates", updates, dtype)
        else:
            updates = on_host(updates, lambda values: cast_exactly(op, "updates", values, dtype))
            dtype = updates.dtype  # Wider than x's, for longer strings.
    return x, updates, plan_reduction(op, "x", updates.dtype, reduce, dtype, None)


@cached
def _plan_update(
    indices: Shape,
    index_dtype: DType,
    updates: Shape,
    reduction: Reduction,
    shape: Shape,
    mode: str,
    include_self: bool,
) -> UpdatePlan:
    op = "scatter_update"
    lead, depth = split_indices(op, indices, updates, shape)
    plan = plan_scatter(
        "ScatterUpdate",
        op,
        indices,
        index_dtype,
        lead,
        depth,
        "updates",
        updates,
        reduction,
        shape,
        mode,
    )
    return UpdatePlan(**plan, memo=None, include_self=include_self)


def _broadcast_indices(op: str, table: Shape, indices: Shape, updates: Shape, axis: int) -> Shape:
    try:
        if len(indices) != len(table):
            raise ValueError
        shape = np.broadcast_shapes((*table[:axis], 1, *table[axis + 1 :]), indices)
    except ValueError:
        raise ValueError(
            f"{op}: indices has shape {indices}, which must have as many axes as {table} "
            f"and broadcast against it except on axis {axis}."
        ) from None
    pairs = zip(updates[::-1], shape[::-1], strict=False)
    if len(updates) > len(shape) or any(size not in (1, full) for size, full in pairs):
        raise ValueError(f"{op}: updates has shape {updates}, which does not broadcast to {shape}.")
    return as_shape(op, shape)


def _expand(op: str, x: Any, shape: Shape) -> Any:
    if x.shape == shape:
        return x
    require_memory(op, prod(shape) * x.dtype.itemsize, "broadcasting")
    return on_host(x, lambda values: np.broadcast_to(values, shape))


@cached
def _plan_along(
    indices: Shape,
    index_dtype: DType,
    scalar: bool,
    reduction: Reduction,
    table: Shape,
    axis: int,
    shape: Shape | None,
    mode: str,
    include_self: bool,
) -> UpdatePlan:
    """With `shape=None` the result is empty, so the plan only checks the indices."""
    op, count, size = "scatter_along_axis", prod(indices), table[axis]
    indexing = Indexing(
        "indices", indices, index_dtype, mode, (size,), count, size, count, table, axis, SKIP_ADVICE
    )
    if shape is None:
        shape, width = (0,), 0
    else:
        indexing.cells, indexing.group, indexing.lanes = (
            prod(table),
            indices[axis],
            prod(table[axis + 1 :]),
        )
        width = 1
    dtype = reduction.result
    nbytes = result_bytes(op, shape, dtype)
    return UpdatePlan(
        "ScatterUpdate",
        op,
        shape,
        dtype,
        nbytes,
        None,
        indexing,
        width,
        scalar,
        reduction,
        include_self,
    )
