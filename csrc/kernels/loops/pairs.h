// Loops over pairs of rows from two tables, for the gradients in ../gradients.cpp.
#pragma once

#include "combine.h"

namespace strew::STREW_TARGET {
namespace {

// Calls body(i, the offset of its left row, the offset of its right row) for each pair.
template <class Body>
STREW_INLINE void walk_pairs(const Pairs& p, Body body) {
  const auto warm = [&](size_t i) STREW_LAMBDA {
    for (const Byte* table : p.left) {
      if (table) prefetch_row(table, p.left_rows[i] * p.row_bytes, p.row_bytes);
    }
    for (const Byte* table : p.right) {
      if (table) prefetch_row(table, p.right_rows[i] * p.row_bytes, p.row_bytes);
    }
  };
  pipeline(p.count, p.far ? rows_ahead(p.row_bytes) : 0, warm, [&](size_t i) STREW_LAMBDA {
    body(i, p.left_rows[i] * p.row_bytes, p.right_rows[i] * p.row_bytes);
  });
}

// Adds the upper half of the values to the lower, until one is left.
template <class T, size_t kBytes>
STREW_INLINE T fold(const Byte* values) {
  if constexpr (kBytes == 2 * sizeof(T)) {
    return load<T>(values) + load<T>(values + sizeof(T));
  } else {
    using Side = Vector<T, kBytes / 2>;
    const Side sum = load<Side>(values) + load<Side>(values + kBytes / 2);
    return fold<T, kBytes / 2>(reinterpret_cast<const Byte*>(&sum));
  }
}

// Every instruction set keeps the same 32 bytes of partial sums, and so gives the same bits.
template <class T>
struct PartialSums {
  static constexpr size_t kBytes = 32, kPartBytes = min(kBytes, kVectorBytes);
  using Part = Vector<T, kPartBytes>;
  Part parts[kBytes / kPartBytes] = {};

  // The products of up to one run of steps.
  static STREW_INLINE PartialSums of_run(const Byte* a, const Byte* b, size_t bytes) {
    PartialSums sums;
    for (size_t at = 0; at < bytes; at += kBytes) {
#pragma GCC unroll 2
      for (size_t part = 0; part < kBytes; part += kPartBytes) {
        sums.parts[part / kPartBytes] += load<Part>(a + at + part) * load<Part>(b + at + part);
      }
    }
    return sums;
  }

  static PartialSums of_runs(const Byte* a, const Byte* b, size_t bytes) {
    if (bytes <= kBytes * kRunLength) return of_run(a, b, bytes);
    size_t step = kBytes * kRunLength;
    while ((bytes - 1) / kRunLength >= step) step *= kRunLength;
    PartialSums sums;
    for (size_t at = 0; at < bytes; at += step) {
      const PartialSums more = of_runs(a + at, b + at, min(step, bytes - at));
      for (size_t i = 0; i < kBytes / kPartBytes; ++i) sums.parts[i] += more.parts[i];
    }
    return sums;
  }
};

template <class T>
STREW_INLINE T dot(const Byte* a, const Byte* b, size_t bytes) {
  using Sums = PartialSums<T>;
  size_t at = bytes / Sums::kBytes * Sums::kBytes;
  const Sums sums =
      at <= Sums::kBytes * kRunLength ? Sums::of_run(a, b, at) : Sums::of_runs(a, b, at);
  T total = fold<T, Sums::kBytes>(reinterpret_cast<const Byte*>(sums.parts));
  for (; at < bytes; at += sizeof(T)) total += load<T>(a + at) * load<T>(b + at);
  return total;
}

template <class T>
void dots_as(const Pairs& pairs, size_t heads, Byte* out) {
  const Pairs p = pairs;
  const size_t head_bytes = p.row_bytes / heads;
  if (head_bytes == sizeof(T)) {
    return walk_pairs(p, [&](size_t i, size_t left, size_t right) STREW_LAMBDA {
      for_each_piece<kCacheLine, sizeof(T)>(p.row_bytes, [&](auto size, size_t at) STREW_LAMBDA {
        Piece<T, size.value> product(p.left[0] + left + at);
        product.template combine<Product>(p.right[0] + right + at);
        product.write(out + i * p.row_bytes + at);
      });
    });
  }
  walk_pairs(p, [&](size_t, size_t left, size_t right) STREW_LAMBDA {
    for (size_t at = 0; at < p.row_bytes; at += head_bytes, out += sizeof(T)) {
      store(out, dot<T>(p.left[0] + left + at, p.right[0] + right + at, head_bytes));
    }
  });
}

void dots(Type type, const Pairs& pairs, size_t heads, Byte* out) {
  (type == Type::kF32 ? dots_as<float> : dots_as<double>)(pairs, heads, out);
}

// All ones where the two are equal or are both NaN.
template <class V>
STREW_INLINE auto matches(V a, V b) {
  return (a == b) | ((a != a) & (b != b));
}

template <class T, bool kLargest>
void count_winners_as(const Pairs& pairs) {
  const Pairs p = pairs;
  walk_pairs(p, [&](size_t, size_t left, size_t right) STREW_LAMBDA {
    for_each_piece<kVectorBytes, sizeof(T)>(p.row_bytes, [&](auto size, size_t at) STREW_LAMBDA {
      Byte* const bests = const_cast<Byte*>(p.left[0]) + left + at;
      Byte* const counts = const_cast<Byte*>(p.left[1]) + left + at;
      Piece<T, size.value> best(bests);
      Piece<Bits<T>, size.value> ties(counts);
      const auto value = best.load_part(p.right[0] + right + at, 0), old = best.parts[0];
      const auto wins = ~(kLargest ? value <= old : value >= old) & (old == old);
      const auto count = ties.parts[0];
      best.parts[0] = wins ? value : old;
      ties.parts[0] = (wins ? decltype(count){} : count) -
                      bit_cast<typename decltype(ties)::Register>(wins | matches(value, old));
      best.write(bests);
      ties.write(counts);
    });
  });
}

void count_winners(Type type, const Pairs& pairs, bool largest) {
  if (type == Type::kF32) {
    (largest ? count_winners_as<float, true> : count_winners_as<float, false>)(pairs);
  } else {
    (largest ? count_winners_as<double, true> : count_winners_as<double, false>)(pairs);
  }
}

template <class T>
void add_matches_as(const Pairs& pairs) {
  const Pairs p = pairs;
  walk_pairs(p, [&](size_t, size_t left, size_t right) STREW_LAMBDA {
    for_each_piece<kVectorBytes, sizeof(T)>(p.row_bytes, [&](auto size, size_t at) STREW_LAMBDA {
      Byte* const totals = const_cast<Byte*>(p.left[1]) + left + at;
      Piece<T, size.value> total(totals);
      const auto read = [&](const Byte* row) STREW_LAMBDA { return total.load_part(row + at, 0); };
      const auto value = read(p.right[1] + right);
      const auto same = matches(read(p.left[0] + left), read(p.right[0] + right));
      total.parts[0] = Sum::apply<T>(total.parts[0], same ? value : decltype(value){});
      total.write(totals);
    });
  });
}

void add_matches(Type type, const Pairs& pairs) {
  (type == Type::kF32 ? add_matches_as<float> : add_matches_as<double>)(pairs);
}

}  // namespace
}  // namespace strew::STREW_TARGET
