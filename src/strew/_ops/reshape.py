"""Changing an array's shape."""

from __future__ import annotations

from math import prod
from typing import Any

from .._base import dtypes
from .._base.dtypes import DType, Shape
from .._base.plans import Plan
from .._engine.dispatch import run
from .arrays import as_array
from .entry import public
from .options import as_shape, cached, result_bytes


@public
def reshape(x: Any, shape: Any, *, backend: str | None = None) -> Any:
    """Give `x` a new shape with the same elements in row-major order.

    One size may be -1, to be inferred, but not beside a 0. The result shares `x`'s storage
    wherever the layout allows, as with `np.reshape`. A read-only array is copied, because
    results are writable.

    >>> strew.reshape([1, 2, 3, 4], (2, -1))
    array([[1, 2],
           [3, 4]])
    """
    x = as_array("reshape", "x", x)
    return run(_plan(x.shape, x.dtype, as_shape("reshape", shape)), backend, None, x)


@cached
def _plan(old: Shape, dtype: DType, shape: Shape) -> Plan:
    op = "reshape"
    dtype = dtypes.value_dtype(op, "x", dtype)
    shape = infer_shape(op, "shape", old, shape)
    result_bytes(op, shape, dtype)
    # Usually a view, which needs no memory, even of a mapped file that is larger than it.
    return Plan("Reshape", op, shape, dtype, 0, None)


def infer_shape(op: str, name: str, old: Shape, new: Shape) -> Shape:
    """`new` with its -1 worked out, checked to have as many elements as `old`."""
    if any(size < -1 for size in new) or new.count(-1) > 1:
        raise ValueError(f"{op}: {name} is {new}, but its only negative size may be one -1.")
    count, known = prod(old), abs(prod(new))
    if -1 in new and known == 0:
        raise ValueError(f"{op}: {name} is {new}, but -1 beside a 0 could be any size.")
    inferred = tuple(count // known if size == -1 else size for size in new)
    if prod(inferred) != count:
        raise ValueError(f"{op}: {name} {new} cannot hold the {count} elements of shape {old}.")
    return inferred
