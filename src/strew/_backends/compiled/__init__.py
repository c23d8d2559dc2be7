"""The Python side of the C++ kernels: it sizes their outputs and writes their arguments.

The backends that run those kernels differ only in how they allocate and call.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ..._base import dtypes
from ..._base.errors import BackendError
from ..._base.order_plans import ScanPlan
from ..._base.plans import Plan, StatisticsPlan
from ..._base.statistics import Statistic
from ..._engine.backend import HELPER_PREFIX, Kernel
from . import factorize, gather, gradients, order, scatter, sparse, statistics, windows
from .helpers import HELPERS


def require_built(package_file: str, advice: str) -> None:
    """Raise if the build left a note in that package to say why it has no kernels."""
    note = os.path.join(os.path.dirname(package_file), "not_built.txt")
    if os.path.exists(note):
        with open(note) as file:
            raise BackendError(f"{file.read()} when strew was installed. {advice}") from None


def _declines(plan: Plan) -> str | None:
    first = plan.parts[0] if isinstance(plan, StatisticsPlan) else plan
    dtype = first.source if isinstance(first, Statistic | ScanPlan) else plan.dtype
    has_strings = dtypes.is_string(dtype) or dtypes.is_string(plan.dtype)
    return "strings are handled by NumPy" if has_strings else None


def kernel(
    function: Callable[..., Any], writes_out: bool = False, in_place: int | None = None
) -> Kernel:
    return Kernel(function, _declines, "all but strings", writes_out, in_place)


def _helper(function: Callable[..., Any]) -> Kernel:
    return kernel(lambda inputs, machine, plan: function(machine, *inputs, **plan.attrs))


KERNELS = {
    **{HELPER_PREFIX + name: _helper(function) for name, function in HELPERS.items()},
    "DenseToSparse": kernel(sparse.dense_to_sparse),
    "Gather": kernel(gather.gather, writes_out=True),
    "GatherDot": Kernel(gradients.gather_dot, gradients.declines_dots, "all but complex"),
    "Lookup": Kernel(factorize.lookup, reads_encoded=True),
    "MultiHot": kernel(gather.multi_hot),
    "OneHot": kernel(scatter.one_hot, writes_out=True),
    "RaggedGather": kernel(gather.ragged_gather),
    "RaggedRange": kernel(gather.ragged_range),
    "RaggedToDense": kernel(gather.ragged_to_dense),
    "ScatterNd": kernel(scatter.scatter, writes_out=True),
    "ScatterUpdate": kernel(scatter.scatter_update, writes_out=True, in_place=2),
    "SegmentCovariance": Kernel(
        statistics.segment_covariance, statistics.declines_covariance, "single real numbers"
    ),
    "SegmentRank": Kernel(windows.segment_rank, windows.declines_ranks, "all but strings"),
    "SegmentRolling": Kernel(windows.segment_rolling, windows.declines_rolling, "floats"),
    "SegmentScan": kernel(order.segment_scan),
    "SegmentShift": Kernel(windows.segment_shift, windows.declines_shifting, "all but strings"),
    "SegmentSort": Kernel(order.segment_sort, order.declines_sorting, "all but ordering strings"),
    "SegmentSoftmax": kernel(statistics.segment_softmax),
    "SegmentStatistics": kernel(statistics.segment_statistics, writes_out=True),
    "SortIndices": kernel(sparse.sort_indices),
    "SparseCoalesce": Kernel(sparse.coalesce, sparse.declines_coalescing, "sums of matrices"),
    "SparseFillEmptyRows": kernel(sparse.fill_empty_rows),
    "SparseReshape": kernel(sparse.sparse_reshape),
    "SparseSegmentReduce": kernel(scatter.sparse_segment_reduce, writes_out=True),
    "SparseToDense": kernel(scatter.scatter, writes_out=True),
    "Unique": Kernel(factorize.unique, reads_encoded=True),
}
