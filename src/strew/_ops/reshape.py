"""Changing an array's shape."""

from __future__ import annotations

from typing import Any

from .._arguments.roles import Dims, Values
from .._base import dtypes
from .._base.plans import Plan
from .._base.shapes import infer_shape, result_bytes
from .._declare import primitive
from .._engine.runner import Runner


@primitive("Reshape", moves=("x",))
def reshape(call: Runner, x: Values, shape: Dims) -> Any:
    """Give `x` a new shape with the same elements in row-major order.

    The result shares `x`'s storage wherever the layout allows, as with `np.reshape`. A read-only
    array is copied, because results are writable.

    Args:
        x: The array.
        shape: The new shape. One size may be -1, to be inferred, but not beside a 0.
        backend: The backend to run on.

    >>> strew.reshape([1, 2, 3, 4], (2, -1))
    array([[1, 2],
           [3, 4]])
    """
    op, dtype = call.op, dtypes.value_dtype(call.op, "x", x.dtype)
    result_bytes(op, shape := infer_shape(op, "shape", x.shape, shape), dtype)
    # Usually a view, which needs no memory, even of a mapped file that is larger than it.
    return call.finish(Plan(kernel="Reshape", op=op, shape=shape, dtype=dtype, nbytes=0), x)
