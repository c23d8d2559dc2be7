"""What a `Segments` does with its ids, as ops that a graph can hold or a device can run."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arguments import specs
from .._arguments.roles import Indices, Mode, OptionalDType, OptionalSize, RowSplits
from .._arguments.specs import Spec, Unknown
from .._base.dtypes import BOOL, INT64
from .._declare import internal
from .._engine.runner import Runner
from .._engine.tensor import Tensor
from .segments import Segments, check_ids


def _infer_check_segments(a: specs.Given) -> Any:
    return Spec(a.ids.shape), Spec((0, specs.size_of(a.count)), BOOL)


@internal(differentiable=False, infer=_infer_check_segments)
def check_segments(call: Runner, ids: Indices, count: OptionalSize, mode: Mode) -> Any:
    """The ids of the `Segments`, and an array with no elements whose last size is their number."""
    if isinstance(ids, Tensor):  # It is on a device, and stays there.
        call.op = "Segments"
        checked, size, _ = check_ids(call, ids, count, mode, INT64)
        return checked, np.empty((0, size), bool)
    segments = Segments(ids, count, mode=mode)
    return segments._ids.astype(INT64), np.empty((0, segments._count), bool)


@internal(differentiable=False, infer=lambda a: Spec((Unknown(),)))
def ids_of_rows(call: Runner, row_splits: RowSplits) -> Any:
    if isinstance(row_splits, Tensor):
        call.op = "Segments.from_row_splits"
        return call.helper("RowIds", call.splits(row_splits, None)[0], total=None, dtype=INT64)
    return Segments.from_row_splits(row_splits)._ids.astype(INT64)


@internal(differentiable=False, infer=lambda a: a.ids)
def ids_with_values(call: Runner, ids: Indices, dtype: OptionalDType) -> Any:
    """A copy of a `Segments`' ids, by which to gather a dtype that has no NaN. None may be -1."""
    call.op = "gather"
    call.require_values(ids, -1, dtype, "indices")
    return call.helper("Copy", ids)
