"""Plans: all that a kernel is told apart from its inputs' values.

An op checks its arguments and writes a plan. Every backend's kernel of that name reads the plan
and trusts it. Plans are cached and shared, so kernels must not change them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from .dtypes import Array, DType, Shape
from .errors import Fault, Problem
from .indexing import Indexing
from .limits import format_bytes


@dataclass(slots=True, eq=False)
class Plan(Mapping[str, Any]):
    """A kernel's attributes, readable as `plan.shape` or `plan["shape"]`."""

    kernel: str
    op: str  # The public function, for errors and profiles.
    shape: Shape  # Of the main output; its largest, where that depends on values.
    dtype: DType  # Of the main output.
    nbytes: int  # Of all outputs together.
    memo: Any  # Starts as None. The compiled backends keep their packed arguments here.

    def explain(self, fault: Fault) -> Exception:
        """The exception that the user sees for a kernel's fault."""
        if fault.problem is Problem.NO_MEMORY:
            return MemoryError(
                f"{self.op}: could not get {format_bytes(fault.value)} of working memory."
            )
        return ValueError(f"{self.op}: another thread changed an input during the call.")

    def __getitem__(self, key: str) -> Any:
        if key not in list(self):
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self) if field.name != "memo")

    def __len__(self) -> int:
        return len(fields(self)) - 1


@dataclass(slots=True, eq=False)
class IndexedPlan(Plan):
    """A plan whose first input is an index array."""

    indexing: Indexing

    def explain(self, fault: Fault) -> Exception:
        if fault.problem is Problem.BAD_INDEX:
            return self.indexing.out_of_range(self.op, fault)
        if fault.problem is Problem.REPEATED_INDEX:
            return self.indexing.repeated(self.op, fault)
        return Plan.explain(self, fault)


@dataclass(slots=True, eq=False)
class Reduction:
    """How the updates to one cell become its value.

    Each update goes from `source` to `cast` to `accumulator`, and is combined there in input
    order, beginning with `start`. The total is rounded once, to `result`.
    """

    name: str  # sum, mean, prod, min, max, first, last, or raise (last, with no index twice).
    source: DType
    cast: DType
    accumulator: DType
    result: DType
    start: Array  # 0-d, of the accumulator's dtype.
    default: Array  # 0-d, of the result's dtype: the value of a cell that no update reaches.
    checks_cast: bool  # Some values of `source` do not fit `cast`, so the op looks at them first.
    memo: Any = None


@dataclass(slots=True, eq=False)
class ScatterPlan(IndexedPlan):
    """ScatterNd and SparseToDense: (indices, updates) -> output.

    The updates are [indexing.count, width], or one value if `scalar`. The output is
    [indexing.cells, width].
    """

    width: int
    scalar: bool
    reduction: Reduction


@dataclass(slots=True, eq=False)
class OneHotPlan(IndexedPlan):
    """OneHot: (indices) -> output, which is `on` at each addressed cell and `off` elsewhere."""

    on: Array
    off: Array


@dataclass(slots=True, eq=False)
class FillEmptyRowsPlan(Plan):
    """SparseFillEmptyRows: (indices, values) -> (indices, values, indicator, reverse map)."""

    entries: int
    rank: int
    dense_shape: Shape
    index_dtype: DType
    default: Array

    def explain(self, fault: Fault) -> Exception:
        value = fault.value % 2**64 if self.index_dtype.kind == "u" else fault.value
        found = f"{self.op}: indices[{fault.position}, 0] is {value}, but"
        rows = f"shape {self.dense_shape} has {self.dense_shape[0]} rows"
        if fault.problem is Problem.NO_ROWS:
            return IndexError(f"{found} shape {self.dense_shape} has no rows to hold any entry.")
        if fault.problem is Problem.NEGATIVE_ROW:
            return IndexError(f"{found} a row may not be negative; {rows}.")
        if fault.problem is Problem.ROW_PAST_END:
            return IndexError(f"{found} that is past the last row; {rows}.")
        return Plan.explain(self, fault)


@dataclass(slots=True, eq=False)
class CustomPlan(Plan):
    """A kernel from outside the package, whose attributes mean nothing to strew."""

    attrs: Mapping[str, Any]
