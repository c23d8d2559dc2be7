// Loops that combine updates into a table. Vectors run across a row and never along the updates,
// so every instruction set does the same arithmetic in the same order.
#pragma once

#include "sum.h"
#include "walk.h"

namespace strew::STREW_TARGET {
namespace {

struct Product {
  template <class T, class V>
  static STREW_INLINE V apply(V a, V b) {
    return a * b;
  }
};

// OR and AND. NumPy counts any byte but 0 as true.
template <bool kAny>
struct Logical {
  template <class T, class V>
  static STREW_INLINE V apply(V a, V b) {
    return V(kAny ? (a | b) != 0 : (a != 0) & (b != 0)) & 1;
  }
};

// IEEE 754's minimum and maximum: -0 is below +0, and any NaN gives the standard NaN.
template <bool kLargest>
struct Extreme {
  template <class V>
  static STREW_INLINE V pick(V a, V b) {
    if constexpr (kLargest) {
      return a > b ? a : b;
    } else {
      return a < b ? a : b;
    }
  }

  template <class T, class V>
  static STREW_INLINE V apply(V a, V b) {
    if constexpr (kIsFloat<T>) {
      // The two picks differ only for a NaN, or for zeros of opposite sign.
      using U = Vector<Bits<T>, sizeof(V)>;
      const U one = bit_cast<U>(pick(a, b)), other = bit_cast<U>(pick(b, a));
      const V best = bit_cast<V>(kLargest ? one & other : one | other);
      constexpr Bits<T> kNan = Bits<T>(sizeof(T) == 4 ? 0x7FC00000 : 0x7FF8000000000000);
      return ((a == a) & (b == b)) ? best : bit_cast<V>(U{} + kNan);
    } else {
      return pick(a, b);
    }
  }
};

// Only the common reductions get special loops, which keeps the build short and the code small.
template <class Op, class T>
constexpr bool kCommon = sizeof(T) >= 4 && !kSame<Op, Product>;

template <class Op, class T, size_t kBytes>
STREW_INLINE void combine_piece(Byte* to, const Byte* from, Flag* wrapped = nullptr) {
  if constexpr (kBytes == sizeof(T) && kSame<Op, Sum>) {
    Sum::add_to(to, load<T>(from), wrapped);
  } else {
    Piece<T, kBytes> piece(to);
    piece.template combine<Op>(from, wrapped);
    piece.write(to);
  }
}

template <class Op, class T, size_t kWidth>
void combine_items(const Transfer& transfer) {
  constexpr size_t kBytes = kWidth * sizeof(T);
  Flag* const wrapped = transfer.wrapped;
  walk_items<kBytes>(transfer, [=](Byte* to, const Byte* from) STREW_LAMBDA {
    for_each_piece<32, sizeof(T)>(kBytes, [&](auto size, size_t at) STREW_LAMBDA {
      combine_piece<Op, T, size.value>(to + at, from + at, wrapped);
    });
  });
}

// The id that at least four of five evenly spaced updates have, or kDropped.
STREW_INLINE Id hot_id(const Id* ids, size_t count) {
  if (count < 64) return kDropped;
  const size_t step = count / 5;
  const Id id = ids[0] == ids[step] ? ids[0] : ids[2 * step];
  size_t found = 0;
  for (size_t i = 0; i < 5; ++i) found += ids[i * step] == id;
  return found >= 4 ? id : kDropped;
}

// A hot cell's total stays in a register, where each update would wait for the last one's store.
template <class Op, class T>
void combine_around(const Transfer& transfer, Id hot) {
  Byte* const cell = transfer.table + hot * sizeof(T);
  Piece<T, sizeof(T)> total(cell);
  walk_items<sizeof(T)>(transfer, [&](Byte* to, const Byte* from) STREW_LAMBDA {
    if (__builtin_expect(to == cell, 1)) return total.template combine<Op>(from);
    combine_piece<Op, T, sizeof(T)>(to, from);
  });
  total.write(cell);
}

template <class Op, class T>
void combine_rows(const Transfer& transfer) {
  const size_t bytes = transfer.row_bytes;
  if constexpr (kCommon<Op, T> && kIsFloat<T>) {
    const Id hot = bytes == sizeof(T) ? hot_id(transfer.to, transfer.count) : kDropped;
    if (hot != kDropped) return combine_around<Op, T>(transfer, hot);
  }
  if (bytes == sizeof(T)) return combine_items<Op, T, 1>(transfer);
  // The scores of eight attention heads.
  if constexpr (kCommon<Op, T> && kSame<T, float>) {
    if (bytes == 8 * sizeof(T)) return combine_items<Op, T, 8>(transfer);
  }
  // Points and normals.
  if constexpr (kIsFloat<T> && kSame<Op, Sum>) {
    if (bytes == 2 * sizeof(T)) return combine_items<Op, T, 2>(transfer);
    if (bytes == 3 * sizeof(T)) return combine_items<Op, T, 3>(transfer);
    if (bytes == 4 * sizeof(T)) return combine_items<Op, T, 4>(transfer);
  }
  Flag* const wrapped = transfer.wrapped;
  walk_rows(transfer, [=](Byte* to, const Byte* from) STREW_LAMBDA {
    for_each_piece<kCacheLine, sizeof(T)>(bytes, [&](auto size, size_t at) STREW_LAMBDA {
      combine_piece<Op, T, size.value>(to + at, from + at, wrapped);
    });
  });
}

template <class Op, class T>
void combine_runs(const Transfer& transfer) {
  const Transfer t = transfer;
  const auto origin = [&](size_t i)
                          STREW_LAMBDA { return (t.from ? t.from[i] : i) * t.source_stride; };
  // Rows that lie in order are a stream, which the hardware prefetches unless they are wide.
  const bool warm = t.far && (t.from || t.row_bytes >= kCacheLine);
  const size_t ahead = warm ? min(rows_ahead(t.row_bytes), t.count) : t.count;
  for (size_t i = 0; warm && i < ahead; ++i) prefetch_row(t.source, origin(i), t.row_bytes);

  constexpr size_t kMost = min<size_t>(8 * kVectorBytes, 256);
  for (size_t begin = 0, end = 0; begin < t.count; begin = end) {
    const Id id = t.to[begin];
    Byte* const row = t.table + id * t.row_bytes;
    for_each_piece<kMost, sizeof(T)>(t.row_bytes, [&](auto size, size_t at) STREW_LAMBDA {
      Piece<T, size.value> total(row + at);
      const size_t warm_until = at == 0 ? t.count - ahead : 0;
      size_t i = begin;
      do {
        if (i < warm_until) {
          hint(t.upcoming, i * t.upcoming_step);
          prefetch_row(t.source, origin(i + ahead), t.row_bytes);
        }
        total.template combine<Op>(t.source + origin(i) + at, t.wrapped);
      } while (++i < t.count && t.to[i] == id);
      total.write(row + at);
      end = i;
    });
  }
}

template <class T>
void multiply_complex_rows(const Transfer& transfer) {
  const size_t bytes = transfer.row_bytes;
  walk_rows(transfer, [=](Byte* to, const Byte* from) STREW_LAMBDA {
    for (size_t at = 0; at < bytes; at += sizeof(T)) {
      store(to + at, load<T>(to + at) * load<T>(from + at));
    }
  });
}

template <class Op, class T>
Combiner loops_for() {
  if constexpr (kCommon<Op, T>) {
    return {combine_rows<Op, T>, combine_runs<Op, T>};
  } else {
    return {combine_rows<Op, T>, combine_rows<Op, T>};
  }
}

Combiner combiner(Reduce reduce, Type type) {
  return visit(type, [=](auto tag) -> Combiner {
    using T = decltype(tag);
    if constexpr (kSame<T, Bool>) {
      const bool any = reduce == Reduce::kSum || reduce == Reduce::kMax;
      return any ? loops_for<Logical<true>, uint8_t>() : loops_for<Logical<false>, uint8_t>();
    } else if constexpr (kIsComplex<T>) {
      if (reduce == Reduce::kSum) return loops_for<Sum, decltype(T::real)>();
      return {multiply_complex_rows<T>, multiply_complex_rows<T>};
    } else if constexpr (kIsHalf<T>) {
      return {};
    } else {
      if (reduce == Reduce::kMin) return loops_for<Extreme<false>, T>();
      if (reduce == Reduce::kMax) return loops_for<Extreme<true>, T>();
      if (reduce == Reduce::kSum) return loops_for<Sum, T>();
      // Unsigned arithmetic wraps, and has the same bits as signed.
      return loops_for<Product, Either<kIsFloat<T>, T, Bits<T>>>();
    }
  });
}

}  // namespace
}  // namespace strew::STREW_TARGET
