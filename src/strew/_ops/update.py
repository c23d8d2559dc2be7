"""Scatters onto an existing array: `scatter_update` and `scatter_along_axis`."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import Any

from .._arguments import pairing, specs
from .._arguments.roles import CastValues, Flag, Indices, Mode, OptionalInt, Reduce, Values
from .._base import dtypes
from .._base.dtypes import Shape
from .._base.indexing import Indexing, check_integers
from .._base.plans import UpdatePlan
from .._base.reductions import Reduction, plan_reduction
from .._base.shapes import normal_axis
from .._declare import primitive
from .._engine.runner import Runner
from .scatter import SKIP_ADVICE, scatter_fields, split_indices

# More updates than this are cast by the kernel, block by block.
_CAST_AT_ONCE = 1 << 16


def _infer(a: specs.Given) -> Any:
    return a.x.reduced(a.reduce, a.x.shape)


@primitive("ScatterUpdate", out=True, pairs=pairing.scatters, moves=("x", "updates"), infer=_infer)
def scatter_update(
    call: Runner,
    x: Values,
    indices: Indices,
    updates: CastValues,
    *,
    reduce: Reduce = "last",
    include_self: Flag = True,
    mode: Mode = "raise",
) -> Any:
    """Combine `updates` into a copy of `x`, with indices and reductions as in `scatter_nd`.

    `out=x` works in place. That takes time in proportion to the updates if `x` is a C-contiguous
    array on `cpu` or `reference`, or a tensor on `wasm`.

    Args:
        x: The array to start from.
        indices: Integers of shape [..., K], each a position in the first K axes of `x`. 1-D indices
            [N] mean [N, 1].
        updates: Values of shape `[..., *x.shape[K:]]`, or one value. They take `x`'s dtype.
        reduce: One of `scatter_nd`'s.
        include_self: Make a cell's value in `x` its first operand, which counts in a mean. Without
            it, a cell that an update reaches forgets that value.
        mode: What an index out of range does: "raise", "drop", "wrap" or "clip".
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.scatter_update([1, 2, 3], [0, 0], [10, 20], reduce="sum")
    array([31,  2,  3])
    """
    op, (updates, reduction) = call.op, _cast_updates(call, x, updates, reduce)
    entries = split_indices(op, indices.shape, updates.shape, x.shape)
    fields = scatter_fields(
        op, indices, entries, "updates", updates.shape, x.shape, mode, reduction
    )
    plan = UpdatePlan(kernel="ScatterUpdate", **fields, include_self=include_self)
    return call.finish(plan, indices, updates, x)


@primitive(out=True, pairs=pairing.along_axis, moves=("x", "updates"), infer=_infer)
def scatter_along_axis(
    call: Runner,
    x: Values,
    indices: Indices,
    updates: CastValues,
    axis: OptionalInt,
    *,
    reduce: Reduce = "last",
    include_self: Flag = True,
    mode: Mode = "raise",
) -> Any:
    """`np.put_along_axis` with a reduction, onto a copy of `x`.

    `out=x` works in place, as in `scatter_update`.

    Args:
        x: The array to start from.
        indices: Integers with as many axes as `x`, which broadcast against it except on `axis`.
        updates: Values that broadcast to the indices. They take `x`'s dtype.
        axis: The axis that is indexed. With None, 1-D indices address the flattened `x`.
        reduce: One of `scatter_nd`'s.
        include_self: Make a cell's value in `x` its first operand, which counts in a mean. Without
            it, a cell that an update reaches forgets that value.
        mode: What an index out of range does: "raise", "drop", "wrap" or "clip".
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.scatter_along_axis([[1, 2], [3, 4]], [[1], [0]], 9, axis=1, reduce="sum")
    array([[ 1, 11],
           [12,  4]])
    """
    op, (updates, reduction) = call.op, _cast_updates(call, x, updates, reduce)
    table = (prod(x.shape),) if axis is None else x.shape
    axis = 0 if axis is None else normal_axis(op, axis, len(table), "x")
    shape = _broadcast_indices(op, table, indices.shape, updates.shape, axis)
    check_integers(op, "indices", indices.dtype)
    errors = {
        "mode": mode,
        "dims": (table[axis],),
        "bound": table,
        "axis": axis,
        "advice": SKIP_ADVICE,
    }

    # Where x has size 1 and the indices do not, that axis lists more updates for the same cells.
    listing = [a for a in range(len(table)) if a == axis or table[a] != shape[a]]
    order = [a for a in range(len(table)) if a not in listing]
    place = sum(a < axis for a in order)
    order[place:place] = listing
    merged = (*table[:axis], prod(shape[a] for a in listing), *table[axis + 1 :])
    if len(listing) > 1:
        # Checked in their given order first, so that an error names the user's position.
        given = Indexing.of(indices, group=prod(indices.shape), **errors)
        call.helper("CheckIndices", indices, indexing=given)

    def arranged(y: Any) -> Any:
        same = y.shape == shape and len(listing) == 1
        return (
            y if same else call.helper("Rearrange", y, broadcast=shape, order=order, shape=merged)
        )

    indices, updates = arranged(indices), arranged(updates) if updates.shape else updates
    batches, lanes = prod(table[:axis]), prod(table[axis + 1 :])
    plan = UpdatePlan(
        kernel="ScatterUpdate",
        op=op,
        shape=x.shape,
        dtype=reduction.result,
        indexing=Indexing.of(indices, batches=batches, group=merged[axis], lanes=lanes, **errors),
        width=1,
        scalar=not updates.shape,
        reduction=reduction,
        include_self=include_self,
    )
    return call.finish(plan, indices, updates, x)


def _cast_updates(call: Runner, x: Any, updates: Any, reduce: str) -> tuple[Any, Reduction]:
    """The updates in a dtype that a kernel can combine with `x`, and how it is to do so."""
    dtype = dtypes.value_dtype(call.op, "x", x.dtype)
    if dtype.kind in "US" and dtypes.native(updates.dtype) != dtype:
        updates, dtype = call.fit_strings("updates", updates, dtype)
        return updates, replace(plan_reduction(call.op, "x", dtype, reduce), source=updates.dtype)
    if dtypes.native(updates.dtype) != dtype:
        numbers = not {dtypes.kind(updates.dtype), dtypes.kind(dtype)} & {"string", "time"}
        if numbers and prod(updates.shape) > _CAST_AT_ONCE:
            call.check_cast("updates", updates, dtype)
        else:
            updates = call.cast("updates", updates, dtype)
            dtype = dtype if numbers else updates.dtype
    return updates, plan_reduction(call.op, "x", updates.dtype, reduce, dtype)


def _broadcast_indices(op: str, table: Shape, indices: Shape, updates: Shape, axis: int) -> Shape:
    pairs = list(zip((*table[:axis], 1, *table[axis + 1 :]), indices, strict=False))
    if len(indices) != len(table) or any(a != b and 1 not in (a, b) for a, b in pairs):
        raise ValueError(
            f"{op}: indices has shape {indices}, which must have as many axes as {table} "
            f"and broadcast against it except on axis {axis}."
        )
    shape = tuple(b if a == b or a == 1 else a for a, b in pairs)
    sizes = zip(updates[::-1], shape[::-1], strict=False)
    if len(updates) > len(shape) or any(size not in (full, 1) for size, full in sizes):
        raise ValueError(f"{op}: updates has shape {updates}, which does not broadcast to {shape}.")
    return shape
