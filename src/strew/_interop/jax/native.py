"""The runner that puts the cpu backend's kernels, and their checks, into a JAX program."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._backends import compiled
from ..._backends.compiled import abi, helpers
from ..._backends.reference.helpers import check_indices
from ..._base import dtypes
from ..._base.dtypes import DType
from ..._base.errors import Problem
from ..._base.indexing import Indexing
from ..._base.no_value import advice
from ..._base.plans import IndexedPlan, Plan, ScatterPlan
from . import ffi, messages
from .arrays import WIDEN, any_traced, at_most_32_bits, is_traced, require_concrete, require_numbers
from .indexing import refuse_repeats, require_places
from .trace import Trace

# The size of their results comes from the indices, so they are never given tracers.
_SIZED_BY_VALUES = ("SortIndices", "SparseCoalesce", "SparseFillEmptyRows")


class NativeTrace(Trace):
    def __init__(self, op: str, lowerings: dict[str, Any], is_narrow: bool) -> None:
        super().__init__(op, lowerings, is_narrow, is_checked=True)
        self._checks: list[Any] = []  # Shared with the ops within this one. The results await them.

    def close(self, arrays: list[Any], names: list[str]) -> list[Any]:
        arrays = [jnp.asarray(x) for x in arrays]
        for n, x in enumerate(arrays):
            if self.is_narrow and (dtype := at_most_32_bits(x.dtype)) != x.dtype:
                arrays[n] = self._convert(helpers.cast, x, names[n], dtype, f" {WIDEN}")
        return list(ffi.once_ready(arrays, self._checks)) if self._checks else arrays

    def _check(self, record: Callable[[Any], Any], words: str) -> None:
        self._checks.append(ffi.launch(record, words, self._checks[-1:]))

    def fused(self, plan: Plan, *inputs: Any) -> Any:
        kernel = compiled.KERNELS.get(plan.kernel)
        if kernel is None or plan.kernel in _SIZED_BY_VALUES or kernel.declines(plan):
            return ()
        for name, x in self._arguments.items():
            if isinstance(x, np.ndarray):
                require_numbers(self.op, name, x.dtype)
        if isinstance(plan, IndexedPlan):
            self._check_known_indices(plan, inputs)
        words = messages.of_plan(plan)
        return ffi.launch(
            lambda machine: kernel.function(inputs, machine, plan), words, self._checks[-1:]
        )

    def _check_known_indices(self, plan: IndexedPlan, inputs: tuple[Any, ...]) -> None:
        """Those raise now, and with the exceptions of any call."""
        for rule, n in (plan.get("source"), 2), (plan.indexing, 0), (plan.get("other"), 2):
            if isinstance(rule, Indexing) and is_traced(inputs[n]):
                require_places(self.op, rule)
            elif isinstance(rule, Indexing):
                check_indices(self.op, inputs[n], rule)
        if (
            isinstance(plan, ScatterPlan)
            and plan.reduction.name == "raise"
            and not is_traced(inputs[0])
        ):
            refuse_repeats(self.op, plan.indexing, inputs[0])

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        if not any_traced(inputs):
            return self.on_host(plan, *inputs)
        if type(result := self.fused(plan, *inputs)) is tuple and not result:
            if plan.kernel == "GatherDot":  # Of complex numbers, which `lax` multiplies.
                rules = {"indexing": plan["indexing"], "other": plan["other"]}
                for rule, indices in zip(rules.values(), inputs[::2], strict=True):
                    self.helper("CheckIndices", indices, indexing=rule)
                lenient = {
                    n: replace(x, mode="clip") for n, x in rules.items() if x.mode == "raise"
                }
                plan = replace(plan, **lenient)
            return super().kernel(plan, *inputs)
        if plan.get("goal") == "order" and plan["indexing"].mode == "drop":
            why = "where entries may be dropped, the result's size comes from the ids"
            way = 'Close over the ids, or pass an array of them with mode="clip".'
            require_concrete(self.op, "segment_ids", inputs[0], why, way)
            kept = int((check_indices(self.op, inputs[0], plan["indexing"]) >= 0).sum())
            return result[0][:kept], result[1]
        return result

    def finish_with_values(
        self, plan: Plan, inputs: tuple[Any, ...], placeholders: Any, count: Any
    ) -> Any:
        self.require_values(count(), 0, placeholders[0].dtype)
        return self.kernel(plan, *inputs)

    def require_values(self, marks: Any, blank: int, dtype: DType, name: str = "result") -> None:
        if not is_traced(marks):
            return super().require_values(marks, blank, dtype, name)
        self.refuse_any(marks == blank, name, f"has no value, and {advice(dtype)}")

    def refuse_any(self, marks: Any, name: str, fact: str) -> bool:
        words = messages.line(Problem.NO_VALUE, f"{self.op}: {name}{{index}} {fact}", marks.shape)
        self._check(lambda machine: helpers.contains(machine, marks, np.array(True), True), words)
        return True

    def cast(self, name: str, x: Any, dtype: DType) -> Any:
        if is_traced(x):
            return self._convert(helpers.cast, x, name, dtype)
        return super().cast(name, x, dtype)

    def _convert(self, helper: Any, x: Any, name: str, dtype: DType, more: str = "") -> Any:
        require_numbers(self.op, name, dtype)
        if x.dtype.kind == "c" != dtype.kind:
            self.refuse_any(
                x.imag != 0, name, f"is complex, which {dtypes.name(dtype)} cannot hold."
            )
            x = x.real
        if x.dtype == dtype:
            return x
        text = (
            f"{self.op}: {name}{{index}} is {{real}}, which {dtypes.name(dtype)} cannot hold.{more}"
        )
        words = messages.line(Problem.UNSURE, text, x.shape)
        return ffi.launch(lambda machine: helper(machine, x, name, dtype), words, self._checks[-1:])

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        x, rule = inputs[0], attrs.get("indexing")
        match kernel if is_traced(x) else None:
            case "CountWinners" | "SumMatches":
                return ffi.launch(
                    lambda machine: helpers.HELPERS[kernel](machine, *inputs, **attrs)
                )
            case "CheckCast":
                return self._checks.append(self._convert(helpers.check_cast, x, **attrs))
            case "CheckLabels" if rule:
                words = messages.bad_indices(self.op, rule)
                return self._check(lambda machine: helpers.check_labels(machine, x, rule), words)
            case "CheckIndices" if rule:
                # A gather of nothing from each cell only reads the indices.
                how = abi.pack_indexing(rule, x), 0, 1, (0, 0), x, 0, x, False
                words = messages.bad_indices(self.op, rule)
                return self._check(lambda machine: machine.call(abi.GATHER, how), words)
            case "CheckSplits" if self.op == "multi_hot":
                text = f"{self.op}: row_splits must ascend from 0 to {attrs['total']}."
                words = messages.line(Problem.UNSURE, text)
                return ffi.launch(
                    lambda machine: helpers.check_splits(machine, x, attrs["total"], True), words
                )
        return super().helper(kernel, *inputs, **attrs)
