"""Plans: all that a kernel is told apart from its inputs' values.

An op checks its arguments and writes a plan. Every backend's kernel of that name reads the plan
and trusts it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from .dtypes import INT64, Array, DType, Shape
from .errors import Fault, Problem, at_element, overflow
from .indexing import Indexing, check_integers
from .limits import format_bytes
from .reductions import Reduction
from .shapes import result_bytes
from .statistics import Statistic


@dataclass(slots=True, eq=False, kw_only=True)
class Plan(Mapping[str, Any]):
    """A kernel's attributes, readable as `plan.shape` or `plan["shape"]`.

    Two kernels need no more than these. Reshape: (x) -> output. RaggedRange: (starts, deltas,
    row_splits) -> `start + i * delta` for each row, computed in the inputs' int64 or float64.
    """

    kernel: str
    op: str  # The public function, for errors and profiles.
    shape: Shape  # Of the main output; its largest, where that depends on values.
    dtype: DType  # Of the main output.
    nbytes: int = -1  # Of all outputs together. If left out, it is that of the main output.

    def __post_init__(self) -> None:
        if self.nbytes == -1:
            self.nbytes = result_bytes(self.op, self.shape, self.dtype)

    def explain(self, fault: Fault) -> Exception:
        """The exception that the user sees for a kernel's fault."""
        if fault.problem is Problem.OVERFLOW:
            return overflow(self.op, self.shape, self.dtype, fault.position)
        if fault.problem is Problem.NO_MEMORY:
            return MemoryError(
                f"{self.op}: could not get {format_bytes(fault.value)} of working memory."
            )
        if fault.problem is Problem.UNKNOWN_REDUCTION:
            return NotImplementedError(f"{self.op}: the compiled kernels lack this reduction.")
        return ValueError(f"{self.op}: another thread changed an input during the call.")

    def __getitem__(self, key: str) -> Any:
        if key not in list(self):
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))


@dataclass(slots=True, eq=False, kw_only=True)
class IndexedPlan(Plan):
    """A plan whose first input is an index array.

    SortIndices needs no more: (indices) -> (distinct, order, ranks). Those are the distinct
    coordinates in row-major order, the stable permutation that sorts the entries, and for each
    sorted entry its place among the distinct ones.

    Nor does SparseCoalesce: (indices, values) -> (distinct, sums), with sums of `dtype`. It is
    optional, and may give () to leave any input to SortIndices and SparseSegmentReduce.
    """

    indexing: Indexing

    def __post_init__(self) -> None:
        check_integers(self.op, self.indexing.name, self.indexing.dtype)
        Plan.__post_init__(self)

    def bad_index(self, position: int, value: int) -> Exception:
        """The error for the index at this row-major position, which is out of range."""
        return self.indexing.out_of_range(self.op, Fault(Problem.BAD_INDEX, position, value))

    def repeated_index(self, position: int, earlier: int) -> Exception:
        """The error under reduce="raise" for an entry whose cell an earlier one has reached."""
        return self.indexing.repeated(self.op, Fault(Problem.REPEATED_INDEX, position, earlier))

    def explain(self, fault: Fault) -> Exception:
        if fault.problem is Problem.BAD_INDEX:
            return self.bad_index(fault.position, fault.value)
        if fault.problem is Problem.REPEATED_INDEX:
            return self.repeated_index(fault.position, fault.value)
        return Plan.explain(self, fault)


@dataclass(slots=True, eq=False, kw_only=True)
class ScatterPlan(IndexedPlan):
    """ScatterNd and SparseToDense: (indices, updates) -> output.

    The updates are [indexing.count, width], or one value if `scalar`. The output is
    [indexing.cells, width].
    """

    width: int
    scalar: bool = False
    counts: bool = False  # It is an int64 sum of the one value 1.
    reduction: Reduction


@dataclass(slots=True, eq=False, kw_only=True)
class OneHotPlan(IndexedPlan):
    """OneHot: (indices) -> output, which is `on` at each addressed cell and `off` elsewhere."""

    on: Array
    off: Array


