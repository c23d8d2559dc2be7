"""What each backend must run itself. The differential suite makes those calls in strict mode."""

import numpy as np


def must_run(backend, call):
    return backend != "webgl" or runs_as_shaders(call)


def runs_as_shaders(call):
    """All that docs/webgl.md lists, for the fixed-width dtypes that the suite draws."""
    if call.op in ("one_hot", "reshape"):
        return True
    if call.op not in ("scatter_nd", "sparse_to_dense"):
        return False
    values = call.arrays["updates" if call.op == "scatter_nd" else "values"]
    cast = call.options.get("dtype")
    return is_exact_in_gl(call.options["reduce"], values.dtype if cast is None else np.dtype(cast))


def is_exact_in_gl(reduce, dtype):
    if reduce == "prod":
        return dtype.kind == "b"
    if reduce == "mean" and dtype.kind in "iu":
        return dtype.itemsize <= 4
    return reduce not in ("sum", "mean") or dtype.name not in ("float64", "complex128")
