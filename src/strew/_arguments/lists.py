"""Python lists and scalars as arrays, without the changes that NumPy would make in silence."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sized
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import numpy as np

from .._base.casting import cast_exactly, ends_in_nul
from .._base.dtypes import MAX_RANK, Array, DType
from .._base.errors import at_element
from .._base.limits import require_memory
from .._base.text_sizes import longest_text, pads_cheaply
from . import columns
from .objects import integers, is_integer
from .padding import unpadded

_NUMBERS = frozenset((int, float, bool))


def from_python(op: str, name: str, x: Any) -> Array:
    """`np.asarray`, except that whatever it would change is kept as objects or refused."""
    if isinstance(x, range):
        return _from_range(op, name, x)
    plain = not isinstance(x, list | tuple) or _holds_python_numbers(x)
    try:
        if "numpy.ma" in sys.modules and not plain:
            _refuse_masks(op, name, x, ())
    except RecursionError:
        check_depth(op, name, x)
        raise
    try:
        with sized(op, name):
            pads = plain or _may_pad(op, name, x)
            array = np.asarray(x, None if pads else object)
    except UnicodeError:
        return np.array(x, object)  # Strings mixed with bytes that are not ASCII.
    except ValueError as error:
        check_depth(op, name, x)
        raise ValueError(f"{op}: {name} is not rectangular: {error}") from None
    if array.dtype.kind in "US" or not pads:
        items = _as_objects(x if pads else array)
        for position, item in enumerate(items.flat):
            if not isinstance(item, str | bytes):
                if not pads and _stays_objects(op, name, items):
                    return items
                fact = f"is {item!r}, but other entries are strings."
                raise at_element(ValueError, op, name, array.shape, position, item, fact)
        if any(map(ends_in_nul, items.flat)):
            return items
        return array if pads else unpadded(op, name, items)
    if array.dtype.kind in "fc" and array.ndim and array.size:
        return _unrounded(op, name, x, array)
    if array.dtype.kind in "mM" and isinstance(x, list | tuple):
        _refuse_wrapped_times(op, name, x, array.dtype)
    return array


def _refuse_wrapped_times(op: str, name: str, items: Any, dtype: DType) -> None:
    """NumPy gives times the finest of their units, even those that it cannot hold."""
    for n, item in enumerate(items):
        if isinstance(item, list | tuple):
            _refuse_wrapped_times(op, f"{name}[{n}]", item, dtype)
        elif getattr(item, "dtype", dtype) != dtype:
            cast_exactly(op, f"{name}[{n}]", np.asarray(item), dtype)


def _depth(x: Any) -> int:
    """The axes of nested lists, going by the first of each. 0 if there are too many."""
    for depth in range(MAX_RANK + 1):
        if not isinstance(x, list | tuple):
            return depth + (x.ndim if isinstance(x, np.ndarray) else 0)
        x = x[0] if x else None
    return 0


def _holds_python_numbers(x: Any) -> bool:
    """Whether all items are plain numbers. Summing them is quicker than looking at each type."""
    if len(x) < 32 and _NUMBERS.issuperset(map(type, x)):
        return True
    first, items = x, iter([x])
    for _ in range(_depth(x)):
        if type(first) not in (list, tuple) or not first:
            break
        # This iterator refuses any other kind of row, such as a range that has no end in sight.
        first, items = first[0], chain.from_iterable(map(type(first).__iter__, items))
    if type(first) in _NUMBERS:
        with suppress(Exception), np.errstate(all="ignore"):
            return type(sum(items)) in (int, float)
    return False


def _may_pad(op: str, name: str, x: Any) -> bool:
    """Whether NumPy may pad any strings in these lists to the longest, at no great cost."""
    level, count, longest, total, wide = x, 0, 0, 0, False
    for _ in range(_depth(x)):
        kinds = set(map(type, level))
        if kinds and kinds <= {list, tuple}:
            if len(set(map(len, level))) == 1:
                level = list(chain.from_iterable(level))
                continue
            return True  # NumPy refuses it before it allocates anything.
        if not any(issubclass(kind, Sized) for kind in kinds):
            count += len(level)
            break
        if kinds == {np.ndarray} and not {row.dtype.kind for row in level} & set("US"):
            break
        if kinds <= {str, bytes}:
            sizes = list(map(len, level))
            count, longest, total = count + len(sizes), max(longest, *sizes), total + sum(sizes)
            wide = wide or str in kinds
            break
        nested: list[Any] = []
        for item in level:
            if isinstance(item, list | tuple):
                nested += item
                continue
            size, width = 1, len(item) if isinstance(item, str | bytes) else 0
            if isinstance(item, np.ndarray):
                size, width = item.size, longest_text(item) if item.dtype.kind in "US" else 0
            count, longest, total = count + size, max(longest, width), total + size * width
        level = nested
    if not pads_cheaply(count, longest, total):
        return False
    require_memory(op, count * longest * (4 if wide else 1), name)
    return True


def _stays_objects(op: str, name: str, items: Array) -> bool:
    """Whether NumPy leaves these items as objects, as it does with None among strings."""
    for item in items.flat:
        if isinstance(item, list | tuple | np.ndarray):
            raise ValueError(f"{op}: {name} is not rectangular: its rows differ in shape.")
    one_of_each = {type(item): item for item in items.flat}.values()
    return np.asarray(list(one_of_each)).dtype.kind == "O"


@contextmanager
def sized(op: str, name: str) -> Iterator[None]:
    """Name the argument when NumPy cannot expand it, as with a list that holds a huge range."""
    try:
        yield
    except (MemoryError, OverflowError) as error:
        if str(error).startswith(f"{op}: "):
            raise
        raise MemoryError(f"{op}: {name} is too large to hold as an array.") from None


def _from_range(op: str, name: str, x: range) -> Array:
    length = (x[-1] - x[0]) // x.step + 1 if x else 0  # `len` stops at 2^63.
    require_memory(op, 8 * length, name)
    if length and max(abs(x[0]), abs(x[-1]), abs(x.step)) < 2**62:
        return np.arange(length) * x.step + x[0]
    return from_python(op, name, list(x))


def check_depth(op: str, name: str, x: Any) -> None:
    """Raise if lists are nested deeper than an array has axes, as in a list that holds itself."""
    level = [x]
    for _ in range(MAX_RANK + 1):
        nested = {id(item): item for item in level if isinstance(item, list | tuple)}
        if not nested:
            return
        level = [item for items in nested.values() for item in items]
    raise ValueError(
        f"{op}: {name} has lists nested over {MAX_RANK} deep, which is more axes than an array has."
    ) from None


def _as_objects(x: Any) -> Array:
    items = np.array(x, object)
    if np.ndarray in set(map(type, items.flat)):  # NumPy leaves 0-d arrays whole.
        items.flat[:] = [item[()] if type(item) is np.ndarray else item for item in items.flat]
    return items


def _unrounded(op: str, name: str, x: Any, floats: Array) -> Array:
    """`floats`, unless NumPy made them from integers alone, or by rounding an integer."""
    first = x
    while isinstance(first, list | tuple | range) or (type(first) is np.ndarray and first.ndim):
        first = first[0]
    # No integer dtype is common to int64 and uint64.
    whole = is_integer(first) and floats.dtype.kind == "f" and (np.floor(floats) == floats).all()
    if whole and all(map(is_integer, (items := _as_objects(x)).flat)):
        return integers(items)
    sizes = abs(floats.real)
    if float(sizes.max()) < 2**53:  # Not so with a NaN.
        return floats
    _refuse_null_columns(op, name, x, floats.ndim)
    if not (large := np.isfinite(sizes) & (sizes >= np.float64(2**53))).any():
        return floats
    items = _as_objects(x)
    pairs = zip(items[large], floats.real[large].tolist(), strict=True)
    changed = any(is_integer(item) and int(item) != made for item, made in pairs)
    return items if changed else floats


def _refuse_null_columns(op: str, name: str, x: Any, rank: int) -> None:
    """Inside a list, NumPy turns a column's nulls into NaN."""
    if columns.is_column(x):
        columns.to_numpy(op, name, x)
    elif rank > 1 and isinstance(x, list | tuple):
        for n, item in enumerate(x):
            if rank > 2 or type(item) is not list:
                _refuse_null_columns(op, f"{name}[{n}]", item, rank - 1)


def _refuse_masks(op: str, name: str, items: Any, path: tuple[int, ...]) -> None:
    nested = list, tuple, np.ma.MaskedArray
    if not any(issubclass(kind, nested) for kind in set(map(type, items))):
        return
    for n, item in enumerate(items):
        if isinstance(item, list | tuple):
            _refuse_masks(op, name, item, (*path, n))
        elif isinstance(item, np.ma.MaskedArray) and np.ma.is_masked(item):
            where = ", ".join(map(str, (*path, n, *np.argwhere(item.mask)[0])))
            raise ValueError(
                f"{op}: {name}[{where}] is masked. Fill or remove masked entries first."
            )
