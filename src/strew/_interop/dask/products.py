"""Float products, whose parts may overflow or underflow though the whole does not."""

from __future__ import annotations

import numpy as np

from ... import segment_scan
from ..._base import dtypes
from ..._base.dtypes import Array
from .entries import Entries, EntryCells
from .states import Finished, Rule, State


class Product(Rule):
    """(count, exponent, mantissa), where the product is mantissa * 2**exponent."""

    tables = 2, 1

    def start(self, entries: Entries) -> State:
        values = dtypes.convert(entries.values, self.dtype)
        values = np.where(entries.skipped, 1, values) if entries.skip_nan else values
        return entries.count, *_multiplied(values, entries.groups)

    def merge(self, state: State, groups: EntryCells) -> State:
        count, exponents = super().merge(state[:2], groups)
        more, mantissas = _multiplied(state[2], groups)
        return count, exponents + more, mantissas

    def finish(self, state: State) -> Finished:
        return _scaled(state[2], state[1]), state[0] > 0


def _multiplied(values: Array, groups: EntryCells) -> tuple[Array, Array]:
    """The exponent and the mantissa of each cell's product."""
    products = groups.reduce(values, "prod", 1)
    if (np.isfinite(products) & (abs(products) >= np.finfo(values.dtype).tiny)).all():
        return np.zeros(products.shape, np.int64), products
    # Each factor is scaled by the power of two that keeps the product so far near 1. That is exact.
    sizes = np.log2(abs(values).astype(np.float64))
    sizes[~np.isfinite(sizes)] = 0
    so_far = segment_scan(sizes, groups.ids, groups.size, axis=1, mode=groups.mode)
    shifts = np.nan_to_num(np.rint(so_far) - np.rint(so_far - sizes)).astype(np.int64)
    return groups.reduce(shifts, "sum"), groups.reduce(_scaled(values, -shifts), "prod", 1)


def _scaled(x: Array, exponents: Array) -> Array:
    exponents = exponents.clip(-(2**15), 2**15).astype(np.int32)
    if x.dtype.kind != "c":
        scaled: Array = np.ldexp(x, exponents)
        return scaled
    parts = [np.ldexp(part, exponents) for part in (x.real, x.imag)]
    return np.stack(parts, axis=-1).view(x.dtype)[..., 0]
