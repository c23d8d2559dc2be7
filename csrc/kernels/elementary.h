// exp and log from additions and multiplications, so that every backend gets the same bits.
// src/strew/_backends/reference/elementary.py does these same steps.
#pragma once

#include "numbers.h"

namespace strew {

template <class T>
STREW_INLINE constexpr T infinity() {
  return T(__builtin_inf());
}

// The Taylor series of exp(r), from term kTerm to term kLast, by Horner's rule.
template <class T, int kTerm, int kLast, uint64_t kFactorial>
STREW_INLINE T exp_series(T r) {
  constexpr T kCoefficient = T(1.0 / double(kFactorial));
  if constexpr (kTerm == kLast) {
    return kCoefficient;
  } else {
    return exp_series<T, kTerm + 1, kLast, kFactorial*(kTerm + 1)>(r) * r + kCoefficient;
  }
}

// exp(x) for x <= 0 or NaN, as 2^k * exp(r) for a small r.
template <class T>
STREW_INLINE T exp_nonpositive(T x) {
  constexpr bool kSingle = sizeof(T) == 4;
  constexpr int kFraction = kSingle ? 23 : 52, kBias = kSingle ? 127 : 1023;
  // ln 2 in two parts, of which the first multiplies exactly.
  constexpr T kHigh = T(kSingle ? 0.693359375 : 0.6931471803691238);
  constexpr T kLow = T(kSingle ? -2.1219444005469057e-4 : 1.9082149292705877e-10);
  // Adding this rounds to an integer, and leaves that in the low bits.
  constexpr T kRounder = T(kSingle ? 0x1.8p23 : 0x1.8p52);

  const bool vanishes = x < T(kSingle ? -104 : -746);
  x = vanishes ? T(0) : x;
  const T rounded = x * T(1.4426950408889634) + kRounder, k = rounded - kRounder;
  const T r = x - k * kHigh - k * kLow;
  // Scaled in two steps, so that a subnormal result is rounded once.
  const T scale = bit_cast<T>(Bits<T>((bit_cast<Bits<T>>(rounded) + kBias + 64) << kFraction));
  const T result = exp_series<T, 0, kSingle ? 7 : 13, 1>(r) * scale * T(0x1p-64);
  return vanishes ? T(0) : result;
}

// log of 0, NaN or a number from 1 up, as k ln 2 + 2 atanh(s), computed in double.
template <class T>
STREW_INLINE T log_of_sum(T total) {
  if (!(total > 0)) return total == 0 ? -infinity<T>() : total;
  const uint64_t bits = bit_cast<uint64_t>(double(total));
  double fraction = bit_cast<double>((bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1022} << 52);
  const bool small = fraction < 0.7071067811865476;
  const int k = int(bits >> 52) - 1022 - small;
  fraction *= small ? 2 : 1;
  const double s = (fraction - 1) / (fraction + 1);
  double series = 1.0 / 23;
#pragma GCC unroll 11
  for (int n = 21; n > 0; n -= 2) series = series * (s * s) + 1.0 / n;
  return T(k * 0.6931471805599453 + 2 * s * series);
}

}  // namespace strew
