"""Rounding, exp and log, in the same steps as `reference` takes."""

from __future__ import annotations

from math import factorial

import triton
import triton.language as tl

from .launch import FLOATS, program, variants

INFINITY = tl.constexpr(float("inf"))
_EXP_SERIES = tl.constexpr(tuple(1 / factorial(n) for n in range(14)))


@triton.jit
def rounded(x: tl.tensor, TYPE: tl.constexpr) -> tl.tensor:
    """`x` rounded once, to nearest. Every NaN becomes the standard one, as a GPU's is not."""
    if tl.int64 == TYPE:
        result = x
    elif tl.float64 == TYPE:
        bits = tl.where(x != x, 0x7FF8000000000000, x.to(tl.int64, bitcast=True))
        result = bits.to(tl.float64, bitcast=True)
    elif tl.float32 == TYPE:
        bits = tl.where(x != x, 0x7FC00000, x.to(tl.float32).to(tl.int32, bitcast=True))
        result = bits.to(tl.float32, bitcast=True)
    else:
        single = x.to(tl.float32)
        bits = single.to(tl.int32, bitcast=True)
        if x.dtype == tl.float64:
            # Toward zero, with the last bit set if any was lost, it is safe to round again.
            back = single.to(tl.float64)
            odd = (bits - (tl.abs(back) > tl.abs(x)).to(tl.int32)) | 1
            bits = tl.where(back == x, bits, odd)
        if tl.float16 == TYPE:
            half = bits.to(tl.float32, bitcast=True).to(tl.float16).to(tl.int16, bitcast=True)
            result = tl.where(x != x, 0x7E00, half).to(tl.int16).to(tl.float16, bitcast=True)
        else:
            nearest_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
            result = tl.where(x != x, 0x7FC0, nearest_even).to(tl.int16)
    return result


@triton.jit
def identity(like: tl.tensor, OP: tl.constexpr) -> tl.tensor:
    """What a total of the shape and type of `like` starts from."""
    if OP == "sum" or OP == "prod":
        start = tl.full(like.shape, 1 if OP == "prod" else 0, like.dtype)
    elif like.dtype == tl.int64:
        start = tl.full(like.shape, 2**63 - 1 if OP == "min" else -(2**63), tl.int64)
    else:
        start = tl.full(like.shape, INFINITY if OP == "min" else -INFINITY, like.dtype)
    return start


@triton.jit
def combine(total: tl.tensor, x: tl.tensor, OP: tl.constexpr) -> tl.tensor:
    """In "min" and "max", NaN wins, and -0.0 is below 0.0."""
    if OP == "sum":
        result = total + x
    elif OP == "prod":
        result = total * x
    else:
        tl.static_assert(OP == "min" or OP == "max")
        wins = x < total if OP == "min" else x > total
        if x.dtype != tl.int64:
            bits = x.to(tl.int32 if x.dtype == tl.float32 else tl.int64, bitcast=True)
            wins |= (x != x) | ((x == total) & (bits < 0 if OP == "min" else bits >= 0))
        result = tl.where(wins, x, total)
    return result


@triton.jit
def exp_nonpositive(x: tl.tensor) -> tl.tensor:
    """exp(x) for x <= 0 or NaN, as 2^k * exp(r) with a Taylor series for the small r."""
    SINGLE: tl.constexpr = x.dtype == tl.float32
    TERMS: tl.constexpr = 7 if SINGLE else 13
    # Adding this and taking it away rounds to a whole number.
    SHIFTER: tl.constexpr = 1.5 * 2**23 if SINGLE else 1.5 * 2**52
    vanishes = x < (-104.0 if SINGLE else -746.0)
    x = tl.where(vanishes, 0.0, x)
    k = (x * 1.4426950408889634 + SHIFTER) - SHIFTER
    r = x - k * (0.693359375 if SINGLE else 0.6931471803691238)
    r = r - k * (-2.1219444005469057e-4 if SINGLE else 1.9082149292705877e-10)
    series = tl.full(x.shape, _EXP_SERIES[TERMS], x.dtype)
    for n in tl.static_range(TERMS - 1, -1, -1):
        series = series * r + _EXP_SERIES[n]
    # 2^k may be subnormal, so it comes in two factors, of which only the second can round.
    power = tl.where(k != k, 0.0, k).to(tl.int32 if SINGLE else tl.int64)
    first = ((power >> 1) + (127 if SINGLE else 1023)) << (23 if SINGLE else 52)
    second = (power - (power >> 1) + (127 if SINGLE else 1023)) << (23 if SINGLE else 52)
    scaled = series * first.to(x.dtype, bitcast=True) * second.to(x.dtype, bitcast=True)
    return tl.where(vanishes, 0.0, scaled)


@triton.jit
def log_of_sum(total: tl.tensor) -> tl.tensor:
    """log of NaN or a number from 1 up, as k ln 2 + 2 atanh(s), computed in float64."""
    bits = total.to(tl.float64).to(tl.int64, bitcast=True)
    fraction = ((bits & (2**52 - 1)) | (1022 * 2**52)).to(tl.float64, bitcast=True)
    small = fraction < tl.full(total.shape, 0.7071067811865476, tl.float64)
    k = ((bits >> 52) - 1022 - small.to(tl.int64)).to(tl.float64)
    fraction = tl.where(small, fraction * 2.0, fraction)
    s = (fraction - 1.0) / (fraction + 1.0)
    series = tl.full(total.shape, 1 / 23, tl.float64)
    for n in tl.static_range(21, 0, -2):
        series = series * (s * s) + 1 / n
    result = k * 0.6931471805599453 + s * 2.0 * series
    return tl.where(total != total, total, result.to(total.dtype))


@program(variants("data", ("fp32", "fp64"), out=FLOATS))
def round_floats(out: tl.tensor, data: tl.tensor, lanes: tl.int64, BLOCK: tl.constexpr) -> None:
    """torch rounds a float64 twice on its way to 16 bits, and leaves a NaN as the GPU made it."""
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(data + lane, lane < lanes, 0)
    if tl.float64 == out.dtype.element_ty:
        x = x.to(tl.float64)
    tl.store(out + lane, rounded(x, out.dtype.element_ty), lane < lanes)


@program(variants("out data", ("fp32", "fp64"), NAME=("exp", "log", "sqrt")))
def elementary(
    out: tl.tensor, data: tl.tensor, lanes: tl.int64, NAME: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    """torch's own may differ from `reference` in the last bit."""
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(data + lane, lane < lanes, 0)
    if NAME == "sqrt":
        x = tl.sqrt_rn(x) if x.dtype == tl.float32 else tl.sqrt(x)
    else:
        x = log_of_sum(x) if NAME == "log" else exp_nonpositive(x)
    tl.store(out + lane, x, lane < lanes)
