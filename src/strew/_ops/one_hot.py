"""One-hot encoding."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments import specs
from .._arguments.roles import Indices, Int, Mode, OptionalDType, Scalar, Size
from .._arguments.specs import Spec
from .._base import dtypes
from .._base.casting import representable
from .._base.dtypes import Array, DType
from .._base.indexing import Indexing
from .._base.plans import OneHotPlan
from .._base.scalars import Frozen, cached, scalar
from .._base.shapes import normal_axis
from .._declare import OPS, primitive
from .._engine.runner import Runner

_ADVICE = 'To give such indices a row that is all off, pass mode="drop".'


def _infer_one_hot(a: specs.Given) -> Any:
    axis, shape = a.axis % (a.indices.ndim + 1), a.indices.shape
    given = {"dtype": a.dtype}
    for name in "on_value", "off_value":  # Only their dtypes matter.
        x = getattr(a, name)
        given[name] = np.zeros((), x.dtype) if isinstance(x, Spec) else x
    read = OPS["one_hot"].read(given)
    on, _ = _on_and_off(read["on_value"], read["off_value"], read["dtype"])
    return Spec((*shape[:axis], specs.size_of(a.depth), *shape[axis:]), on.dtype)


@primitive("OneHot", out=True, any_chunks=True, infer=_infer_one_hot)
def one_hot(
    call: Runner,
    indices: Indices,
    depth: Size,
    on_value: Scalar = 1,
    off_value: Scalar = 0,
    *,
    axis: Int = -1,
    dtype: OptionalDType = None,
    mode: Mode = "raise",
) -> Any:
    """Add an axis of size `depth` that is `on_value` at each index and `off_value` elsewhere.

    An integer value that float32 would round is refused, unless `dtype` is given.

    Args:
        indices: Integers of any shape.
        depth: The size of the new axis.
        on_value: The value at each index.
        off_value: The value everywhere else.
        axis: Where the new axis goes in the result.
        dtype: The result's dtype. By default it is that of `on_value` and `off_value`, where
            Python numbers count as float32 (complex64 if complex) and two Python bools as bool.
        mode: What an index outside [0, depth) does: "raise", "drop", "wrap" or "clip". "drop"
            gives a row that is all off. So does "raise" for -1, which is `lookup`'s "no class".
        out: An array to overwrite with the result.
        backend: The backend to run on.

    >>> strew.one_hot([0, 2, -1], 3)
    array([[1., 0., 0.],
           [0., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    """
    axis = normal_axis(call.op, axis, len(indices.shape) + 1, "the result")
    before, after = indices.shape[:axis], indices.shape[axis:]
    on, off = _on_and_off(on_value, off_value, dtype)
    layout = {"dims": (depth,), "batches": prod(before), "group": 1, "lanes": prod(after)}
    # The kernel drops what is out of range, which after the check below can only be -1.
    lenient = "drop" if mode == "raise" else mode
    indexing = Indexing.of(indices, **layout, mode=lenient, bound="depth", advice=_ADVICE)
    shape = (*before, depth, *after)
    plan = OneHotPlan(
        kernel="OneHot", op=call.op, shape=shape, dtype=on.dtype, indexing=indexing, on=on, off=off
    )
    if mode == "raise":
        call.helper("CheckLabels", indices, indexing=indexing)
    return call.finish(plan, indices)


@cached
def _on_and_off(on: Frozen | None, off: Frozen | None, dtype: DType | None) -> tuple[Array, Array]:
    """The two values, in the dtype of the result."""
    op = "one_hot"
    given = {name: x for name, x in {"on_value": on, "off_value": off}.items() if x is not None}
    target = _default_dtype(given) if dtype is None else dtype
    if dtypes.is_string(target) and off and off.is_python and off.array.dtype.kind == "i":
        off = off if off.array else None  # The signature's 0 stands for the empty string.
    if dtype is None and dtypes.kind(target) in ("float", "complex"):
        # An integer is rounded only into a float dtype that the user has asked for.
        for name, (_, array, _) in given.items():
            if array.dtype.kind in "iu" and not representable(array.reshape(1), target).all():
                raise ValueError(
                    f"{op}: {name} is {array}, which {dtypes.name(target)} would round. "
                    "To keep it exact, pass an integer dtype."
                )
    # Either may widen a string dtype.
    on_array = scalar(op, "on_value", on, scalar(op, "off_value", off, target).dtype)
    return on_array, scalar(op, "off_value", off, on_array.dtype)


def _default_dtype(given: dict[str, Frozen]) -> DType:
    """Values with a dtype of their own decide; Python numbers follow them."""
    op = "one_hot"
    own = [
        dtypes.value_dtype(op, name, x.array.dtype) for name, x in given.items() if not x.is_python
    ]
    if own:
        try:
            return own[0] if own[0] == own[-1] else np.promote_types(*own)
        except TypeError:
            raise TypeError(
                f"{op}: on_value is {own[0]} and off_value is {own[1]}, which have no common dtype."
            ) from None
    kinds = {x.array.dtype.kind for x in given.values()}
    if kinds == {"b"}:
        return dtypes.BOOL
    return np.dtype(np.complex64) if "c" in kinds else dtypes.FLOAT32
