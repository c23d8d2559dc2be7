"""Running an op's body on stand-ins for its arrays, and turning its plan into a graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._backends.reference.helpers import HELPERS
from ..._base.arithmetic import Arithmetic
from ..._base.dtypes import DType, Shape
from ..._base.indexing import check_integers
from ..._base.no_value import advice
from ..._base.plans import (
    GatherPlan,
    OneHotPlan,
    Plan,
    ScatterPlan,
    StatisticsPlan,
)
from ..._declare import Arguments, Op
from ..._engine.runner import Runner
from ..._ops.counts import ONE
from ..._ops.gather import check_slices, default_for
from ..._ops.segments import Segments
from .arguments import (
    Backend,
    StandIn,
    cast_dtype,
    check_sizes,
    chunk_dtype,
    count_ids,
    is_lazy,
    read_arguments,
    read_values,
)
from .chunks import capacity
from .encoding import encode
from .gathering import gathered
from .graph import lazy_count, reduction
from .partials import Job
from .rules import rules_for

_MOST_IMPLIED_CHUNKS = 4096


class _Dask(Arithmetic):
    """NumPy's functions hand Dask's arrays on to Dask."""

    def astype(self, x: Any, dtype: DType) -> Any:
        if not is_lazy(x):
            return super().astype(x, dtype)
        return x.map_blocks(super().astype, dtype, meta=np.empty((0,) * x.ndim, dtype))


ARITHMETIC = _Dask()


class LazyCall(Runner):
    """One call of an op that has an array of indices, at most one of values, and their weights."""

    def __init__(self, op: Op, given: Arguments) -> None:
        self.op = op.title
        self.backend = Backend.chosen(given.get("backend"))
        self.arguments, arrays = read_arguments(op, given)
        self.indices, self.values = [*arrays, StandIn("ones", ONE)][:2]
        # A plan flattens the axes, so only the argument tells which of them the ids cover.
        self.axis = self.arguments.get("axis", 0) % max(self.values.array.ndim, 1)
        self.segments = given.get("indices")
        if not op.traits.indexes_into:  # Indices do not line up with a table that they pick from.
            for x in arrays[1:] or [self.values]:
                check_sizes(
                    self.op, self.indices, x, self.axis if x.shape != self.indices.shape else 0
                )
        if isinstance(self.segments, Segments):
            self.values.require_sizes(self.op)
            check_slices(self.op, self.values.shape, self.axis, self.segments.num_segments)
            default = self.arguments["default_value"]
            self.arguments["default_value"] = default_for(self, self.values, self.segments, default)
        self._needs_values: Sequence[Any] = ()
        self.cast_to = chunk_dtype(self.values.dtype)
        self.size = None  # The lazy number of cells, if the ids decide it.

    def cast(self, name: str, x: Any, dtype: DType) -> Any:
        x.dtype = self.cast_to = cast_dtype(self.op, name, x.dtype, dtype)
        return x

    def check_cast(self, name: str, x: Any, dtype: DType) -> None:
        if self.cast_to is not None:
            self.cast_to = dtype

    def count_ids(self, name: str, ids: Any, instead: str) -> int:
        if not is_lazy(ids.array):
            count = count_ids(self.op, name, ids.array)
            # Laying out a result of so many chunks, nearly all empty, would take minutes.
            if count // capacity(8) > max(_MOST_IMPLIED_CHUNKS, ids.array.size):
                raise MemoryError(
                    f"{self.op}: {name} holds {count - 1}, which makes a result of {count} "
                    f'segments. If that is meant, pass {instead}; if not, pass mode="drop" as well.'
                )
            return count
        check_integers(self.op, name, ids.dtype)
        self.size = lazy_count(self.op, name, ids.array)
        return 1  # The plan is made for one cell, and the tasks put the true number in.

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        if kernel == "Copy":
            return inputs[0].copy()
        if kernel == "CheckLabels":
            return None  # The tasks check them.
        if kernel == "Contains" and is_lazy(inputs[0]):
            raise ValueError(
                f"{self.op}: lazy ids may drop entries, and {advice(self.values.dtype)}"
            )
        if kernel in HELPERS and all(isinstance(x, np.ndarray) for x in inputs):
            return HELPERS[kernel](self.op, *inputs, **attrs)
        raise NotImplementedError(f"{self.op}: the kernel {kernel} has no form for Dask arrays.")

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        return self.helper(plan.kernel)

    def finish_with_values(
        self, plan: Plan, inputs: tuple[Any, ...], placeholders: Sequence[Any], count: Any
    ) -> Any:
        self._needs_values = placeholders
        return self.finish(plan, *inputs)

    def compose(self, plan: Plan, compute: Callable[..., Any], **inputs: Any) -> Any:
        skips, arrays = self.arguments["skip_nan"], dict(inputs)
        for name, x in inputs.items():
            if isinstance(x, StandIn):
                arrays[name] = x.array
        for name, mask in ("data", "mask"), ("other", "other_mask"):
            if is_lazy(x := arrays[name]):
                cast = self.cast_to if name == "data" else chunk_dtype(x.dtype)
                meta = np.empty((0,) * x.ndim, cast or x.dtype)
                x = x.map_blocks(partial(read_values, self.op, name), cast, skips, meta=meta)
                arrays[name] = x.map_blocks(np.ma.getdata, meta=meta)
                hidden = x.map_blocks(np.ma.getmaskarray, meta=meta.astype(bool))
                arrays[mask] = hidden if skips else None
            elif isinstance(x, np.ma.MaskedArray):
                arrays[name], arrays[mask] = x.data, np.ma.getmaskarray(x)
        with self.backend.entered():
            return compute(self.backend.name, **arrays)

    def finish(self, plan: Plan, *inputs: Any) -> Any:
        if type(plan) is OneHotPlan:
            axis = self.arguments["axis"] % len(plan.shape)
            return encode(plan, self.indices.array, axis, self.arguments["mode"], self.backend)
        if type(plan) is GatherPlan:
            return gathered(plan, self.indices, self.values, self.cast_to, self.backend)
        if not (type(plan) is ScatterPlan or isinstance(plan, StatisticsPlan)):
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
        name, rules = self.values.name, rules_for(plan, of_ones=inputs[1] is ONE)
        for n, placeholder in enumerate(self._needs_values):
            rules = (
                *rules[:n],
                replace(rules[n], needs_values=placeholder is not None),
                *rules[n + 1 :],
            )
        job = Job(self.op, name, indexing, rules, self.cast_to, self.backend, *axes, by_row)
        job, weights = replace(job, skip_nan=self.arguments.get("skip_nan")), None
        if isinstance(plan, StatisticsPlan) and plan.weights:
            weights = inputs[2].array
            job = replace(job, weights=plan.weights, weight_dtype=chunk_dtype(weights.dtype))
        results = reduction(job, self.indices.array, self.values.array, weights, self.size)
        return results if isinstance(plan, StatisticsPlan) and plan.several else results[0]
