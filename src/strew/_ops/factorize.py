"""Ops that turn values into ids: `unique` and `lookup`."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._arguments import specs
from .._arguments.arrays import Masked
from .._arguments.roles import Flag, Keys, LookedUp, OptionalInt, Scalar
from .._arguments.specs import Spec, Unknown
from .._base import dtypes
from .._base.dtypes import INT64, DType
from .._base.encoded import Coded, Encoded
from .._base.gathers import plan_take
from .._base.plans import LookupPlan, Plan
from .._base.scalars import freeze, scalar
from .._base.shapes import check_flat, normal_axis
from .._declare import primitive
from .._engine.runner import Runner
from .keys import decode, number_keys, take, take_keys
from .vocabulary import Vocabulary, VocabularyLike, comparable


def _infer_unique(a: specs.Given) -> Any:
    axis, count, shape = (a.axis or 0) % a.x.ndim, Unknown(), a.x.shape
    extras = (Spec((count,)) for wanted in (a.return_index, a.return_counts) if wanted)
    return a.x.reshaped(*shape[:axis], count, *shape[axis + 1 :]), Spec((shape[axis],)), *extras


@primitive("Unique", needs_values=True, infer=_infer_unique)
def unique(
    call: Runner,
    x: Keys,
    *,
    axis: OptionalInt = None,
    return_index: Flag = False,
    return_counts: Flag = False,
) -> tuple[Any, ...]:
    """The distinct values of 1-D `x`, or its distinct slices along `axis`, as they first appear.

    Returns `(values, inverse)`, then the indices and the counts if asked for. `values[inverse]` is
    `x`. All NaNs are one value, and so are 0 and -0.0. Strings are compared by their UTF-8.

    Args:
        x: Values of any dtype, or a column.
        axis: Compare whole slices along this axis.
        return_index: Also give the position at which each value first appears.
        return_counts: Also give how often each occurs.
        backend: The backend to run on.

    >>> strew.unique([7, 3, 7], return_counts=True)
    (array([7, 3]), array([0, 1, 0]), array([2, 1]))
    """
    op, shape = call.op, x.shape
    dtypes.value_dtype(op, "x", x.dtype)
    if axis is None and len(shape) != 1:
        raise ValueError(f"{op}: x has shape {shape}, but must be 1-D unless an axis is given.")
    axis = 0 if axis is None else normal_axis(op, axis, len(shape), "x")
    x = x if isinstance(x, Encoded) else call.resident(x)
    inverse, index, counts = number_keys(call, x, axis, return_counts)
    values = take_keys(call, x, index, axis)
    return values, inverse, *[index] * return_index, *[counts] * return_counts


@primitive("Lookup", differentiable=False, needs_values=True, infer=lambda a: Spec(a.values.shape))
def lookup(
    call: Runner, values: LookedUp, vocabulary: VocabularyLike, *, default_value: Scalar = -1
) -> Any:
    """Each value's position in a 1-D `vocabulary`, or `default_value` if it is not there.

    Numbers of different dtypes match when they are exactly equal. NaN matches NaN, and 0 matches
    -0.0. Bytes match the string that they encode in UTF-8.

    Args:
        values: What to look up, in any shape.
        vocabulary: The entries. A repeated one gives its first position. A table of them is built
            in every call, unless this is a `Vocabulary`.
        default_value: The result for a value that is not there, or is null.
        backend: The backend to run on.

    >>> strew.lookup(["b", "z", "a"], ["a", "b"])
    array([ 1, -1,  0])
    """
    values, nulls = values if isinstance(values, Masked) else (values, None)
    op, dtype = call.op, dtypes.value_dtype(call.op, "values", values.dtype)
    entries = vocabulary._values if isinstance(vocabulary, Vocabulary) else vocabulary
    check_flat(op, "vocabulary", entries.shape)
    default = scalar(op, "default_value", -1 if default_value is None else default_value, INT64)
    if not prod(values.shape) or not entries.shape[0] or (nulls is not None and nulls.all()):
        known = np.empty(0, dtype), np.empty(0, INT64)
    else:
        if entries.dtype is not dtype:
            _check_comparable(op, dtype, dtypes.value_dtype(op, "vocabulary", entries.dtype))
        known = comparable(call, vocabulary, dtype)

    # A categorical's categories are looked up in its place, unless they outnumber its rows.
    keys, codes = values, None
    if isinstance(values, Coded):
        few = values.categories.shape[0] <= values.shape[0]
        keys, codes = (values.categories, values.codes) if few else (decode(call, values), None)
    shape = keys.shape
    plan = LookupPlan(
        kernel="Lookup", op=op, shape=shape, dtype=dtype, nbytes=8 * prod(shape), default=default
    )
    found = call.kernel(plan, keys, *known)
    found = found if codes is None else take(call, found, codes)
    if nulls is None:
        return found
    flat = call.kernel(Plan(kernel="Reshape", op=op, shape=(nulls.size,), dtype=INT64), found)
    places = np.where(nulls, -1, np.arange(nulls.size).reshape(nulls.shape))
    return call.kernel(
        plan_take(op, flat, places, default=freeze(default), mode="drop"), places, flat
    )


def _check_comparable(op: str, values: DType, vocabulary: DType) -> None:
    def family(dtype: DType) -> str:
        return (
            "string" if dtypes.is_string(dtype) else dtype.kind if dtype.kind in "mM" else "number"
        )

    if family(values) != family(vocabulary):
        raise TypeError(
            f"{op}: values of dtype {dtypes.name(values)} can never equal "
            f"a vocabulary of dtype {dtypes.name(vocabulary)}."
        )
