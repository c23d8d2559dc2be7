"""The derivative of a product: for each factor, the product of the others in its cell.

The cell's total may underflow or overflow where the product of the others does not. So each factor
is split into a mantissa near 1 and a power of two, and only mantissas are multiplied and divided.
Zeros, infinities and NaNs are counted apart.
"""

from __future__ import annotations

import torch
from torch import Tensor

from .common import Cells


def product_of_others(cells: Cells, values: Tensor) -> Tensor:
    """For float64 or complex128 values. Its own derivative is right at zeros too."""
    fixed = values.detach()
    zero, infinite, nan = fixed == 0, fixed.isinf(), fixed.isnan()
    special = zero | infinite | nan
    # An infinity leaves its sign in the product.
    factors = torch.where(special, torch.where(infinite & (fixed.real < 0), -1, 1), fixed)
    exponents = _balanced_exponents(cells, factors)
    mantissas = _scale(factors, -exponents)
    others = cells.spread(cells.reduce(mantissas, "prod")) / mantissas
    infinity = others * torch.inf
    others = _scale(others, _sum_of_others(cells, exponents))

    # Each ratio is 1, and carries its factor's part in the second derivative.
    ratios = 1 + torch.where(special, 0, values - fixed) / factors
    unit = cells.spread(cells.reduce(ratios, "prod")) / ratios
    # A lone other zero stays in as a factor, since the second derivative depends on it.
    zeros = _sum_of_others(cells, zero)
    lone = _sum_of_others(cells, torch.where(zero, values, 0))
    finite = others.isfinite()
    product = torch.where(finite, others, 0) * unit * torch.where(zeros == 1, lone, zeros == 0)
    product = torch.where(finite | (zeros > 0), product, others)

    infinity = torch.where(zeros > 0, torch.nan, infinity)
    product = torch.where(_sum_of_others(cells, infinite) > 0, infinity, product)
    return torch.where(_sum_of_others(cells, nan) > 0, torch.nan, product)


def _sum_of_others(cells: Cells, values: Tensor) -> Tensor:
    return cells.spread(cells.reduce(values)) - (
        values.long() if values.dtype is torch.bool else values
    )


def _balanced_exponents(cells: Cells, factors: Tensor) -> Tensor:
    """Powers of two to divide by, which keep each cell's running product near 1 at any length."""
    sizes = factors.real.abs()
    if factors.is_complex():  # The modulus itself could overflow.
        sizes = torch.maximum(sizes, factors.imag.abs())
    logs = sizes.log2()
    if factors.is_complex():
        logs = logs + torch.hypot(factors.real / sizes, factors.imag / sizes).log2()
    whole = logs.round()
    # Along each cell, the fractions are carried until they make a whole. They are rounded to
    # multiples of 2**-20, so that their running sum is exact.
    order = cells.in_order()
    fractions = order.spread(((logs - whole) * 2**20).round() / 2**20)
    running = fractions.cumsum(0)
    return whole + order.reduce(running.round() - (running - fractions).round())


def _scale(x: Tensor, exponents: Tensor) -> Tensor:
    """`x * 2**exponents`, in three steps, since the power alone may be beyond float64."""
    exponents = exponents.clamp(-3000, 3000)
    third = (exponents / 3).trunc()
    step = third.exp2()
    return x * step * step * (exponents - 2 * third).exp2()
