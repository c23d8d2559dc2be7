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
#ifdef __AVX2__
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
    return V(a + b);
  }
};

}  // namespace
}  // namespace strew::STREW_TARGET
