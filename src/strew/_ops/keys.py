"""Numbering keys, in any of the forms that `_arguments/keys.py` reads. Ops are built on these."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .._arguments.keys import read_keys_and_nulls
from .._base import dtypes
from .._base.dtypes import Array
from .._base.encoded import Coded
from .._base.fancy_indexing import pick
from .._base.gathers import plan_take
from .._base.no_value import missing_value
from .._base.plans import UniquePlan
from .._base.shapes import check_flat
from .._declare import OPS
from .._engine.runner import Runner

_OR_NONE = {"mode": "drop", "default_value": -1}


def number_keys(call: Runner, x: Any, axis: int = 0, counted: bool = False) -> tuple[Any, Any, Any]:
    """What the kernel Unique gives: the inverse, the index, and the counts if `counted`."""
    if isinstance(x, Coded):
        return _number_categories(call, x, counted)
    shape = x.shape
    plan = UniquePlan(
        kernel="Unique",
        op=call.op,
        shape=(shape[axis],),
        dtype=dtypes.native(x.dtype),
        nbytes=16 * shape[axis],
        outer=prod(shape[:axis]),
        length=shape[axis],
        inner=prod(shape[axis + 1 :]),
        counts=counted,
    )
    inverse, index, counts = call.kernel(plan, x)
    return inverse, index, counts


def _number_categories(call: Runner, x: Coded, counted: bool) -> tuple[Any, Any, Any]:
    codes = x.codes
    if not x.are_distinct:
        if x.categories.shape[0] > x.shape[0]:
            return number_keys(call, decode(call, x), 0, counted)
        numbers, firsts, _ = number_keys(call, x.categories)
        if firsts.shape != numbers.shape:
            codes = take(call, numbers, codes)
    return number_keys(call, codes, 0, counted)


def take(call: Runner, x: Any, rows: Any, axis: int = 0) -> Any:
    return call.kernel(plan_take(call.op, x, rows, axis), rows, x)


def take_keys(call: Runner, x: Any, rows: Any, axis: int = 0) -> Any:
    """The keys at `rows`, which are in range, as a plain array."""
    if isinstance(x, Coded):
        x, rows = x.categories, take(call, x.codes, rows)
    if dtypes.is_string(x.dtype):
        return call.helper("TakeStrings", x, rows, axis=axis)
    return take(call, x, rows, axis)


def decode(call: Runner, x: Coded) -> Any:
    return take_keys(call, x.categories, x.codes)


class KeyCodes(NamedTuple):
    """One column of keys as dense codes. `values[codes]` is the column, where it is not missing."""

    codes: Array  # Integers, and -1 in a missing row. The caller may write to it.
    values: Array  # Each occurs, and none is missing.
    missing: Array | None  # Which rows are null, masked, NaN or NaT. None if there are none.
    rows: Array  # Where each value first appears.


def key_codes(
    call: Runner, name: str, column: Any, *, sort: bool, narrow: bool = False
) -> KeyCodes:
    """Number a 1-D array or column of any dtype. `call` must run on the host.

    With `sort` the values ascend: strings by code point, and a categorical in the order of its
    categories. Otherwise they come as they first appear. With `narrow` the codes are int32 if they
    fit.
    """
    return _number_column(call, name, *read_keys_and_nulls(call.op, name, column), sort, narrow)


def _number_column(
    call: Runner, name: str, keys: Any, nulls: Array | None, sort: bool, narrow: bool
) -> KeyCodes:
    check_flat(call.op, name, keys.shape)
    dtypes.value_dtype(call.op, name, keys.dtype)
    if narrow and nulls is None and (found := _by_first_rows(call, name, keys, sort)):
        return found
    codes, index, _ = number_keys(call, keys)
    if nulls is not None and nulls.any():
        # Whatever lies under a null must neither count as a value nor decide the order.
        codes[nulls] = -1
        codes, index, _ = number_keys(call, codes)
        kept = np.flatnonzero(~nulls[index])
    else:
        kept = np.arange(len(index))
    values = take_keys(call, keys, index[kept])
    if (absent := _missing(values)) is not None:
        kept, values = kept[~absent], pick(values, ~absent)
    if sort:
        by_category = isinstance(keys, Coded) and keys.are_ordered
        order = (
            _category_order(call, keys, index[kept]) if by_category else _order(call, name, values)
        )
        kept, values = kept[order], pick(values, order)
    if narrow or not np.array_equal(kept, np.arange(len(index))):
        renumbered = np.full(len(index), -1, np.int32 if len(index) < 2**31 else np.int64)
        renumbered[kept] = np.arange(len(kept))
        codes = take(call, renumbered, codes)
    return KeyCodes(codes, values, codes < 0 if len(kept) < len(index) else None, index[kept])


def _by_first_rows(call: Runner, name: str, keys: Any, sort: bool) -> KeyCodes | None:
    """Where a few small integers all show up early, one lookup in a table numbers the column."""
    early = keys.shape[0] // 32
    if type(keys) is not np.ndarray or keys.dtype.kind not in "iu" or early < 1024:
        return None
    _, values, _, rows = _number_column(call, name, keys[:early], None, sort, False)
    if len(values) > early // 16 or values.min() < 0 or values.max() > early:
        return None
    table = np.full(int(values.max()) + 1, -1, np.int32)
    table[values] = np.arange(len(values))
    codes = OPS["gather"].body(
        call, **OPS["gather"].read({"x": table, "indices": keys, **_OR_NONE})
    )
    is_short = call.helper("Contains", codes, value=np.array(-1, np.int32))
    return None if is_short else KeyCodes(codes, values, None, rows)


def number_combinations(
    call: Runner, keys: Sequence[Any], sort: bool, dropna: bool = True
) -> tuple[KeyCodes, tuple[Array, ...]]:
    """Number the rows of several key columns. Also gives each key's value for each number."""
    if len(keys) == 1:
        found = key_codes(call, "keys[0]", keys[0], sort=sort, narrow=True)
        if dropna or found.missing is None:
            return found, (found.values,)
    digits = [_as_digits(call, f"keys[{n}]", key, sort) for n, key in enumerate(keys)]
    digits = digits if dropna else list(map(_keeping_missing, digits))
    if len(lengths := sorted({len(d.digits) for d in digits})) > 1:
        raise ValueError(
            f"{call.op}: keys must be of one length, but have {lengths[0]} and {lengths[1]} rows."
        )
    # The digits are packed into one integer of the same order, which is renumbered when it is full.
    packed, bound = digits[0].digits, digits[0].bound
    for own in digits[1:]:
        if bound * own.span + own.bound >= 2**63:
            packed, bound = key_codes(call, "keys", packed, sort=sort).codes, len(packed)
        bound = bound * own.span + own.bound
        dtype = np.dtype(np.int32 if max(bound, own.span) < 2**31 else np.int64)
        is_ours = packed is not digits[0].digits and packed.dtype == dtype
        packed = np.multiply(packed, own.span, packed if is_ours else None, dtype=dtype)
        packed += own.digits
    if missing := [d.missing for d in digits if d.missing is not None]:
        packed = np.ma.array(packed, mask=np.logical_or.reduce(missing))
    found = key_codes(call, "keys", packed, sort=sort, narrow=True)
    chosen = [(d.values, take(call, d.digits, found.rows)) for d in digits]
    return found, tuple(
        own
        if values is None
        else values[own]
        if np.ma.isMA(values)
        else take_keys(call, values, own)
        for values, own in chosen
    )


