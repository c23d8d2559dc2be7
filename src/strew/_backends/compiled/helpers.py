"""Callers of the compiled helper kernels. `reference/helpers.py` says what each gives."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

from ..._base import dtypes
from ..._base.casting import always_fits
from ..._base.dtypes import FLOAT64, INT32, INT64, Array, DType
from ..._base.errors import Fault, Problem
from ..._base.indexing import Indexing
from . import abi, gradients, torch_scatter
from .abi import Machine, pack_indexing, type_code


def _require(condition: bool) -> None:
    if not condition:
        raise Fault(Problem.UNSURE)


def bin_ids(
    machine: Machine, *arrays: Any, right: bool, closed: tuple[bool, ...], dtype: DType
) -> Any:
    _require(dtype == INT32)
    axes = tuple(
        (
            type_code(x.dtype),
            edges.dtype != FLOAT64,
            x.dtype.kind in "mM",
            right,
            shut,
            edges.shape[0] - 1,
            x,
            edges,
        )
        for x, edges, shut in zip(arrays[::2], arrays[1::2], closed, strict=True)
    )
    ids = machine.empty(arrays[0].shape, dtype)
    return ids, machine.call(abi.BIN_IDS, prod(ids.shape), len(axes), axes, ids)


def check_cast(machine: Machine, x: Any, name: str, dtype: DType) -> None:
    _require(not {dtypes.kind(x.dtype), dtypes.kind(dtype)} & {"string", "time", None})
    if not always_fits(x.dtype, dtype):
        machine.call(abi.CHECK_CAST, type_code(dtype), type_code(x.dtype), prod(x.shape), x)


def cast(machine: Machine, x: Any, name: str, dtype: DType) -> Any:
    check_cast(machine, x, name, dtype)
    _require(dtypes.native(x.dtype) != dtype)
    return abi.cast(machine, x, dtype)


def count_ids(machine: Machine, ids: Any, **_: str) -> int:
    return machine.call(abi.COUNT_IDS, type_code(ids.dtype), prod(ids.shape), ids)


def contains(machine: Machine, x: Any, value: Array, refuses: bool = False) -> int:
    count = prod(x.shape)
    return machine.call(abi.FIND, x.dtype.itemsize, count, abi.constant(value), x, refuses)


def check_labels(machine: Machine, labels: Any, indexing: Indexing) -> None:
    count = prod(labels.shape)
    machine.call(abi.CHECK_LABELS, type_code(labels.dtype), count, indexing.dims[0], labels)


def check_splits(
    machine: Machine, x: Any, total: int | None, copy: bool, **_: str
) -> tuple[Any, int]:
    own = machine.empty(x.shape, INT64) if copy or x.dtype != INT64 else None
    limit = -1 if total is None else total
    longest = machine.call(abi.CHECK_SPLITS, type_code(x.dtype), x.shape[0], limit, x, own)
    return x if own is None else own, longest


def select_rows(machine: Machine, splits: Any, indices: Any, indexing: Indexing, size: int) -> Any:
    outputs = machine.empty(indices.shape, INT64), machine.empty((indexing.count + 1,), INT64)
    return *outputs, machine.call(
        abi.SELECT_ROWS, pack_indexing(indexing, indices), size, splits, outputs
    )


def range_splits(machine: Machine, *inputs: Any, rows: int) -> Any:
    dtype = inputs[0].dtype
    wide = FLOAT64 if dtypes.kind(dtype) == "float" else INT64
    outputs = machine.empty((rows,), wide), machine.empty((rows,), wide)
    splits = machine.empty((rows + 1,), INT64)
    given = tuple((x, len(x.shape)) for x in inputs)
    return (
        *outputs,
        splits,
        machine.call(abi.RANGE_SPLITS, rows, type_code(dtype), given, outputs, splits),
    )


def comparable(machine: Machine, vocabulary: Any, dtype: DType) -> tuple[Any, Any]:
    own = dtypes.native(vocabulary.dtype)
    _require(not dtypes.is_string(dtype) and (own == dtype or {own.kind, dtype.kind} <= set("iu")))
    kept = None if own == dtype else machine.empty(vocabulary.shape, dtype)
    positions, types = machine.empty(vocabulary.shape, INT64), (type_code(dtype), type_code(own))
    count = machine.call(abi.COMPARABLE, types, vocabulary.shape, vocabulary, kept, positions)
    if kept is None:
        return vocabulary, positions
    return machine.head(kept, count), machine.head(positions, count)


def resolve_ids(machine: Machine, ids: Any, indexing: Indexing, dtype: DType) -> tuple[Any, int]:
    _require(dtype == INT32)
    resolved = machine.empty(ids.shape, dtype)
    return resolved, machine.call(abi.RESOLVE_IDS, pack_indexing(indexing, ids), resolved)


def row_ids(machine: Machine, splits: Any, total: int, dtype: DType) -> Any:
    _require(dtype == INT32)
    machine.call(abi.ROW_IDS, splits.shape[0] - 1, splits, ids := machine.empty((total,), dtype))
    return ids


def split_entries(machine: Machine, indices: Any, values: Any, indexing: Indexing) -> Any:
    columns = machine.empty((len(indexing.dims), indexing.count), INT64)
    coordinates = pack_indexing(indexing, abi.plain_indices(machine, indices))
    ascends = machine.call(abi.SPLIT_COORDINATES, coordinates, columns)
    copy, code = machine.empty(values.shape, dtypes.native(values.dtype)), type_code(values.dtype)
    machine.call(abi.CONVERT, code, code, indexing.count, values, copy)
    return columns, copy, bool(ascends)


HELPERS: dict[str, Callable[..., Any]] = {
    "BinIds": bin_ids,
    "Cast": cast,
    "CheckCast": check_cast,
    "CheckLabels": check_labels,
    "CheckSplits": check_splits,
    "Comparable": comparable,
    "Contains": contains,
    "CountIds": count_ids,
    "CountWinners": gradients.count_winners,
    "RangeIds": torch_scatter.range_ids,
    "RangeSplits": range_splits,
    "ResolveIds": resolve_ids,
    "RowIds": row_ids,
    "SelectRows": select_rows,
    "SplitEntries": split_entries,
    "SumMatches": gradients.sum_matches,
    "TakeWinners": torch_scatter.take_winners,
}
