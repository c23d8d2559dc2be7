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

# A float32 total drifts as it grows. So in a mean, a sqrtn, a softmax or a logsumexp, a segment
# with more values than this is totalled in float64 and rounded once.
LONG_SEGMENT = 4096


@dataclass(slots=True, eq=False)
class Plan(Mapping[str, Any]):
    """A kernel's attributes, readable as `plan.shape` or `plan["shape"]`.

    Two kernels need no more than these. Reshape: (x) -> output. RaggedRange: (starts, deltas,
    row_splits) -> `start + i * delta` for each row, computed in the inputs' int64 or float64.
    """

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
    """A plan whose first input is an index array.

    SortIndices needs no more: (indices) -> (distinct, order, ranks). Those are the distinct
    coordinates in row-major order, the stable permutation that sorts the entries, and for each
    sorted entry its place among the distinct ones.
    """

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
    order, beginning with `start`. The total is rounded once, to `result`. In a mean or a sqrtn,
    a cell with over `LONG_SEGMENT` values is weighted, totalled and divided in float64 instead.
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
class UpdatePlan(ScatterPlan):
    """ScatterUpdate: (indices, updates, x) -> x with the updates combined into it.

    `x` has the dtype `reduction.cast`, and takes the place of the default. With `include_self`
    it is also each cell's first operand, in place of `reduction.start`, and counts in a mean.
    """

    include_self: bool


@dataclass(slots=True, eq=False)
class ListedPlan(ScatterPlan):
    """SparseSegmentReduce: (segment ids, data, indices[, weights]) -> output.

    Update i is row `indices[i]` of data, [source.cells, width], and is skipped if either of its
    indices is dropped. A bad source index is reported before a bad segment id.

    Weights are [count, heads]. A row, as the accumulator's dtype and seen as [heads, -1], is
    multiplied by them. They have that dtype too, but its real counterpart for mean and sqrtn,
    which divide by the sum of w or the root of the sum of w * w, giving 0 where that is 0.
    Without weights, sqrtn divides by the root of the count.
    """

    source: Indexing
    heads: int  # 0 without weights.

    def explain(self, fault: Fault) -> Exception:
        if fault.problem is Problem.BAD_SOURCE_INDEX:
            return self.source.out_of_range(self.op, fault)
        return IndexedPlan.explain(self, fault)


@dataclass(slots=True, eq=False)
class StatisticPlan(IndexedPlan):
    """SegmentStatistic: (ids, data) -> output, for reductions that a scatter cannot do.

    Those are argmin, argmax, var, std and logsumexp, and any reduction that skips missing values.
    The data is [indexing.count, width], and goes from `source` to `cast` to `compute`.
    """

    width: int
    name: str
    source: DType
    cast: DType
    compute: DType
    default: Array
    skip_nan: bool
    ddof: float


@dataclass(slots=True, eq=False)
class SoftmaxPlan(IndexedPlan):
    """SegmentSoftmax: (ids, data) -> output of the data's shape, [indexing.count, width].

    A row whose id is dropped gives 0, or -inf with `log`.
    """

    width: int
    compute: DType
    log: bool


@dataclass(slots=True, eq=False)
class GatherPlan(IndexedPlan):
    """Gather: (indices, x) -> [indexing.count, width], from x as [indexing.cells, width]."""

    width: int
    default: Array  # For dropped indices.


@dataclass(slots=True, eq=False)
class MultiHotPlan(IndexedPlan):
    """MultiHot: (values, row_splits) -> [rows, depth], `on` at each row's values and else zero.

    The splits are int64, and the op has checked them.
    """

    on: Array


@dataclass(slots=True, eq=False)
class RunsPlan(Plan):
    """Kernels that copy runs of rows out of values, [N, width]. The op has checked the runs.

    RaggedToDense: (values, starts, ends) -> [len(starts), length, width]. Each run is cut to
    `length` or padded with `default`.

    RaggedGather: (values, starts, row_splits) -> the runs one after another, where the splits
    are those of the output.
    """

    width: int
    length: int
    default: Array


@dataclass(slots=True, eq=False)
class DefaultPlan(Plan):
    """Kernels that need only a default.

    DenseToSparse: (x) -> (indices, values) of the elements that differ from it. `shape` is x's.

    Lookup: (values, vocabulary, positions) -> for each value, `positions` at its first place in
    the vocabulary, which has the same dtype, or else the default.
    """

    default: Array


@dataclass(slots=True, eq=False)
class UniquePlan(Plan):
    """Unique: (x) -> (inverse, index, counts) of the slices of x, [outer, length, inner].

    `dtype` is x's. The counts are None unless asked for.
    """

    outer: int
    length: int
    inner: int
    counts: bool


@dataclass(slots=True, eq=False)
class ReindexPlan(IndexedPlan):
    """SparseReshape: (indices) -> their coordinates in `new_shape`."""

    new_shape: Shape


@dataclass(slots=True, eq=False)
class CustomPlan(Plan):
    """A kernel from outside the package, whose attributes mean nothing to strew."""

    attrs: Mapping[str, Any]