class _Digits(NamedTuple):
    """A column of keys as integers in the same order."""

    digits: Array
    span: int  # They differ by less than this.
    bound: int  # None is further from 0 than this.
    values: Array | None  # The key that each digit stands for. None if it is the digit itself.
    missing: Array | None


def _as_digits(call: Runner, name: str, column: Any, sort: bool) -> _Digits:
    x, nulls = keys = read_keys_and_nulls(call.op, name, column)
    plain = isinstance(x, np.ndarray) and (nulls is None or not nulls.any())
    if plain and x.ndim == 1 and x.size and x.dtype.kind in "iu" and np.can_cast(x.dtype, np.int64):
        low, high = int(x.min()), int(x.max())
        if max(-low, high) < 2**28:
            return _Digits(x, high - low + 1, max(-low, high), None, None)
    codes, values, missing, _ = _number_column(call, name, *keys, sort, True)
    return _Digits(codes, len(values) + 1, len(values) + 1, values, missing)


def _keeping_missing(key: _Digits) -> _Digits:
    """With a last digit for the missing keys, whose value is NaN, NaT, None or masked."""
    if key.missing is None or key.values is None:
        return key
    values, count = key.values, len(key.values)
    if (blank := missing_value(values.dtype)) is not None:
        values = np.concatenate([values, dtypes.convert(blank.array, values.dtype)[None]])
    elif dtypes.is_string(values.dtype):
        values = np.array([*values.tolist(), None], object)
    else:
        values = np.ma.array(
            np.append(values, dtypes.zero(values.dtype)), mask=np.arange(count + 1) == count
        )
    return key._replace(
        digits=np.where(key.missing, count, key.digits), values=values, missing=None
    )


def _missing(values: Array) -> Array | None:
    if not dtypes.can_be_missing(values.dtype):
        return None
    if values.dtype.kind == "O" and set(map(type, values.tolist())) <= {str, bytes}:
        return None
    return dtypes.missing(_computable(values))


def _computable(values: Array) -> Array:
    return dtypes.convert(values, dtypes.FLOAT32) if dtypes.is_half(values.dtype) else values


def _category_order(call: Runner, keys: Coded, rows: Array) -> Array:
    """The order of these rows' categories. A category that is listed twice has its first place."""
    places = keys.codes[rows]
    if not keys.are_distinct:
        places = number_keys(call, keys.categories)[0][places]
    return np.argsort(places)


def _order(call: Runner, name: str, values: Array) -> Array:
    if dtypes.is_string(values.dtype):
        order: Array = call.helper("OrderStrings", values, name=name)
        return order
    return np.argsort(_computable(values))
