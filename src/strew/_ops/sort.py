"""Sorting and grouping: `segment_argsort`, `segment_top_k` and `Ragged.from_segment_ids`."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple

from .._arguments.roles import Flag, Mode, OptionalSize, Scalar, Size, Values
from .._base import dtypes
from .._base.dtypes import BOOL, INT64, DType
from .._base.gathers import plan_take
from .._base.order_plans import SegmentSortPlan
from .._base.shapes import check_flat, result_bytes
from .._declare import composite, primitive
from .._engine.runner import Runner
from .containers import Kind, Ragged
from .gather import gather
from .segment_ids import SegmentIds, ids_and_count, index_segments, mode_for

_UNUSED = dtypes.zero(INT64)


class TopK(NamedTuple, Generic[Kind]):
    """The values and the positions that `segment_top_k` picks, each [num_segments, k]."""

    values: Kind
    indices: Kind


@primitive("SegmentSort")
def segment_argsort(
    call: Runner,
    data: Values,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    descending: Flag = False,
    mode: Mode = "raise",
) -> Ragged[Any]:
    """A `Ragged` whose row s has the positions of segment s's entries, in order of their values.

    In both directions, ties stay in input order, and NaN and NaT come last. -0.0 ties with 0.0.
    Working memory follows the entries and the result.

    Args:
        data: 1-D real numbers, times, or strings, which sort by code point.
        segment_ids: Integers in any order, or a `Segments`.
        num_segments: By default the largest id plus one.
        descending: Put the largest first.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip". A dropped entry is in
            no row.
        backend: The backend to run on.

    >>> strew.segment_argsort([3.0, 9.0, 1.0, 2.0], [0, 1, 0, 0]).to_lists()
    [[2, 3, 0], [1]]
    """
    source = _sortable(call.op, data)
    plan, ids = _plan(call, "data", data, segment_ids, num_segments, mode, source, descending)
    return Ragged(*call.kernel(plan, ids, data))


@composite
def segment_top_k(
    data: Values,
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
    is picked last. It selects, and so does not pay for a whole sort.

    Args:
        data: Real numbers, times or strings.
        segment_ids: Integers in any order, or a `Segments`.
        num_segments: By default the largest id plus one.
        k: How many to pick from each segment.
        largest: False picks the smallest.
        default_value: What pads the values of a segment with fewer entries. None is zero. Its
            indices are padded with -1.
        mode: What an id out of range does: "raise", "drop", "wrap" or "clip".
        backend: The backend to run on.

    >>> top = strew.segment_top_k([3, 9, 1, 2], [0, 1, 0, 0], k=2)
    >>> top.values.tolist(), top.indices.tolist()
    ([[3, 2], [9, 0]], [[0, 3], [1, -1]])
    """
    indices = top_positions(
        data, segment_ids, num_segments, k=k, largest=largest, mode=mode, backend=backend
    )
    values = gather(data, indices, mode="drop", default_value=default_value, backend=backend)
    return TopK(values, indices)


@primitive(title="segment_top_k", backend=True)
def top_positions(
    call: Runner,
    data: Values,
    segment_ids: SegmentIds,
    num_segments: OptionalSize = None,
    *,
    k: Size,
    largest: Flag = True,
    mode: Mode = "raise",
) -> Any:
    source = _sortable(call.op, data)
    plan, ids = _plan(call, "data", data, segment_ids, num_segments, mode, source, largest, k)
    return call.finish(plan, ids, data)


@primitive(title="Ragged.from_segment_ids", backend=True)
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


def _sortable(op: str, data: Any) -> DType:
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
