"""Sorting and grouping: `segment_argsort`, `segment_top_k` and `Ragged.from_segment_ids`."""

from __future__ import annotations

import math
from typing import Any, Generic, NamedTuple

import numpy as np

from .._arguments import libraries, specs
from .._arguments.arrays import host
from .._arguments.keys import SortKeys
from .._arguments.roles import Flag, Mode, OptionalSize, Scalar, Size, Sortable, Values
from .._arguments.specs import Spec, Unknown
from .._base import dtypes
from .._base.dtypes import BOOL, INT64, DType
from .._base.encoded import plain
from .._base.gathers import plan_take
from .._base.no_value import missing_value, require_values
from .._base.order_plans import SegmentSortPlan
from .._base.pickling import holds_strings, pickled
from .._base.shapes import check_flat, result_bytes
from .._declare import composite, primitive
from .._engine.runner import Runner
from .containers import Kind, Ragged
from .gather import gather
from .segment_ids import SegmentIds, ids_and_count, index_segments, mode_for

_UNUSED = dtypes.zero(INT64)


# Pickles of version 0.1.0 name this class by its path, so it stays in this file.
@holds_strings
class TopK(NamedTuple, Generic[Kind]):
    """The values and the positions that `segment_top_k` picks, each [num_segments, k]."""

    values: Kind
    indices: Kind

    def __reduce__(self) -> tuple[Any, ...]:
        return top_k_v1, tuple(self)


@pickled
def top_k_v1(values: Any, indices: Any) -> TopK[Any]:
    return TopK(values, indices)


def _infer_grouped(a: specs.Given, x: Spec) -> Any:
    kept = Unknown() if a.mode == "drop" else x.shape[0]
    return x.reshaped(kept, *x.shape[1:]), Spec((specs.size_of(a.num_segments) + 1,))


@primitive(
    "SegmentSort", differentiable=False, infer=lambda a: _infer_grouped(a, Spec(a.data.shape))
)
def segment_argsort(
    call: Runner,
    data: Sortable,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    descending: Flag = False,
    mode: Mode = "raise",
) -> Ragged[Any]:
    """A `Ragged` whose row s has the positions of segment s's entries, in order of their values.

    In both directions, ties stay in input order, and NaN, NaT and nulls come last. -0.0 ties with
    0.0. Working memory follows the entries and the result.

    Args:
        data: 1-D real numbers, times, or strings, which sort by code point. An ordered
            categorical sorts in the order of its categories.
        segment_ids: Integers in any order, or a `Segments`.
        num_segments: By default the largest id plus one.
        descending: Put the largest first.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip". A dropped entry is in
            no row.
        backend: The backend to run on.

    >>> strew.segment_argsort([3.0, 9.0, 1.0, 2.0], [0, 1, 0, 0]).to_lists()
    [[2, 3, 0], [1]]
    """
    source = sortable(call.op, data)
    plan, ids = _plan(call, "data", data, segment_ids, num_segments, mode, source, descending)
    return Ragged(*call.kernel(plan, ids, plain(data)))


@composite
def segment_top_k(
    data: Sortable,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    k: Size,
    largest: Flag = True,
    default_value: Scalar = None,
    mode: Mode = "raise",
    backend: str | None = None,
) -> TopK[Any]:
    """Each segment's `k` largest values, or smallest, and their positions in 1-D `data`.

    Returns the named tuple `(values, indices)`, each [num_segments, k]. A row of `indices` is the
    start of that row of `segment_argsort`: the best comes first, the earlier of a tie wins, and NaN
    or a null is picked last. It selects, and so does not pay for a whole sort.

    Args:
        data: Real numbers, times or strings.
        segment_ids: Integers in any order, or a `Segments`.
        num_segments: By default the largest id plus one.
        k: How many to pick from each segment.
        largest: False picks the smallest.
        default_value: What pads the values of a segment with fewer entries. None is NaN or NaT,
            or else an error if there is such a segment. Its indices are padded with -1.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        backend: The backend to run on.

    >>> top = strew.segment_top_k([3, 9, 1, 2], [0, 1, 0, 0], k=2, default_value=0)
    >>> top.values.tolist(), top.indices.tolist()
    ([[3, 2], [9, 0]], [[0, 3], [1, -1]])
    """
    column = data if isinstance(data, SortKeys) else None
    keys, values = (data, data) if column is None else (column.plain(), column.values)
    if default_value is None:
        default_value = _padding(values)
    options = {
        "k": k,
        "largest": largest,
        "mode": mode,
        "full": default_value is None and not column,
    }
    indices = sources = top_positions(keys, segment_ids, num_segments, **options, backend=backend)
    if column is not None:
        sources = np.asarray(host(indices))
        if column.nulls is not None:  # A null that is picked has no value.
            sources = np.where(np.append(column.nulls, True)[sources], -1, sources)
        if default_value is None:
            require_values("segment_top_k", "values", sources, values.dtype)
    picked = gather(values, sources, mode="drop", default_value=default_value, backend=backend)
    return TopK(picked, indices)


