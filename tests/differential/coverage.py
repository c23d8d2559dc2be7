"""What each backend must run itself. The differential suite makes those calls in strict mode."""

import numpy as np

MOVERS = {
    *("one_hot", "multi_hot", "reshape"),
    *("gather", "gather_nd", "ragged_gather", "ragged_to_dense"),
}
# Each reducing op, and the argument whose dtype it reduces in.
REDUCERS = {
    "scatter_nd": "updates",
    "sparse_to_dense": "values",
    "scatter_update": "x",
    "scatter_along_axis": "x",
    "segment_reduce": "data",
    "sparse_segment_reduce": "data",
    "bincount": "weights",
}


def must_run(backend, call):
    return backend != "webgl" or runs_as_shaders(call)


def runs_as_shaders(call):
    """All that docs/webgl.md lists, for the fixed-width dtypes that the suite draws."""
    if call.op not in REDUCERS:
        return call.op in MOVERS
    reduce, cast = call.options.get("reduce", "sum"), call.options.get("dtype")
    values = call.arrays.get(REDUCERS[call.op], np.int64(1))
    dtype = values.dtype if cast is None else np.dtype(cast)
    if call.op == "segment_reduce" and (type(reduce) is tuple or "weights" in call.arrays):
        return False
    if dtype.kind in "mM" and reduce in ("sum", "min", "max"):
        return False
    if reduce in ("median", "quantile", "nunique", "most_frequent"):
        return False
    if call.op == "segment_reduce" and reduce == "mean" and dtype.kind not in "biu":
        return False
    if reduce in ("argmin", "argmax", "var", "std", "logsumexp"):
        return False
    if call.options.get("skip_nan") and dtype.kind not in "biu":
        return False
    if call.op == "sparse_segment_reduce" and "weights" in call.arrays:
        return can_weigh(reduce, dtype) and is_exact_in_gl(reduce, dtype)
    return is_exact_in_gl(reduce, dtype)


def is_exact_in_gl(reduce, dtype):
    if reduce == "prod":
        return False
    if reduce in ("mean", "sqrtn") and dtype.kind in "iu":
        return dtype.itemsize <= 4
    return reduce not in ("sum", "mean", "sqrtn") or dtype.name not in ("float64", "complex128")


def can_weigh(reduce, dtype):
    if reduce in ("mean", "sqrtn"):
        return dtype.kind not in "biu"
    return reduce not in ("first", "last") and dtype.kind != "c" and dtype.name != "float64"