@dataclass(slots=True, eq=False, kw_only=True)
class FillEmptyRowsPlan(Plan):
    """SparseFillEmptyRows: (indices, values) -> (indices, values, indicator, reverse map)."""

    entries: int
    rank: int
    dense_shape: Shape
    index_dtype: DType
    default: Array

    def bad_index(self, position: int, value: int) -> Exception:
        """The error for the entry at this position, whose row is out of range."""
        row, shape = value % 2**64 if self.index_dtype.kind == "u" else value, self.dense_shape
        cause = "a row may not be negative" if row < 0 else "that is past the last row"
        cause += f"; shape {shape} has {shape[0]} rows"
        cause = cause if shape[0] else f"shape {shape} has no rows to hold any entry"
        fact = f"is {row}, but {cause}."
        return at_element(IndexError, self.op, "indices", (self.entries, 1), position, row, fact)

    def explain(self, fault: Fault) -> Exception:
        if fault.problem is Problem.BAD_INDEX:
            return self.bad_index(fault.position, fault.value)
        return Plan.explain(self, fault)


@dataclass(slots=True, eq=False, kw_only=True)
class UpdatePlan(ScatterPlan):
    """ScatterUpdate: (indices, updates, x) -> x with the updates combined into it.

    `x` has the dtype `reduction.cast`, and takes the place of the default. With `include_self`
    it is also each cell's first operand, in place of `reduction.start`, and counts in a mean.
    """

    include_self: bool


@dataclass(slots=True, eq=False, kw_only=True)
class EmbeddingBagPlan(ScatterPlan):
    """SparseSegmentReduce: (segment ids, data, indices[, weights]) -> output.

    Update i is row `indices[i]` of data, [source.cells, width], and is skipped if either of its
    indices is dropped. A bad source index is reported before a bad segment id.

    Weights are [count, heads]. A row, as the accumulator's dtype and seen as [heads, -1], is
    multiplied by them. They have that dtype too, but its real counterpart for mean and sqrtn,
    which divide by the sum of w or the root of the sum of w * w, giving 0 where that is 0.
    Without weights, sqrtn divides by the root of the count.
    """

    source: Indexing
    heads: int = 0  # 0 without weights.

    def bad_source_index(self, position: int, value: int) -> Exception:
        return self.source.out_of_range(self.op, Fault(Problem.BAD_INDEX, position, value))

    def explain(self, fault: Fault) -> Exception:
        if fault.problem is Problem.BAD_SOURCE_INDEX:
            return self.bad_source_index(fault.position, fault.value)
        return IndexedPlan.explain(self, fault)


@dataclass(slots=True, eq=False, kw_only=True)
class StatisticsPlan(IndexedPlan):
    """SegmentStatistics: (ids, data[, weights][, mask]) -> one output for each of `parts`.

    The data is [indexing.count, width]. The parts share their passes over it. They may be extremes
    and sums of times, in which NaT acts as NaN.

    Weights are real, and have the shape of the ids ("entry") or of the data ("value"). A sum
    multiplies by them in `compute`, and a mean or a variance works in 64 bits. With `skip_nan`, a
    NaN weight skips its values. The mask is bools of the data's shape, true for what is skipped.
    """

    parts: tuple[Statistic, ...]
    width: int
    skip_nan: bool
    ddof: float
    weights: str | None
    masked: bool
    several: bool  # The result is a tuple. Otherwise it is the only part's array.

    def optional(self, inputs: tuple[Any, ...]) -> tuple[Any, Any]:
        """The weights and the mask among the kernel's inputs, each None if there is none."""
        return inputs[2] if self.weights else None, inputs[-1] if self.masked else None

    def explain(self, fault: Fault) -> Exception:
        if fault.problem is Problem.OVERFLOW:  # Its value is the number of the part.
            return overflow(self.op, self.shape, self.parts[fault.value].dtype, fault.position)
        return IndexedPlan.explain(self, fault)


