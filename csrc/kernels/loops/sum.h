// Addition, of values or of vectors of them.
#pragma once

#include "vector.h"

namespace strew::STREW_TARGET {
namespace {

struct Sum {
  template <class T, class V>
  static STREW_INLINE V apply(V a, V b) {
#ifdef __x86_64__
    // Of two NaNs the first wins, so the total must come first, as it does in NumPy. A compiler
    // would feel free to swap them.
#if defined(__AVX2__) && !defined(__clang__)  // Clang would always choose memory.
#define STREW_ADD(suffix) asm("vadd" suffix " %2, %1, %0" : "=v"(a) : "v"(a), "vm"(b))
#elif defined(__AVX2__)
#define STREW_ADD(suffix) asm("vadd" suffix " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b))
#else
#define STREW_ADD(suffix) asm("add" suffix " %1, %0" : "+x"(a) : "x"(b))
#endif
    if constexpr (kIsFloat<T>) {
      if constexpr (kSame<V, float>) {
        STREW_ADD("ss");
      } else if constexpr (kSame<V, double>) {
        STREW_ADD("sd");
      } else if constexpr (kSame<T, float>) {
        STREW_ADD("ps");
      } else {
        STREW_ADD("pd");
      }
      return a;
    }
#endif
    if constexpr (kIsInteger<T> && sizeof(V) >= 16) {
      using Unsigned = Vector<Bits<T>, sizeof(V)>;  // Only these wrap by definition.
      return V(Unsigned(a) + Unsigned(b));
    } else {
      return V(a + b);
    }
  }

  // Whether any lane's true sum does not fit the integer type T.
  template <class T, class V>
  static STREW_INLINE bool wraps(V first, V second) {
    using Unsigned = Vector<Bits<T>, sizeof(V)>;
    const Unsigned a = Unsigned(first), b = Unsigned(second), sum = a + b;
    constexpr Bits<T> kTop = Bits<T>{1} << (8 * sizeof(T) - 1);
    return any((T(-1) < T(0) ? (a ^ sum) & (b ^ sum) : (a & b) | ((a | b) & ~sum)) & kTop);
  }

  // Adds to one total in memory.
  template <class T>
  static STREW_INLINE void add_to(Byte* total, T value, [[maybe_unused]] Flag* wrapped) {
    if constexpr (kIsInteger<T>) {
      T sum;
      const bool wraps = __builtin_add_overflow(load<T>(total), value, &sum);
      store(total, sum);
      if (__builtin_expect(wraps, 0)) wrapped->raise();
    } else {
      store(total, apply<T>(load<T>(total), value));
    }
  }
};

}  // namespace
}  // namespace strew::STREW_TARGET
