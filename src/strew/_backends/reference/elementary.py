"""exp and log from additions and multiplications, so that every backend gets the same bits.

Libraries differ in their last digit. csrc/kernels/elementary.h does these same steps.
"""

from __future__ import annotations

from math import factorial

import numpy as np

from ..._base.dtypes import Array

LOG2_E = 1.4426950408889634
# By item size: ln 2 in two parts, whose first multiplies exactly; the terms of the series; and
# the argument below which the result is zero.
_EXP = {
    4: (0.693359375, -2.1219444005469057e-4, 7, -104.0),
    8: (0.6931471803691238, 1.9082149292705877e-10, 13, -746.0),
}


def exp_nonpositive(x: Array) -> Array:
    """exp(x) for x <= 0 or NaN, as 2^k * exp(r) with a Taylor series for the small r."""
    number = x.dtype.type
    high, low, terms, floor = _EXP[x.itemsize]
    vanishes = x < floor
    x = np.where(vanishes, 0, x)
    k = np.rint(x * number(LOG2_E))
    r = x - k * number(high) - k * number(low)
    series = np.full_like(x, 1 / factorial(terms))
    for n in reversed(range(terms)):
        series = series * r + number(1 / factorial(n))
    return np.where(vanishes, 0, np.ldexp(series, np.nan_to_num(k).astype(np.int32)))


def log_of_sum(total: Array) -> Array:
    """log of 0, NaN or a number from 1 up, as k ln 2 + 2 atanh(s), computed in float64."""
    fraction, k = np.frexp(total.astype(np.float64))
    small = fraction < 0.7071067811865476
    fraction, k = np.where(small, 2 * fraction, fraction), k - small
    s = (fraction - 1) / (fraction + 1)
    series = np.full_like(s, 1 / 23)
    for n in range(21, 0, -2):
        series = series * (s * s) + 1 / n
    result = k * 0.6931471805599453 + 2 * s * series
    return np.where(total == 0, -np.inf, result).astype(total.dtype)
