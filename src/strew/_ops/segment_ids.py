"""The argument `segment_ids`, which is an array or a `Segments`."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Annotated, Any

from .._arguments import roles
from .._arguments.roles import Role
from .._base.dtypes import Array, Shape
from .._base.indexing import Indexing
from .._base.shapes import normal_axis
from .._engine.runner import Runner
from .segments import Segments, count_of

SKIP_ADVICE = 'To skip such entries, pass mode="drop".'


def _read_ids(op: str, name: str, ids: Any, arguments: Mapping[str, Any]) -> Any:
    return ids if isinstance(ids, Segments) else roles.read_indices(op, name, ids, arguments)


SegmentIds = Annotated[Any, Role("indices", "ArrayLike | Segments", _read_ids)]


def ids_and_count(call: Runner, ids: Any, count: int | None) -> tuple[Any, int]:
    """The array of ids and the number of segments, from `segment_ids` and `num_segments`."""
    if not isinstance(ids, Segments):
        return ids, call.count_ids("segment_ids", ids, "num_segments") if count is None else count
    return ids._ids, count_of(call.op, ids, count)


def mode_for(segment_ids: Any, mode: str) -> str:
    """The mode by which to read the ids. A `Segments` has had its own applied already."""
    if not isinstance(segment_ids, Segments):
        return mode
    return "drop" if segment_ids._drops else "raise"


def grouping(segment_ids: Any, row_bytes: int) -> tuple[Array, Array] | None:
    """A `Segments`' sorted ids and their positions, if rows this wide are best read that way."""
    if isinstance(segment_ids, Segments) and row_bytes >= 64:
        ordered, order = segment_ids._grouped()
        return None if order is None else (ordered, order)
    return None


def index_segments(ids: Any, segments: int, mode: str = "raise", outer: int = 1) -> Indexing:
    """The same ids applied to each of `outer` blocks of data."""
    errors = {"name": "segment_ids", "mode": mode, "bound": "num_segments", "advice": SKIP_ADVICE}
    return Indexing.of(ids, dims=(segments,), group=prod(ids.shape), repeat=outer, **errors)


def index_rows(
    op: str, name: str, indices: Any, table: str, shape: Shape, mode: str
) -> tuple[Any, Indexing]:
    """The array of an argument that picks a table's rows, and may be a `Segments`, and its rule."""
    mode = mode_for(indices, mode)
    if isinstance(indices, Segments):
        check_rows(op, name, indices._count, table, shape[0])
        indices = indices._ids
    errors = {"name": name, "mode": mode, "bound": shape, "advice": SKIP_ADVICE}
    return indices, Indexing.of(indices, dims=shape[:1], group=prod(indices.shape), **errors)


def check_rows(op: str, name: str, segments: int, table: str, rows: int) -> None:
    if segments != rows:
        raise ValueError(f"{op}: {name} has {segments} segments, but {table} has {rows} rows.")


def split_data(op: str, data: Shape, ids: Shape, axis: int) -> tuple[Shape, Shape]:
    """The data's axes before and after those that the ids cover."""
    axis = normal_axis(op, axis, max(len(data), 1), "data")
    if data[axis : axis + len(ids)] != ids:
        raise ValueError(
            f"{op}: segment_ids has shape {ids}, "
            f"which must match data's shape {data} from axis {axis} on."
        )
    return data[:axis], data[axis + len(ids) :]
