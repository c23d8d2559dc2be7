"""JAX arrays in and out. Concrete ones run on strew's kernels, and traced ones in `jax.lax`."""

from typing import Any

import jax
import numpy as np

from ..._declare import Arguments, Op
from ..._engine.tensor import Tensor
from . import combining, moving, pytrees, scan, sort  # noqa: F401 (It registers Segments.)
from .arrays import ARITHMETIC as ARITHMETIC
from .arrays import any_traced, arrays_in, to_host, to_jax
from .trace import Trace, needs_values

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


def shares_passes(given: Arguments) -> bool:
    """Whether a tuple of reductions can be one call, which it can outside a trace."""
    return not any(map(any_traced, given.values()))


def call(op: Op, given: Arguments) -> Any:
    title, out = op.title, given.get("out")
    if isinstance(out, jax.Array):
        raise TypeError(f"{title}: out is a JAX array, which cannot be changed. Use the result.")
    hosted = {name: to_host(x) for name, x in given.items()}
    if any(map(any_traced, given.values())):
        if op.traits.needs_values:
            raise needs_values(title)
        if out is not None:
            raise ValueError(f"{title}: a JAX trace cannot write to out. Use the result.")
        # A user's stricter settings are meant for the user's own arithmetic.
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            return to_jax(title, Trace(op, LOWERINGS).run(hosted))
    result = op.run(hosted)
    if out is not None or any(isinstance(x, Tensor) for x in given.values()):
        return result
    if op.kernel == "Reshape" and isinstance(result, np.ndarray):
        result = result.copy()  # JAX may adopt the memory, which is the input's.
    # As in JAX's own functions, the result follows an input that was placed on one device.
    placed = [x.devices() for value in given.values() for x in arrays_in(value) if x.committed]
    return to_jax(title, result, next((device for (device, *more) in placed if not more), None))
