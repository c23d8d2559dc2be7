"""Plain NumPy for every dtype, written to be read. It is the oracle and the last fallback."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._engine.backend import HELPER_PREFIX, Backend, Kernel
from . import factorize, gather, gather_dot, scatter, softmax, sparse, statistics, strings
from .helpers import HELPERS
from .reshape import reshape
from .segment_scan import segment_scan
from .segment_sort import segment_sort


def _helper(function: Callable[..., Any]) -> Kernel:
    return Kernel(lambda inputs, backend, plan: function(plan.op, *inputs, **plan.attrs))


KERNELS = {
    **{HELPER_PREFIX + name: _helper(function) for name, function in HELPERS.items()},
    "DenseToSparse": Kernel(factorize.dense_to_sparse),
    "Gather": Kernel(gather.gather),
    "GatherDot": Kernel(gather_dot.gather_dot),
    "Lookup": Kernel(factorize.lookup, reads_encoded=True),
    "MultiHot": Kernel(scatter.multi_hot),
    "OneHot": Kernel(scatter.one_hot),
    "RaggedGather": Kernel(gather.ragged_gather),
    "RaggedRange": Kernel(gather.ragged_range),
    "RaggedToDense": Kernel(gather.ragged_to_dense),
    "Reshape": Kernel(reshape),
    "ScatterNd": Kernel(scatter.scatter),
    "ScatterUpdate": Kernel(scatter.scatter_update, writes_out=True, in_place=2),
    "SegmentScan": Kernel(segment_scan),
    "SegmentSort": Kernel(segment_sort),
    "SegmentSoftmax": Kernel(softmax.segment_softmax),
    "SegmentStatistics": Kernel(statistics.segment_statistics),
    "SortIndices": Kernel(sparse.sort_indices),
    "SparseFillEmptyRows": Kernel(sparse.fill_empty_rows),
    "SparseReshape": Kernel(sparse.sparse_reshape),
    "SparseSegmentReduce": Kernel(scatter.sparse_segment_reduce),
    "SparseToDense": Kernel(scatter.scatter),
    "StringNgrams": Kernel(strings.ngrams),
    "StringSplit": Kernel(strings.split),
    "StringToHashBucket": Kernel(strings.to_hash_bucket),
    "Unique": Kernel(factorize.unique),
}


def start() -> Backend:
    return Backend()
