"""The plans of the kernels that follow an order within segments.

Both see the data as [indexing.count, width], and treat each column on its own. Both take a mask of
the data's shape as an optional last input, and leave out the elements at which it is true.
"""

from __future__ import annotations

from dataclasses import dataclass

from .dtypes import Array, DType
from .plans import IndexedPlan

SCANS = ("sum", "prod", "min", "max", "count", "last", "mean")
ROLLINGS = ("sum", "mean", "min", "max", "count", "var", "std")
TIES = ("average", "min", "max", "first", "dense")  # In the order of csrc/kernels/windows.cpp.
# In the order of `Goal` in csrc/kernels/segment_sort.cpp.
SORT_GOALS = ("order", "top", "median", "quantile", "nunique", "most_frequent")


@dataclass(slots=True, eq=False, kw_only=True)
class ScanPlan(IndexedPlan):
    """SegmentScan: (ids, data[, mask]) -> each segment's running result, in the data's shape.

    A running float sum is the sum so far within the current run of `RUN_LENGTH` values, added to
    the running sum of the earlier runs' totals. 16-bit floats are combined in float32, and each
    result is rounded from that.

    `dtype` is `source`, but int64 for a count, and may be int64 or uint64 for a sum or a product
    of bools or integers. Any result whose true value does not fit is `Problem.OVERFLOW`.
    """

    width: int
    name: str  # One of SCANS, but for "mean".
    source: DType
    nothing: Array  # The result before a segment's first value.
    dropped: Array  # The result of a dropped row.
    exclusive: bool
    reverse: bool
    skip_nan: bool
    decay: float = 1.0  # A float64 sum so far is multiplied by this before each entry.


@dataclass(slots=True, eq=False, kw_only=True)
class ShiftPlan(ScanPlan):
    """SegmentShift, which is optional: (ids, data) -> an exclusive "last" from further back."""

    periods: int


@dataclass(slots=True, eq=False, kw_only=True)
class SegmentSortPlan(IndexedPlan):
    """SegmentSort: (ids[, data[, mask]]) -> what `goal` asks of each segment's sorted values.

    The sort is stable, and puts NaN, NaT and nulls last. Without data it only groups. A position
    counts the elements of the flattened data.

    - "order": (positions, row_splits). There are as many positions as entries that are kept.
    - "top": [indexing.cells, k], the first positions of each row of that, padded with -1.
    - "median", "quantile": [indexing.cells, width], interpolated in float64 and rounded once.
      For these two alone, -0.0 is below 0.0.
    - "nunique": [indexing.cells, width], the number of distinct values.
    - "most_frequent": [indexing.cells, width], the position of that value's first entry, or -1.
    """

    goal: str
    source: DType
    default: Array  # For an empty segment's median, quantile or nunique.
    width: int = 1
    descending: bool = False
    skip_nan: bool = False
    k: int = 0
    q: float = 0.5
    fractions: tuple[float, ...] = ()  # In place of `q`. The result has a first axis for them.


@dataclass(slots=True, eq=False, kw_only=True)
class RankPlan(IndexedPlan):
    """SegmentRank, which is optional: (ids, data) -> float64 ranks, or () to leave it."""

    source: DType
    ties: str
    descending: bool


@dataclass(slots=True, eq=False, kw_only=True)
class RollingPlan(IndexedPlan):
    """SegmentRolling, which is optional: (ids, data[, by]) -> the data's shape, or ().

    `by` is int64, times or float64, and `window` is a number of its units or else of entries.
    """

    width: int
    name: str  # One of ROLLINGS.
    source: DType
    window: float
    min_count: int
    skip_nan: bool
    ddof: float
    default: Array
    needs_values: bool
