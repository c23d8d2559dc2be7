"""torch tensors on an NVIDIA GPU, and Triton kernels that give the bits of `reference`.

Importing torch takes seconds. So listing or starting this backend does not: the first array does.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._engine.backend import HELPER_PREFIX, Kernel
from . import coverage
from .backend import CudaBackend, module


def _kernel(path: str, declines: Callable[[Any], str | None], covers: str, **more: Any) -> Kernel:
    """The kernel that calls `path(plan, *inputs)`."""
    file, name = path.split(".")

    def run(inputs: tuple[Any, ...], backend: object, plan: Any, **out: Any) -> Any:
        with module("arrays").on_device_of(plan.op, *inputs, *out.values()):
            return getattr(module(file), name)(plan, *inputs, **out)

    return Kernel(run, declines, covers, **more)


def _moving(path: str) -> Kernel:
    return _kernel(path, coverage.of_move, "up to 8 bytes")


def _computing(path: str, **more: Any) -> Kernel:
    return _kernel(path, coverage.of_arithmetic, "real", **more)


def _helper(name: str) -> Kernel:
    return Kernel(lambda inputs, backend, plan: module("helpers").run(name, plan, inputs))


_HELPERS = """
    Cast CheckCast CheckIndices CheckLabels CheckSplits Comparable Contains Copy CountIds
    CountWinners FirstRepeat
    Flatten LastRowBounds LeftPaddedRuns OrderedSplits RaggedCoordinates RangeIds Rearrange
    RenumberIds Resize ResolveIds RowBounds RowIds SelectRows SortedSplits
    SumMatches TakeWinners
"""

KERNELS = {
    **{HELPER_PREFIX + name: _helper(name) for name in _HELPERS.split()},
    "DenseToSparse": _computing("factorize.dense_to_sparse"),
    "Gather": _moving("moves.gather"),
    "GatherDot": _computing("gradients.gather_dot"),
    "Lookup": _computing("factorize.lookup"),
    "MultiHot": _moving("moves.multi_hot"),
    "OneHot": _moving("moves.one_hot"),
    "RaggedGather": _moving("moves.ragged_gather"),
    "RaggedRange": _computing("moves.ragged_range"),
    "RaggedToDense": _moving("moves.ragged_to_dense"),
    "Reshape": _moving("moves.reshape"),
    "ScatterNd": _computing("scatter.scatter"),
    "ScatterUpdate": _computing("scatter.scatter_update", writes_out=True, in_place=2),
    "SegmentScan": _computing("scan.segment_scan"),
    "SegmentSoftmax": _computing("statistics.segment_softmax"),
    "SegmentSort": _computing("order.segment_sort"),
    "SegmentStatistics": _computing("statistics.segment_statistics"),
    "SortIndices": _moving("sparse.sort_indices"),
    "SparseFillEmptyRows": _moving("sparse.fill_empty_rows"),
    "SparseReshape": _moving("sparse.sparse_reshape"),
    "SparseSegmentReduce": _computing("scatter.sparse_segment_reduce"),
    "SparseToDense": _computing("scatter.scatter"),
    "Unique": _computing("factorize.unique"),
}


def start() -> CudaBackend:
    return CudaBackend()
