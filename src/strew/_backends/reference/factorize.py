"""Kernels that compare values: Unique, Lookup and DenseToSparse."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import Array
from ..._base.encoded import Kept, plain
from ..._base.fancy_indexing import pick
from ..._base.limits import require_memory
from ..._base.plans import DenseToSparsePlan, LookupPlan, UniquePlan
from ..._base.text_sizes import require_text


def _bits(x: Array) -> Array:
    """One opaque item for each number, alike exactly where the numbers count as one value."""
    x = np.array(x, dtypes.native(x.dtype), order="C", ndmin=1)
    if dtypes.kind(x.dtype) in ("float", "complex"):
        x = dtypes.convert(x, dtypes.FLOAT32) if dtypes.is_half(x.dtype) else x
        with np.errstate(invalid="ignore"):
            x = np.where(np.isnan(x), np.nan, x + 0)  # Adding zero turns -0.0 into 0.0.
    elif x.dtype.kind == "b":
        x = x.view(np.uint8) != 0
    return x.view(f"u{x.itemsize}" if x.itemsize <= 8 else "V16")


def _texts(x: Array) -> list[Any]:
    """Python objects, whose hashes are salted, with bytes decoded and NaN and NaT made one."""
    items: list[Any] = x.ravel().tolist()
    if x.dtype.kind == "U" or set(map(type, items)) <= {str}:
        return items
    return [_text(item) for item in items]


def _text(item: Any) -> Any:
    if isinstance(item, bytes):
        return item.decode(errors="surrogateescape")
    # Nulls such as NaN, NaT and pandas' NA do not equal themselves.
    same = item == item
    return item if same is True or same is np.True_ else np.nan


def _number_texts(keys: list[Any]) -> Array:
    numbers: dict[Any, int] = dict.fromkeys(keys, 0)
    numbers.update(zip(list(numbers), range(len(numbers)), strict=True))
    return np.fromiter(map(numbers.__getitem__, keys), np.int64, len(keys))


def _number_bits(keys: Array) -> Array:
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    numbers: Array = np.argsort(np.argsort(first))[inverse]
    return numbers


def unique(
    inputs: tuple[Array], backend: object, plan: UniquePlan
) -> tuple[Array, Array, Array | None]:
    x = inputs[0].reshape(plan.outer, plan.length, plan.inner).transpose(1, 0, 2)
    width = plan.outer * plan.inner
    if x.size == 0:
        inverse = np.zeros(plan.length, np.int64)
    elif dtypes.is_string(x.dtype):
        keys = _texts(x)
        if width > 1:
            keys = [tuple(keys[at : at + width]) for at in range(0, len(keys), width)]
        inverse = _number_texts(keys)
    else:
        bits = _bits(x).reshape(plan.length, width)
        inverse = _number_bits((bits if width == 1 else bits.view(f"V{bits[0].nbytes}"))[:, 0])
    # Numbered by first appearance, a value is new wherever the highest number so far rises.
    index = np.flatnonzero(np.diff(np.maximum.accumulate(inverse), prepend=-1))
    return inverse, index, np.bincount(inverse) if plan.counts else None


def _table(vocabulary: Array, positions: Array) -> Any:
    """A dict for strings. For numbers, the distinct ones in order, and their first positions."""
    if dtypes.is_string(vocabulary.dtype):
        # Backwards, so that the first of any repeats is the one that stays.
        return dict(zip(_texts(vocabulary)[::-1], positions[::-1].tolist(), strict=True))
    known, first = np.unique(_bits(vocabulary), return_index=True)
    return known, positions[first]


def lookup(inputs: tuple[Any, Any, Any], backend: object, plan: LookupPlan) -> Array:
    values, vocabulary, positions = map(plain, inputs)
    if isinstance(inputs[1], Kept):
        table = inputs[1].table(backend, _table, vocabulary, positions)
    else:
        table = _table(vocabulary, positions)
    if dtypes.is_string(plan.dtype):
        keys = _texts(values)
        found = map(table.get, keys, [int(plan.default)] * len(keys))
        return np.fromiter(found, np.int64, len(keys)).reshape(plan.shape)
    (known, firsts), wanted = table, _bits(values).ravel()
    result = np.full(len(wanted), plan.default)
    if len(known):
        places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        result = np.where(known[places] == wanted, firsts[places], result)
    return result.reshape(plan.shape)


def dense_to_sparse(
    inputs: tuple[Array], backend: object, plan: DenseToSparsePlan
) -> tuple[Array, Array]:
    (x,) = inputs
    if x.dtype.kind == "T" and 0 in x.strides:
        require_text(plan.op, x.nbytes, (x, 1), what="x")
    if dtypes.is_string(x.dtype):
        (default,) = _texts(plan.default)
        differs = np.array([item is not default and item != default for item in _texts(x)], bool)
    else:
        differs = _bits(x) != _bits(plan.default)
    differs = differs.reshape(x.shape)
    require_memory(plan.op, int(np.count_nonzero(differs)) * (8 * x.ndim + x.itemsize))
    values = pick(x, differs).astype(plan.dtype)
    return np.ascontiguousarray(np.argwhere(differs), np.int64), values
