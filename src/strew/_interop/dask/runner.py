"""Running an op's body on stand-ins for its arrays, and turning its plan into a graph."""

from __future__ import annotations

from typing import Any

from ..._base import dtypes
from ..._base.dtypes import DType, Shape
from ..._base.indexing import check_integers
from ..._base.plans import OneHotPlan, Plan, ScatterPlan, StatisticPlan
from ..._declare import Arguments, Op
from ..._engine.runner import Runner
from ..._ops.counts import ONE
from ..._ops.segment_ids import ids_and_count, mode_for
from ..._ops.segments import Segments
from .arguments import Backend, StandIn, cast_dtype, check_sizes, is_lazy, read_arrays
from .encoding import encode
from .graph import count_ids, lazy_count, reduction
from .partials import Job
from .states import rule_for


class LazyCall(Runner):
    """One call of an op that has an array of indices and at most one of values."""

    def __init__(self, op: Op, given: Arguments) -> None:
        self.op = op.title
        self.backend = Backend.chosen(given.get("backend"))
        self.arguments = arguments = op.read(given, ready=op.arrays)
        if isinstance(ids := arguments.get("segment_ids"), Segments):
            # Its sorted order would cross the chunks, so only its ids are used.
            plain = ids_and_count(self, ids, arguments["num_segments"])
            arguments["segment_ids"], arguments["num_segments"] = plain
            arguments["mode"] = mode_for(ids, arguments["mode"])
        arrays = read_arrays(op, arguments)
        arguments.update({x.name: x for x in arrays})
        self.indices, self.values = [*arrays, StandIn("ones", ONE)][:2]
        # A plan flattens the axes, so only the argument tells which of them the ids cover.
        self.axis = arguments.get("axis", 0) % max(self.values.array.ndim, 1)
        check_sizes(self.op, self.indices, self.values, self.axis)
        # Numbers are always cast: after a join, a column that Dask calls int64 can hold floats.
        numbers = dtypes.kind(self.values.dtype) not in ("string", "time")
        self.cast_to = dtypes.native(self.values.dtype) if numbers else None
        self.size = None  # The lazy number of cells, if the ids decide it.

    def cast(self, name: str, x: Any, dtype: DType) -> Any:
        x.dtype = self.cast_to = cast_dtype(self.op, name, x.dtype, dtype)
        return x

    def check_cast(self, name: str, x: Any, dtype: DType) -> None:
        if self.cast_to is not None:
            self.cast_to = dtype

    def count_ids(self, name: str, ids: Any, instead: str) -> int:
        if not is_lazy(ids.array):
            return count_ids(self.op, name, ids.array)
        check_integers(self.op, name, ids.dtype)
        self.size = lazy_count(self.op, name, ids.array)
        return 1  # The plan is made for one cell, and the tasks put the true number in.

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        raise NotImplementedError(f"{self.op}: the kernel {kernel} has no form for Dask arrays.")

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        return self.helper(plan.kernel)

    def finish(self, plan: Plan, *inputs: Any) -> Any:
        if type(plan) is OneHotPlan:
            axis = self.arguments["axis"] % len(plan.shape)
            return encode(plan, self.indices.array, axis, self.backend)
        if not (type(plan) is ScatterPlan or type(plan) is StatisticPlan):
            return self.kernel(plan)
        indexing, shape = plan.indexing, plan.indexing.shape
        outer: Shape = ()
        by_row = False
        if not isinstance(indexing.bound, str):  # The indices are coordinates in a shape.
            lead = shape[:-1] or (indexing.count,)
        elif "axis" in self.arguments:
            outer, lead = plan.shape[: self.axis], shape
        else:  # Each row of ids has cells of its own.
            outer, lead, by_row = shape[:-1], shape[-1:], len(shape) > 1
            self.indices.require_sizes(self.op, None if by_row else 0)
        axes = outer, lead, plan.shape[len(outer) + len(indexing.dims) :]
        name, rule = self.values.name, rule_for(plan, of_ones=inputs[1] is ONE)
        job = Job(self.op, name, indexing, rule, self.cast_to, self.backend, *axes, by_row)
        return reduction(job, self.indices.array, self.values.array, self.size)
