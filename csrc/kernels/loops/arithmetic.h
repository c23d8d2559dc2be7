// Element-wise loops that run before or after a reduction.
#pragma once

#include "../elementary.h"
#include "loops.h"
#include "vector.h"

namespace strew::STREW_TARGET {
namespace {

template <class T>
STREW_INLINE T times(T a, T b) {
  if constexpr (kIsInteger<T>) {
    return T(uint64_t(a) * uint64_t(b));
  } else if constexpr (kSame<T, Bool>) {
    return {a.bits && b.bits};
  } else {
    return a * b;
  }
}

template <class T>
void scale(Byte* bytes, size_t count, size_t heads, size_t per_head, const Byte* all_weights,
           const Id* from) {
  T* __restrict values = reinterpret_cast<T*>(bytes);
  for (size_t i = 0; i < count; ++i) {
    const T* weights = reinterpret_cast<const T*>(all_weights) + (from ? from[i] : i) * heads;
    for (size_t head = 0; head < heads; ++head, values += per_head) {
      const T weight = weights[head];
      for (size_t j = 0; j < per_head; ++j) values[j] = times(values[j], weight);
    }
  }
}

ScaleLoop choose_scale(Type type) {
  return visit(type, [](auto tag) -> ScaleLoop {
    using T = decltype(tag);
    if constexpr (kIsFloat<T> || kIsComplex<T> || kSame<T, Bool>) {
      return scale<T>;
    } else {
      return scale<Bits<T>>;
    }
  });
}

STREW_INLINE float root_of(float x) { return __builtin_sqrtf(x); }
STREW_INLINE double root_of(double x) { return __builtin_sqrt(x); }

template <class T>
void average_rows(T* rows, size_t count, size_t width, const size_t* counts, bool root) {
  const auto divisor = [=](size_t i) STREW_LAMBDA {
    const T n = T(int64_t(max<size_t>(counts[i], 1)));
    return root ? root_of(n) : n;
  };
  if (width == 1) {
    for (size_t i = 0; i < count; ++i) rows[i] /= divisor(i);
    return;
  }
  for (size_t i = 0; i < count; ++i, rows += width) {
    const T by = divisor(i);
    for (size_t j = 0; j < width; ++j) rows[j] /= by;
  }
}

void average(Type real, Byte* rows, size_t count, size_t width, const size_t* counts, bool root) {
  if (real == Type::kF32) {
    average_rows(reinterpret_cast<float*>(rows), count, width, counts, root);
  } else {
    average_rows(reinterpret_cast<double*>(rows), count, width, counts, root);
  }
}

template <class T, class Op>
STREW_INLINE void map_each(Byte* to, const Byte* a, const Byte* b, size_t count, Op op) {
  // Through a copy of each line, which tells the compiler that writing in place is safe.
  constexpr size_t kLine = 2 * kCacheLine / sizeof(T);
  size_t at = 0;
  for (; at + 2 * kCacheLine <= count * sizeof(T); at += 2 * kCacheLine) {
    for (size_t line = 0; line < 2 * kCacheLine; line += kCacheLine) {
      prefetch(a, at + line + kStreamAhead);
      prefetch(to, at + line + kStreamAhead);
    }
    T results[kLine];
#pragma GCC unroll 1
    for (size_t i = 0; i < kLine; ++i) {
      results[i] = op(load<T>(a + at + i * sizeof(T)), load<T>(b + at + i * sizeof(T)));
    }
    for (size_t part = 0; part < sizeof results; part += kVectorBytes) {
      store(to + at + part, load<Vector<T>>(results + part / sizeof(T)));
    }
  }
  for (; at < count * sizeof(T); at += sizeof(T))
    store(to + at, op(load<T>(a + at), load<T>(b + at)));
}

template <class T>
void map_as(Step step, Byte* to, const Byte* a, const Byte* b, size_t count) {
  const auto difference = [](T x, T y)
                              STREW_LAMBDA { return x - (y == -infinity<T>() ? T(0) : y); };
  if (step == Step::kDifference) return map_each<T>(to, a, b, count, difference);
  if (step == Step::kQuotient) {
    return map_each<T>(to, a, b, count,
                       [](T x, T y) STREW_LAMBDA { return x / (y == 0 ? T(1) : y); });
  }
  map_each<T>(to, a, b, count,
              [=](T x, T y) STREW_LAMBDA { return exp_nonpositive(difference(x, y)); });
}

void map(Step step, Type type, Byte* to, const Byte* a, const Byte* b, size_t count) {
  (type == Type::kF32 ? map_as<float> : map_as<double>)(step, to, a, b, count);
}

template <class To, class From>
void convert(Byte* __restrict to, const Byte* __restrict from, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    store(to + i * sizeof(To), number_cast<To>(load<From>(from + i * sizeof(From))));
  }
}

// The conversions that ordinary calls make: 16-bit floats, widened sums and means of integers.
ConvertLoop choose_convert(Type to, Type from) {
  if (to == Type::kF32 && from == Type::kF16) return convert<float, Half>;
  if (to == Type::kF32 && from == Type::kBF16) return convert<float, BFloat>;
  if (to == Type::kF16 && from == Type::kF32) return convert<Half, float>;
  if (to == Type::kBF16 && from == Type::kF32) return convert<BFloat, float>;
  if (to == Type::kF64 && from == Type::kF32) return convert<double, float>;
  if (to == Type::kF32 && from == Type::kF64) return convert<float, double>;
  if (to == Type::kI32 && from == Type::kI64) return convert<int32_t, int64_t>;
  return visit(from, [=](auto tag) -> ConvertLoop {
    using From = decltype(tag);
    if constexpr (kIsInteger<From> || kSame<From, Bool>) {
      if (to == Type::kI64 || to == Type::kU64) return convert<int64_t, From>;
      if (to == Type::kF64) return convert<double, From>;
    } else if constexpr (kIsHalf<From>) {
      if (to == Type::kF64) return convert<double, From>;
    }
    return nullptr;
  });
}

}  // namespace
}  // namespace strew::STREW_TARGET
