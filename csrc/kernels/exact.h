// The true value of an integer total, by which to tell whether it fits its type.
#pragma once

#include "abi.h"

namespace strew {

// 192 bits in two's complement, which hold any sum of products of two 64-bit integers. An operand
// comes as its 64 bits, and whether it is signed. All zero bytes are 0.
struct Exact {
  uint64_t words[3];

  static STREW_INLINE Exact of(uint64_t bits, bool is_signed) {
    const uint64_t sign = is_signed && int64_t(bits) < 0 ? ~uint64_t{0} : 0;
    return {{bits, sign, sign}};
  }

  STREW_INLINE void add(const Exact& other) {
    bool carry = false;
    for (size_t i = 0; i < 3; ++i) {
      const bool first = __builtin_add_overflow(words[i], other.words[i], &words[i]);
      carry = __builtin_add_overflow(words[i], uint64_t{carry}, &words[i]) || first;
    }
  }

  // A product that has outgrown 64 bits can come back only by a factor of 0, so it stays as it is.
  STREW_INLINE void multiply(uint64_t bits, bool is_signed) {
    const bool flips = is_signed && int64_t(bits) < 0, was_negative = int64_t(words[2]) < 0;
    if (was_negative) negate();
    if (bits == 0 || (words[1] | words[2]) == 0) *this = product(words[0], flips ? -bits : bits);
    if (flips != was_negative) negate();
  }

  STREW_INLINE bool fits(Type type) const {
    const uint64_t span = ~uint64_t{0} >> (64 - 8 * size_of(type));
    Exact above_least = *this;
    if (strew::is_signed(type)) above_least.add(of(span / 2 + 1, false));
    return (above_least.words[1] | above_least.words[2]) == 0 && above_least.words[0] <= span;
  }

 private:
  STREW_INLINE void negate() {
    for (uint64_t& word : words) word = ~word;
    add(of(1, false));
  }

  // From 32-bit halves, since WebAssembly has nothing wider than 64 bits.
  static STREW_INLINE Exact product(uint64_t a, uint64_t b) {
    const uint64_t a0 = uint32_t(a), a1 = a >> 32, b0 = uint32_t(b), b1 = b >> 32;
    const volatile uint64_t lowest = a0 * b0;  // Or Clang would call a 128-bit library routine.
    const uint64_t middle = a1 * b0 + (lowest >> 32), other = a0 * b1 + uint32_t(middle);
    return {{a * b, a1 * b1 + (middle >> 32) + (other >> 32), 0}};
  }
};

}  // namespace strew
