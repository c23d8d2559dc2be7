"""Running a kernel by its name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._base import dtypes
from .._base.plans import CustomPlan
from .._engine.dispatch import Call
from .arrays import as_array
from .counts import multi_hot
from .factorize import lookup, unique
from .fill_empty_rows import sparse_fill_empty_rows
from .gather import gather
from .one_hot import one_hot
from .ragged import ragged_gather, ragged_to_dense
from .ragged_range import ragged_range
from .reshape import reshape
from .scatter import scatter_nd, sparse_to_dense
from .segment_reduce import segment_reduce
from .softmax import segment_softmax
from .sparse import dense_to_sparse, sparse_reshape
from .sparse_segment import sparse_segment_reduce
from .strings import string_ngrams, string_split, string_to_hash_bucket
from .update import scatter_update

# Built-in kernels trust their plans, so a call by name goes through the op that writes the plan.
_OPS: dict[str, Callable[..., Any]] = {
    "DenseToSparse": dense_to_sparse,
    "Gather": gather,
    "Lookup": lookup,
    "MultiHot": multi_hot,
    "OneHot": one_hot,
    "RaggedGather": ragged_gather,
    "RaggedRange": ragged_range,
    "RaggedToDense": ragged_to_dense,
    "Reshape": reshape,
    "ScatterNd": scatter_nd,
    "ScatterUpdate": scatter_update,
    "SegmentSoftmax": segment_softmax,
    "SegmentStatistic": segment_reduce,
    "SparseFillEmptyRows": sparse_fill_empty_rows,
    "SparseReshape": sparse_reshape,
    "SparseSegmentReduce": sparse_segment_reduce,
    "SparseToDense": sparse_to_dense,
    "StringNgrams": string_ngrams,
    "StringSplit": string_split,
    "StringToHashBucket": string_to_hash_bucket,
    "Unique": unique,
}
_INTERNAL = {"SortIndices"}


def run_kernel(
    kernel_name: str,
    inputs: Sequence[Any] | Mapping[str, Any],
    attrs: Mapping[str, Any],
    backend: str | None = None,
) -> Any:
    """Run a kernel, with the same choice of backend, fallback and profiling as an op.

    For a built-in kernel, `inputs` and `attrs` are the arrays and the other arguments of its op.
    Any other kernel gets its inputs as a tuple, in order, and `attrs` as it is.

    >>> strew.run_kernel("ScatterNd", [[1, 1], [2, 3]], {"shape": (2,)})
    array([0, 5])
    """
    if kernel_name in _INTERNAL:
        raise ValueError(
            f"run_kernel: {kernel_name} is a step of an op, and runs only as part of one."
        )
    if op := _OPS.get(kernel_name):
        if isinstance(inputs, Mapping):
            return op(**inputs, **attrs, backend=backend)
        return op(*inputs, **attrs, backend=backend)
    named = (
        inputs if isinstance(inputs, Mapping) else {f"inputs[{n}]": x for n, x in enumerate(inputs)}
    )
    arrays = [as_array(kernel_name, name, x) for name, x in named.items()]
    dtype = arrays[0].dtype if arrays else dtypes.FLOAT32
    with Call(kernel_name, backend, *arrays) as call:
        return call.finish(
            CustomPlan(kernel_name, kernel_name, (), dtype, 0, None, attrs), None, *arrays
        )