@dataclass(slots=True, eq=False, kw_only=True)
class SoftmaxPlan(IndexedPlan):
    """SegmentSoftmax: (ids, data) -> output of the data's shape, [indexing.count, width].

    A row whose id is dropped gives 0, or -inf with `log`.
    """

    width: int
    compute: DType
    log: bool


@dataclass(slots=True, eq=False, kw_only=True)
class GatherPlan(IndexedPlan):
    """Gather: (indices, x) -> [indexing.count, width], from x as [indexing.cells, width]."""

    width: int
    default: Array  # For dropped indices.


@dataclass(slots=True, eq=False, kw_only=True)
class GatherDotPlan(IndexedPlan):
    """GatherDot: (a's indices, a, b's indices, b) -> [indexing.count, heads].

    The tables are [cells, heads, width], and are cast to `compute`. A dropped pair gives 0. A bad
    index of `a` is reported before one of `b`.
    """

    other: Indexing  # Of `b`.
    heads: int
    width: int
    compute: DType

    def explain(self, fault: Fault) -> Exception:
        if fault.problem is Problem.BAD_SOURCE_INDEX:
            return self.other.out_of_range(
                self.op, Fault(Problem.BAD_INDEX, fault.position, fault.value)
            )
        return IndexedPlan.explain(self, fault)


@dataclass(slots=True, eq=False, kw_only=True)
class MultiHotPlan(IndexedPlan):
    """MultiHot: (values, row_splits) -> [rows, depth], `on` at each row's values and else zero.

    The splits are int64, and the op has checked them.
    """

    on: Array


@dataclass(slots=True, eq=False, kw_only=True)
class RaggedRowsPlan(Plan):
    """Kernels that copy runs of rows out of values, [N, width]. The op has checked the runs.

    RaggedToDense: (values, starts, ends) -> [len(starts), length, width]. Each run is cut to
    `length` or padded with `default`.

    RaggedGather: (values, starts, row_splits) -> the runs one after another, where the splits
    are those of the output.
    """

    width: int
    length: int
    default: Array


@dataclass(slots=True, eq=False, kw_only=True)
class DenseToSparsePlan(Plan):
    """DenseToSparse: (x) -> (indices, values) of the elements that differ from the default.

    `shape` is x's. The size of the result is known only to the kernel, which checks it.
    """

    default: Array


@dataclass(slots=True, eq=False, kw_only=True)
class LookupPlan(Plan):
    """Lookup: (values, vocabulary, positions) -> `positions` at each value's first match.

    `dtype` is that of the values and the vocabulary, since it decides which backends can run this.
    """

    default: Array  # For a value with no match.


@dataclass(slots=True, eq=False, kw_only=True)
class UniquePlan(Plan):
    """Unique: (x) -> (inverse, index, counts) of the slices of x, [outer, length, inner].

    `dtype` is x's. The counts are None unless asked for.
    """

    outer: int
    length: int
    inner: int
    counts: bool


@dataclass(slots=True, eq=False, kw_only=True)
class SparseReshapePlan(IndexedPlan):
    """SparseReshape: (indices) -> their coordinates in `new_shape`."""

    new_shape: Shape


@dataclass(slots=True, eq=False, kw_only=True)
class CustomPlan(Plan):
    """A helper kernel, or one from outside the package. Its attributes are a plain mapping."""

    attrs: Mapping[str, Any]


def plan_sort(op: str, indices: Any, shape: Shape) -> IndexedPlan:
    """The plan that sorts the entries of a sparse array."""
    indexing = Indexing.of_entries(op, indices, shape)
    size, nbytes = (indexing.count, len(shape)), 8 * indexing.count * (len(shape) + 2)
    return IndexedPlan(
        kernel="SortIndices", op=op, shape=size, dtype=INT64, nbytes=nbytes, indexing=indexing
    )
