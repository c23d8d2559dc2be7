// Float sums of rows that are widened or weighted as they are added, with no buffer between.
#pragma once

#include "combine.h"

namespace strew::STREW_TARGET {
namespace {

// Adds a row of S to `bytes` of totals. scale(piece, offset) may first change each piece of it.
template <class T, class S, class Scale>
STREW_INLINE void add_row(Byte* to, const Byte* from, size_t bytes, Scale scale) {
  for_each_piece<kCacheLine, sizeof(T)>(bytes, [&](auto size, size_t at) STREW_LAMBDA {
    Piece<T, size.value> total(to + at), term(from + at / (sizeof(T) / sizeof(S)), S{});
    scale(term, at);
#pragma GCC unroll 4
    for (size_t part = 0; part < total.kRegisters; ++part) {
      total.parts[part] = Sum::apply<T>(total.parts[part], term.parts[part]);
    }
    total.write(to + at);
  });
}

template <class T, class S>
void add_widened(const Transfer& transfer, size_t, const Byte*, const Id*) {
  const size_t bytes = transfer.row_bytes;
  walk_rows<false, 2>(transfer, [=](Byte* to, const Byte* from) STREW_LAMBDA {
    add_row<T, S>(to, from, bytes, [](auto&, size_t) STREW_LAMBDA {});
  });
}

// A kHead of 0 means heads of any size in bytes.
template <class T, class S, size_t kHead>
void add_by_heads(const Transfer& transfer, size_t heads, const Byte* all_weights,
                  const Id* listed) {
  constexpr size_t kRatio = sizeof(T) / sizeof(S);
  const size_t head_bytes = kHead ? kHead : transfer.row_bytes / heads;
  size_t i = 0;
  walk_rows<false, kRatio>(transfer, [&](Byte* to, const Byte* from) STREW_LAMBDA {
    const T* weights = reinterpret_cast<const T*>(all_weights) + (listed ? listed[i] : i) * heads;
    ++i;
    for (size_t head = 0; head < heads; ++head, to += head_bytes, from += head_bytes / kRatio) {
      const T weight = weights[head];
      add_row<T, S>(to, from, head_bytes, [=](auto& term, size_t) STREW_LAMBDA {
#pragma GCC unroll 4
        for (auto& part : term.parts) part *= weight;
      });
    }
  });
}

// With a weight for each value, the weights are a third row.
template <class T, class S>
void add_products(const Transfer& transfer, const Byte* all_weights, const Id* listed) {
  const size_t bytes = transfer.row_bytes, count = transfer.count;
  const size_t ahead = transfer.far ? rows_ahead(bytes) : count;
  size_t i = 0;
  const auto offset = [=](size_t n) STREW_LAMBDA { return (listed ? listed[n] : n) * bytes; };
  walk_rows<false, sizeof(T) / sizeof(S)>(transfer, [&](Byte* to, const Byte* from) STREW_LAMBDA {
    if (i + ahead < count) prefetch_row(all_weights, offset(i + ahead), bytes);
    const Byte* const weights = all_weights + offset(i++);
    add_row<T, S>(to, from, bytes, [=](auto& term, size_t at) STREW_LAMBDA {
      term.template combine<Product>(weights + at);
    });
  });
}

template <class T, class S>
void add_weighted(const Transfer& transfer, size_t heads, const Byte* weights, const Id* listed) {
  if (heads > 1 && transfer.row_bytes == heads * sizeof(T)) {
    return add_products<T, S>(transfer, weights, listed);
  }
  // Attention heads are often 8 or 16 wide, too short to pay for working out their pieces.
  if constexpr (kSame<S, float>) {
    if (transfer.row_bytes == 32 * heads) {
      return add_by_heads<T, S, 32>(transfer, heads, weights, listed);
    }
    if (transfer.row_bytes == 64 * heads) {
      return add_by_heads<T, S, 64>(transfer, heads, weights, listed);
    }
  }
  add_by_heads<T, S, 0>(transfer, heads, weights, listed);
}

WeightedLoop choose_weighted(Type total, Type source, bool weighted) {
  if (total == Type::kF32 && source == Type::kBF16) {
    return weighted ? add_weighted<float, BFloat> : add_widened<float, BFloat>;
  }
  if (!weighted) {
    return total == Type::kF64 && source == Type::kF32 ? add_widened<double, float> : nullptr;
  }
  if (total != source) return nullptr;
  return total == Type::kF32   ? add_weighted<float, float>
         : total == Type::kF64 ? add_weighted<double, double>
                               : nullptr;
}

}  // namespace
}  // namespace strew::STREW_TARGET
