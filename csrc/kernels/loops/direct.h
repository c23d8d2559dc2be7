// Loops that read 1-D indices themselves. With one value a row and a table in cache, making ids
// first would cost as much as the work.
#pragma once

#include "combine.h"

namespace strew::STREW_TARGET {
namespace {

// Calls body(i, id) until an index is out of range, and returns how many it has done.
template <class Index, class Ahead, class Body>
STREW_INLINE size_t walk_indices(const Direct& direct, Ahead ahead, Body body) {
  const Index* const indices = reinterpret_cast<const Index*>(direct.indices);
  const uint64_t low = direct.low, span = direct.high - low;
  constexpr size_t kGroup = 8;
  const size_t whole = direct.count / kGroup * kGroup;
  for (size_t first = 0; first < whole; first += kGroup) {
    prefetch(indices + first, kStreamAhead);
    ahead(first);
#pragma GCC unroll 8
    for (size_t i = first; i < first + kGroup; ++i) {
      const uint64_t id = uint64_t(read_once(indices + i)) - low;
      if (__builtin_expect(id >= span, 0)) return i;
      body(i, Id(id));
    }
  }
  for (size_t i = whole; i < direct.count; ++i) {
    const uint64_t id = uint64_t(read_once(indices + i)) - low;
    if (id >= span) return i;
    body(i, Id(id));
  }
  return direct.count;
}

struct Overwrite {};

template <class Op, class T, class Index, bool kScalar>
size_t scatter_direct(const Direct& direct) {
  Byte* const cells = direct.table + direct.low * sizeof(T);
  const Byte* const values = direct.source;
  const T scalar = load<T>(values);
  const auto ahead = [=](size_t i) STREW_LAMBDA {
    if (!kScalar) prefetch(values + i * sizeof(T), kStreamAhead);
  };
  return walk_indices<Index>(direct, ahead, [=](size_t i, Id id) STREW_LAMBDA {
    const Byte* value = kScalar ? reinterpret_cast<const Byte*>(&scalar) : values + i * sizeof(T);
    if constexpr (kSame<Op, Overwrite>) {
      store(cells + id * sizeof(T), load<T>(value));
    } else {
      combine_piece<Op, T, sizeof(T)>(cells + id * sizeof(T), value);
    }
  });
}

template <class T, class Index>
size_t gather_direct(const Direct& direct) {
  Byte* const out = direct.table;
  const Byte* const values = direct.source;
  const auto ahead = [=](size_t i) STREW_LAMBDA { prefetch(out + i * sizeof(T), kStreamAhead); };
  return walk_indices<Index>(direct, ahead, [=](size_t i, Id id) STREW_LAMBDA {
    store(out + i * sizeof(T), load<T>(values + id * sizeof(T)));
  });
}

template <class T, class Index>
DirectLoop scatter_direct_for(Reduce reduce, bool scalar) {
  if (reduce == Reduce::kSum) {
    if constexpr (kIsFloat<T>) {
      return scalar ? nullptr : scatter_direct<Sum, T, Index, false>;
    } else {
      return scalar ? scatter_direct<Sum, Bits<T>, Index, true>
                    : scatter_direct<Sum, Bits<T>, Index, false>;
    }
  }
  if (scalar) return nullptr;
  if (reduce == Reduce::kMin) return scatter_direct<Extreme<false>, T, Index, false>;
  if (reduce == Reduce::kMax) return scatter_direct<Extreme<true>, T, Index, false>;
  return reduce == Reduce::kLast ? scatter_direct<Overwrite, Bits<T>, Index, false> : nullptr;
}

template <class Index>
DirectLoop scatter_direct_by_type(Reduce reduce, Type type, bool scalar) {
  switch (type) {
    case Type::kI32: return scatter_direct_for<int32_t, Index>(reduce, scalar);
    case Type::kI64: return scatter_direct_for<int64_t, Index>(reduce, scalar);
    case Type::kF32: return scatter_direct_for<float, Index>(reduce, scalar);
    case Type::kF64: return scatter_direct_for<double, Index>(reduce, scalar);
    default: return nullptr;
  }
}

DirectLoop choose_scatter_direct(Reduce reduce, Type type, bool scalar, Type index) {
  if (index == Type::kI32) return scatter_direct_by_type<int32_t>(reduce, type, scalar);
  return index == Type::kI64 ? scatter_direct_by_type<int64_t>(reduce, type, scalar) : nullptr;
}

DirectLoop choose_gather_direct(size_t row_bytes, Type index) {
  if (index != Type::kI32 && index != Type::kI64) return nullptr;
  const bool narrow = index == Type::kI32;
  if (row_bytes == 4)
    return narrow ? gather_direct<uint32_t, int32_t> : gather_direct<uint32_t, int64_t>;
  if (row_bytes == 8)
    return narrow ? gather_direct<uint64_t, int32_t> : gather_direct<uint64_t, int64_t>;
  return nullptr;
}

}  // namespace
}  // namespace strew::STREW_TARGET
