"""The `lax` form of each kernel, for derivatives, for export and for devices other than the CPU."""

from typing import Any

from . import combining, moving, scan, sort

# The kernels that can take tracers. Each is called as lowering(trace, plan, *inputs), and
# gives the elements of `plan.shape` in any shape, or else a tuple of finished arrays.
LOWERINGS: dict[str, Any] = {
    "Gather": moving.gather,
    "GatherDot": combining.gather_dot,
    "MultiHot": moving.multi_hot,
    "OneHot": moving.one_hot,
    "RaggedGather": moving.ragged_rows,
    "RaggedToDense": moving.ragged_rows,
    "Reshape": lambda trace, plan, x: x,
    "ScatterNd": combining.scatter,
    "ScatterUpdate": combining.scatter,
    "SegmentScan": scan.segment_scan,
    "SegmentSort": sort.segment_sort,
    "SegmentSoftmax": combining.segment_softmax,
    "SegmentStatistics": combining.statistics,
    "SortIndices": lambda trace, plan, indices: trace.require_known("indices", indices),
    "SparseFillEmptyRows": moving.fill_empty_rows,
    "SparseSegmentReduce": combining.embedding_bag,
    "SparseToDense": combining.scatter,
}
