// Arithmetic that reads the same for one value and for a vector of them, and has no branches.
#pragma once

#include "vector.h"

namespace strew::STREW_TARGET {
namespace {

// A vector has as many lanes as fit for 64-bit values, whatever its own type.
constexpr size_t kLanes = kVectorBytes / 8;

template <class T, size_t kCount>
struct LanesOf {
  using type = Vector<T, kCount * sizeof(T)>;
};
template <class T>
struct LanesOf<T, 1> {
  using type = T;
};
template <class T, size_t kCount>
using Lanes = typename LanesOf<T, kCount>::type;

template <class V>
constexpr bool kIsVector = requires(V v) { v[0]; };

template <class To, class V>
STREW_INLINE auto lanes_as(V x) {
  if constexpr (kIsVector<V>) {
    using Result = Lanes<To, kLanes>;
    // GCC would convert these half a vector at a time. The masked forms have no undefined operand.
#if defined(__AVX512F__)
    if constexpr (kSame<To, double> && kSame<V, Lanes<float, kLanes>>) {
      return Result(_mm512_maskz_cvtps_pd(0xFF, x));
    } else if constexpr (kSame<To, int64_t> && kSame<V, Lanes<int32_t, kLanes>>) {
      return Result(_mm512_maskz_cvtepi32_epi64(0xFF, __m256i(x)));
    } else if constexpr (kSame<To, int32_t> && sizeof(V) == 64) {
      return Result(_mm512_maskz_cvtepi64_epi32(0xFF, __m512i(x)));
    } else if constexpr (kSame<To, int64_t> && sizeof(V) == 8) {
      return Result(_mm512_maskz_cvtepu8_epi64(0xFF, _mm_cvtsi64_si128(bit_cast<int64_t>(x))));
    } else
#elif defined(__AVX2__)
    if constexpr (kSame<To, double> && kSame<V, Lanes<float, kLanes>>) {
      return Result(_mm256_cvtps_pd(x));
    } else if constexpr (kSame<To, int64_t> && kSame<V, Lanes<int32_t, kLanes>>) {
      return Result(_mm256_cvtepi32_epi64(__m128i(x)));
    } else
#endif
    {
      return __builtin_convertvector(x, Result);
    }
  } else {
    return number_cast<To>(x);
  }
}

// The outcome of a comparison as a mask: an int64 of all ones where it holds, and else 0.
template <class V>
STREW_INLINE auto mask(V holds) {
  if constexpr (kIsVector<V>) {
    return lanes_as<int64_t>(holds);
  } else {
    return -int64_t(holds);
  }
}

template <class Mask, class V>
STREW_INLINE V pick(Mask where, V yes, V no) {
  if constexpr (kIsComplex<V>) {
    return {pick(where, yes.real, no.real), pick(where, yes.imag, no.imag)};
  } else if constexpr (sizeof(V) != sizeof(Mask)) {
    return pick(lanes_as<int32_t>(where), yes, no);
  } else {
    return bit_cast<V>((bit_cast<Mask>(yes) & where) | (bit_cast<Mask>(no) & ~where));
  }
}

template <class Mask, class V>
STREW_INLINE V or_zero(Mask where, V x) {
  if constexpr (kSame<V, double>) {
    // As a vector, it need not visit an integer register.
    return pick(Vector<int64_t, 16>{where}, Vector<double, 16>{x}, Vector<double, 16>{})[0];
  } else {
    return pick(where, x, V{});
  }
}

// NaN, or for integers NaT, which is the lowest int64.
template <class T, class V>
STREW_INLINE auto is_missing(V x) {
  if constexpr (kIsComplex<T>) {
    return mask(x.real != x.real) | mask(x.imag != x.imag);
  } else if constexpr (kIsFloat<T>) {
    return mask(x != x);
  } else {
    return mask(x == INT64_MIN);
  }
}

template <size_t kCount, class T>
STREW_INLINE Lanes<T, kCount> splat(T x) {
  if constexpr (kCount == 1) {
    return x;
  } else {
    return x - Lanes<T, kCount>{};  // Unlike adding 0, this keeps -0.
  }
}

template <class V, class Function>
STREW_INLINE V each_lane(V x, Function function) {
  if constexpr (kIsVector<V>) {
    decltype(function(x[0])) lanes[kLanes];
    store(lanes, x);
#pragma GCC unroll 1
    for (auto& lane : lanes) lane = function(lane);
    return load<V>(lanes);
  } else {
    return function(x);
  }
}

// The real part of a times the conjugate of b.
template <class V>
STREW_INLINE auto dot(V a, V b) {
  if constexpr (kIsComplex<V>) {
    return unfused(a.real * b.real) + unfused(a.imag * b.imag);
  } else {
    return a * b;
  }
}

}  // namespace
}  // namespace strew::STREW_TARGET