def _padding(data: Any) -> Any:
    """NaN or NaT, or None if the dtype has neither. `torch.compile` traces this."""
    if libraries.framework_of(data) == "torch":
        return math.nan if data.dtype.is_floating_point else None
    dtype = getattr(data, "dtype", None)
    if not isinstance(dtype, np.dtype):  # A column of a Dask frame, or a list of tensors.
        return math.nan if getattr(dtype, "kind", "f") == "f" else None
    missing = missing_value(dtype)
    return missing and missing.array[()]


def _infer_top_positions(a: specs.Given) -> Any:
    return Spec((specs.size_of(a.num_segments), specs.size_of(a.k)))


@primitive(title="segment_top_k", backend=True, differentiable=False, infer=_infer_top_positions)
def top_positions(
    call: Runner,
    data: Sortable,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    k: Size,
    largest: Flag = True,
    mode: Mode = "raise",
    full: Flag = False,
) -> Any:
    """The indices of `segment_top_k`. With `full`, it is an error if any would be padding."""
    source = sortable(call.op, data)
    plan, ids = _plan(call, "data", data, segment_ids, num_segments, mode, source, largest, k)
    positions = call.finish(plan, ids, plain(data))
    if full:
        call.require_values(positions, -1, source, "values")
    return positions


@primitive(
    title="Ragged.from_segment_ids",
    backend=True,
    moves=("values",),
    infer=lambda a: _infer_grouped(a, a.values),
    keeps_last_axes=("values",),
)
def ragged_from_segment_ids(
    call: Runner,
    values: Values,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    mode: Mode = "raise",
) -> Ragged[Any]:
    dtypes.value_dtype(call.op, "values", values.dtype)
    plan, ids = _plan(call, "values", values, segment_ids, num_segments, mode, BOOL)
    order, splits = call.kernel(plan, ids)
    # No position is out of range, but JAX could not check that of traced ones.
    take = plan_take(call.op, values, order, mode="drop")
    return Ragged(call.kernel(take, order, values), splits)


def sortable(op: str, data: Any) -> DType:
    check_flat(op, "data", data.shape)
    if (dtype := dtypes.value_dtype(op, "data", data.dtype)).kind == "c":
        raise TypeError(f"{op}: data has dtype {dtype}, but complex numbers have no order.")
    return dtype


def _plan(
    call: Runner,
    name: str,
    data: Any,
    segment_ids: Any,
    num_segments: int | None,
    mode: str,
    source: DType,
    descending: bool = False,
    k: int | None = None,
) -> tuple[SegmentSortPlan, Any]:
    """The plan for the whole order, or for each segment's first `k`, and the array of ids."""
    op, (ids, segments) = call.op, ids_and_count(call, segment_ids, num_segments)
    if len(ids.shape) != 1 or ids.shape != data.shape[:1]:
        raise ValueError(
            f"{op}: segment_ids has shape {ids.shape}, "
            f"but must have one id for each row of {name}, whose shape is {data.shape}."
        )
    shape = ids.shape if k is None else (segments, k)
    splits = result_bytes(op, (segments + 1,), INT64) if k is None else 0
    plan = SegmentSortPlan(
        kernel="SegmentSort",
        op=op,
        shape=shape,
        dtype=INT64,
        nbytes=result_bytes(op, shape, INT64) + splits,
        indexing=index_segments(ids, segments, mode_for(segment_ids, mode)),
        goal="order" if k is None else "top",
        source=source,
        default=_UNUSED,
        descending=descending,
        k=0 if k is None else k,
    )
    return plan, ids
