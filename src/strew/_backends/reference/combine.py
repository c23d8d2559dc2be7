"""Combining rows into a table in input order: the arithmetic that all backends must match."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import Array
from ..._base.reductions import unknown


def combine(reduce: str, table: Array, ids: Array, rows: Array) -> None:
    """Combine `rows[i]` into `table[ids[i]]` for each i in turn. Both have the same dtype."""
    with np.errstate(all="ignore"):
        if reduce in ("min", "max"):
            _extreme(reduce, table, ids, rows)
        elif reduce == "sum":
            _at(np.add, table, ids, rows)
        elif reduce != "prod":
            raise unknown(reduce, "The reference backend")
        elif table.dtype.kind == "c":
            _complex_product(table, ids, rows)
        else:
            _at(np.multiply, table, ids, rows)


def _at(ufunc: np.ufunc, table: Array, ids: Array, rows: Array) -> None:
    """`ufunc.at(table, ids, rows)` on flat views, for which NumPy has a much faster loop."""
    width = table.shape[1]
    flat_ids = ids if width == 1 else (ids[:, None] * width + np.arange(width)).ravel()
    ufunc.at(table.reshape(-1), flat_ids, rows.ravel())


def _extreme(reduce: str, table: Array, ids: Array, rows: Array) -> None:
    """IEEE 754's minimum and maximum: -0.0 is below 0.0, and any NaN gives the standard NaN."""
    ufunc = np.minimum if reduce == "min" else np.maximum
    if table.dtype.kind != "f":
        _at(ufunc, table, ids, rows)
        return
    cells, inverse = np.unique(ids, return_inverse=True)
    bits = np.dtype(f"i{table.itemsize}")
    winner = np.iinfo(bits).min if reduce == "min" else np.iinfo(bits).max

    def keys(values: Array) -> Array:
        return np.where(np.isnan(values), winner, _flip_negatives(values.view(bits)))

    best = keys(table[cells])
    _at(ufunc, best, inverse, keys(rows))
    table[cells] = np.where(best == winner, np.nan, _flip_negatives(best).view(table.dtype))


def _flip_negatives(bits: Array) -> Array:
    """Make a float's bits sort as the float does. Doing it twice gives the bits back."""
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


def _complex_product(table: Array, ids: Array, rows: Array) -> None:
    """Multiply each cell by its first row, then by its second, and so on."""
    order = np.argsort(ids, kind="stable")
    turn = np.arange(len(ids)) - np.searchsorted(ids[order], ids[order])
    by_turn = order[np.argsort(turn, kind="stable")]
    for chosen in np.split(by_turn, np.cumsum(np.bincount(turn))[:-1]):
        table[ids[chosen]] = multiply(table[ids[chosen]], rows[chosen])


def multiply(a: Array, b: Array) -> Array:
    """`a * b`. NumPy's own complex product fuses a rounding on some processors; this never does."""
    product = np.empty(np.broadcast_shapes(a.shape, b.shape), a.dtype.newbyteorder("="))
    with np.errstate(all="ignore"):
        if a.dtype.kind != "c":
            np.multiply(a, b, out=product)
        elif b.dtype.kind != "c":
            product.real, product.imag = a.real * b, a.imag * b
        else:
            product.real = a.real * b.real - a.imag * b.imag
            product.imag = a.real * b.imag + a.imag * b.real
    return product


def divide(table: Array, divisors: Array) -> None:
    """Divide in place by real numbers, each part of a complex number on its own."""
    with np.errstate(all="ignore"):
        for part in (table.real, table.imag) if table.dtype.kind == "c" else (table,):
            part /= divisors.astype(part.dtype)
