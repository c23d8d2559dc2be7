// Vectors as wide as the instruction set that this file is being built for.
#pragma once

#include "../numbers.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace strew::STREW_TARGET {
namespace {

#if defined(__AVX512F__)
constexpr size_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif

template <class T, size_t kBytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(kBytes)));
};
template <class T, size_t kBytes = kVectorBytes>
using Vector = typename VectorOf<T, kBytes>::type;

struct Sum;

template <size_t kValue>
struct Size {
  static constexpr size_t value = kValue;
};

// Whether any bit is set, in an integer or in a vector of 16 bytes or more.
template <class V>
STREW_INLINE bool any(V bits) {
  if constexpr (sizeof(V) <= 8) {
    return bits != 0;
#if defined(__AVX512F__)
  } else if constexpr (sizeof(V) == 64) {
    return _mm512_test_epi64_mask(__m512i(bits), __m512i(bits));
#endif
#if defined(__AVX2__)
  } else if constexpr (sizeof(V) == 32) {
    return !_mm256_testz_si256(__m256i(bits), __m256i(bits));
#endif
  } else {
    const auto halves = bit_cast<Vector<uint64_t, 16>>(bits);
    return (halves[0] | halves[1]) != 0;
  }
}

// Loads kBytes of T from as many values of S: T itself, or else float for double and BFloat for
// float. GCC would convert half a vector at a time. The masked forms have no undefined operand.
template <class T, class S, size_t kBytes>
STREW_INLINE Vector<T, kBytes> load_as(const Byte* from) {
  using V = Vector<T, kBytes>;
  if constexpr (kSame<T, S>) {
    return load<V>(from);
  } else if constexpr (kSame<S, float>) {
#if defined(__AVX512F__)
    if constexpr (kBytes == 64) return V(_mm512_maskz_cvtps_pd(0xFF, load<__m256>(from)));
#endif
#if defined(__AVX2__)
    if constexpr (kBytes == 32) return V(_mm256_cvtps_pd(load<__m128>(from)));
#endif
    return __builtin_convertvector(load<Vector<float, kBytes / 2>>(from), V);
  } else {
    using Words = Vector<uint32_t, kBytes>;
#if defined(__AVX512F__)
    if constexpr (kBytes == 64) {
      return V(Words(_mm512_maskz_cvtepu16_epi32(0xFFFF, load<__m256i>(from))) << 16);
    }
#endif
#if defined(__AVX2__)
    if constexpr (kBytes == 32) return V(Words(_mm256_cvtepu16_epi32(load<__m128i>(from))) << 16);
#endif
    return V(__builtin_convertvector(load<Vector<uint16_t, kBytes / 2>>(from), Words) << 16);
  }
}

// kBytes of a row, held in as many registers as that takes. A short piece is padded with zeros.
template <class T, size_t kBytes>
struct Piece {
  static constexpr size_t kRegisterBytes = min(max<size_t>(kBytes, 16), kVectorBytes);
  static constexpr size_t kRegisters = divide_up(kBytes, kRegisterBytes);
  using Register = Vector<T, kRegisterBytes>;

  Register parts[kRegisters];

  static STREW_INLINE Register load_part(const Byte* from, size_t part) {
    if constexpr (kBytes >= 16) {
      return load<Register>(from + part * kRegisterBytes);
    } else {
      using Word = typename UnsignedOf<kBytes>::type;
      return bit_cast<Register>(Vector<Word, 16>{load<Word>(from)});
    }
  }

  explicit STREW_INLINE Piece(const Byte* from) {
#pragma GCC unroll 8
    for (size_t part = 0; part < kRegisters; ++part) parts[part] = load_part(from, part);
  }

  // From values of S, as `load_as` takes them.
  template <class S>
  STREW_INLINE Piece(const Byte* from, S) {
    if constexpr (kSame<S, T>) {
      *this = Piece(from);
    } else if constexpr (kBytes >= 16) {
#pragma GCC unroll 8
      for (size_t part = 0; part < kRegisters; ++part) {
        parts[part] = load_as<T, S, kRegisterBytes>(from + part * kRegisterBytes / 2);
      }
    } else {
      Byte padded[8] = {};
      __builtin_memcpy(padded, from, kBytes / 2);
      parts[0] = load_as<T, S, 16>(padded);
    }
  }

  template <class Op>
  STREW_INLINE void combine(const Byte* from, Flag* wrapped = nullptr) {
#pragma GCC unroll 8
    for (size_t part = 0; part < kRegisters; ++part) {
      const Register value = load_part(from, part), before = parts[part];
      parts[part] = Op::template apply<T>(before, value);
      if constexpr (kSame<Op, Sum> && kIsInteger<T>) {
        if (__builtin_expect(Op::template wraps<T>(before, value), 0)) wrapped->raise();
      }
    }
  }

  STREW_INLINE void write(Byte* to) const {
    if constexpr (kBytes >= 16) {
#pragma GCC unroll 8
      for (size_t part = 0; part < kRegisters; ++part) {
        store(to + part * kRegisterBytes, parts[part]);
      }
    } else {
      using Word = typename UnsignedOf<kBytes>::type;
      store(to, Word(bit_cast<Vector<Word, 16>>(parts[0])[0]));
    }
  }
};

template <size_t kBytes, size_t kLeast, class Body>
STREW_INLINE void for_each_leftover(size_t bytes, size_t offset, Body body) {
  if constexpr (kBytes >= kLeast) {
    if (bytes & kBytes) {
      body(Size<kBytes>{}, offset);
      offset += kBytes;
    }
    for_each_leftover<kBytes / 2, kLeast>(bytes, offset, body);
  }
}

// Cuts a row into pieces of kMost bytes, then halves down to kLeast, and calls body(size, offset)
// on each. Every row of a table takes the same branches, so any width runs at full speed.
template <size_t kMost, size_t kLeast, class Body>
STREW_INLINE void for_each_piece(size_t bytes, Body body) {
  size_t offset = 0;
  for (; offset + kMost <= bytes; offset += kMost) body(Size<kMost>{}, offset);
  if (offset != bytes) for_each_leftover<kMost / 2, kLeast>(bytes, offset, body);
}

}  // namespace
}  // namespace strew::STREW_TARGET
