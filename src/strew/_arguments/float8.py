"""The float8 dtypes of `ml_dtypes` and torch, which ops can move but cannot compute with.

An op that only moves them runs on their bits, as uint8. Any other op refuses the dtype.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .._base.casting import cast_exactly
from .._base.dtypes import FLOAT32, FLOAT64, Array, DType
from .._base.encoded import Prepared
from .._base.errors import at_element
from .._base.reductions import REDUCERS
from . import libraries
from .arrays import as_any_array, host


def name_of(dtype: DType) -> str | None:
    """The format's name, or None for any other dtype."""
    if dtype.itemsize != 1 or dtype.kind not in "Vf":
        return None
    name = dtype.names[0] if dtype.names else dtype.type.__name__
    return name if name.startswith("float8_e") else None


def tagged(name: str) -> DType:
    """A dtype for the bits of that format, for when `ml_dtypes` is not installed."""
    return np.dtype([(name, np.uint8)])


def as_bits(
    op: str, moved: tuple[str, ...], given: dict[str, Any]
) -> tuple[dict[str, Any], DType | None]:
    """An op's arguments with no float8 in them, and the dtype of its result if that is float8.

    A call that does more than move its values is left as it is.
    """
    first = given[moved[0]]
    dtype = first.dtype if isinstance(first, np.ndarray) and name_of(first.dtype) else None
    if dtype is None:  # Every float8 fits in float32, from which the op casts as usual.
        widened = {n: _widen(x) for n in moved[1:] if is_float8(x := given.get(n))}
        return given | widened, None
    reduce = given.get("reduce", "last")
    moves = isinstance(reduce, str) and reduce in REDUCERS and REDUCERS[reduce].moves
    computes = given.get("skip_nan") or any(given.get(n) is not None for n in ("weights", "dtype"))
    if computes or not moves:
        raise TypeError(
            f"{op}: {moved[0]} has dtype {name_of(dtype)}, which strew can only move, as "
            'with reduce="first" or "last". To compute with it, cast it to float32.'
        )
    has_no_value = "skip_nan" in given or isinstance(given.get("indices"), Prepared)
    if has_no_value and given["default_value"] is None:  # As in a segment op, not in a scatter.
        given = given | {"default_value": np.nan}
    bits = {n: _encode(op, n, x, dtype) for n in moved if (x := given.get(n)) is not None}
    if (out := given.get("out")) is not None:
        if not is_float8(out) or name_of(out.dtype) != name_of(dtype):
            raise ValueError(f"{op}: out must be an array of dtype {name_of(dtype)}.")
        bits["out"] = bits[moved[0]] if out is first else out.view(np.uint8)
    return given | bits, dtype


def from_bits(result: Any, dtype: DType | None) -> Any:
    """Among an op's results, only the values are uint8."""
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)([from_bits(part, dtype) for part in result])
    if dtype is None or getattr(result, "dtype", None) != np.uint8:
        return result
    return np.asarray(result).view(dtype)


def is_float8(x: Any) -> bool:
    return isinstance(x, np.ndarray | np.generic) and name_of(x.dtype) is not None


def _widen(x: Any) -> Array:
    return np.asarray(_values(x.dtype)[np.asarray(x).view(np.uint8)], FLOAT32)


@functools.cache
def _values(dtype: DType) -> Array:
    """The value of each of a format's 256 bit patterns, as its own library gives them."""
    every = np.arange(256, dtype=np.uint8).view(dtype)
    if dtype.names:
        return np.array(libraries.adapter("torch").from_numpy(every).tolist())
    with np.errstate(invalid="ignore"):
        return every.astype(FLOAT64)


def _encode(op: str, name: str, x: Any, dtype: DType) -> Array:
    """The bits of numbers, rounded to the nearest with ties to even. One out of range raises."""
    given, format_name = host(as_any_array(op, name, x)), name_of(dtype)
    if name_of(given.dtype) == format_name:
        return given.view(np.uint8)
    given = cast_exactly(op, name, _widen(given) if is_float8(given) else given, FLOAT64)
    flat, table = given.reshape(-1), _values(dtype)
    signed, has_zero = bool(table[129] < 0), bool(table[0] == 0)  # e8m0 is powers of two alone.
    sizes = table[:128] if signed else table
    sizes = sizes[np.isfinite(sizes)]
    # One step past the largest stands for every number that is too large.
    steps = np.append(sizes, 2 * sizes[-1] - sizes[-2] if has_zero else 2 * sizes[-1])
    middles = (steps[:-1] + steps[1:]) / 2
    codes = np.searchsorted(middles, abs(flat), "right")
    codes -= has_zero & (codes % 2 == 1) & (abs(flat) == middles[codes - 1])
    missing = np.isnan(flat)
    fits = (codes < len(sizes)) | (np.isinf(flat) & np.isinf(table).any())
    fits = (fits & (signed | (flat > 0) | (has_zero & (flat == 0)))) | missing
    if not fits.all():
        position = int(fits.argmin())
        fact = f"is {flat[position]}, which {format_name} cannot hold."
        raise at_element(ValueError, op, name, given.shape, position, flat[position], fact)
    codes += 128 * (signed & np.signbit(flat) & ((codes > 0) | (table[128] == 0)))
    nan = 127 if np.isnan(table[127]) else np.isnan(table).argmax()
    return np.where(missing, nan, codes).astype(np.uint8).reshape(given.shape)
