// Loops that read 1-D indices themselves. With one value a row and a table in cache, making ids
// first would cost as much as the work. With embedding bags, memory would stand idle meanwhile.
#pragma once

#include "combine.h"

namespace strew::STREW_TARGET {
namespace {

struct Overwrite {};

// While an index repeats, its total stays in a register.
template <class Op, class T, class Index>
size_t scatter_runs(const Direct& direct) {
  const Direct d = direct;
  const Index* const indices = reinterpret_cast<const Index*>(d.indices);
  size_t i = 0;
  while (i < d.count) {
    const Index id = read_once(indices + i);
    if (uint64_t(id) - d.low >= d.high - d.low) break;
    Piece<T, sizeof(T)> total(d.table + size_t(id) * sizeof(T));
    do {
      hint(indices + i, kStreamAhead);
      hint(d.source + i * sizeof(T), kStreamAhead);
      total.template combine<Op>(d.source + i * sizeof(T));
    } while (++i < d.count && indices[i] == id);
    total.write(d.table + size_t(id) * sizeof(T));
  }
  return i;
}

template <class Op, class T, class Index, bool kScalar>
size_t scatter_direct(const Direct& direct) {
  if constexpr (!kScalar && kIsFloat<T>) {
    if (has_long_runs(reinterpret_cast<const Index*>(direct.indices), direct.count, 6))
      return scatter_runs<Op, T, Index>(direct);
  }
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

// Overwriting from the last update to the first leaves the first. After an index out of range the
// caller must do them all again.
template <class T, class Index>
size_t scatter_first(const Direct& direct) {
  const Direct d = direct;
  const Index* const indices = reinterpret_cast<const Index*>(d.indices);
  for (size_t i = d.count; i-- > 0;) {
    const uint64_t id = uint64_t(read_once(indices + i));
    if (__builtin_expect(id - d.low >= d.high - d.low, 0)) return 0;
    store(d.table + size_t(id) * sizeof(T), load<T>(d.source + i * sizeof(T)));
  }
  return d.count;
}

template <size_t kBytes, class Index>
size_t gather_direct(const Direct& direct) {
  Byte* const out = direct.table;
  const Byte* const values = direct.source;
  const auto ahead = [=](size_t i) STREW_LAMBDA {
    for (size_t at = 0; at < 8 * kBytes; at += kCacheLine)
      prefetch(out + i * kBytes + at, kStreamAhead);
  };
  return walk_indices<Index>(direct, ahead, [=](size_t i, Id id) STREW_LAMBDA {
    __builtin_memcpy(out + i * kBytes, values + id * kBytes, kBytes);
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
  if (reduce == Reduce::kFirst) return scatter_first<Bits<T>, Index>;
  if (reduce == Reduce::kProd) {
    return kIsFloat<T> ? scatter_direct<Product, Either<kIsFloat<T>, T, float>, Index, false>
                       : nullptr;
  }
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
    default: break;
  }
  // The other integers are summed and moved by their size alone.
  if (scalar || type == Type::kBool || type > Type::kU64) return nullptr;
  return visit_integer(type, [=](auto tag) -> DirectLoop {
    using T = Bits<decltype(tag)>;
    if (reduce == Reduce::kSum) return scatter_direct<Sum, T, Index, false>;
    return reduce == Reduce::kLast ? scatter_direct<Overwrite, T, Index, false> : nullptr;
  });
}

DirectLoop choose_scatter_direct(Reduce reduce, Type type, bool scalar, Type index) {
  if (index == Type::kI32) return scatter_direct_by_type<int32_t>(reduce, type, scalar);
  return index == Type::kI64 ? scatter_direct_by_type<int64_t>(reduce, type, scalar) : nullptr;
}

template <class Index>
DirectLoop gather_direct_for(size_t row_bytes) {
  switch (row_bytes) {
    case 1: return gather_direct<1, Index>;
    case 2: return gather_direct<2, Index>;
    case 4: return gather_direct<4, Index>;
    case 8: return gather_direct<8, Index>;
    case 12: return gather_direct<12, Index>;
    case 16: return gather_direct<16, Index>;
    case 32: return gather_direct<32, Index>;
    default: return nullptr;
  }
}

DirectLoop choose_gather_direct(size_t row_bytes, Type index) {
  if (index == Type::kI32) return gather_direct_for<int32_t>(row_bytes);
  return index == Type::kI64 ? gather_direct_for<int64_t>(row_bytes) : nullptr;
}

template <class T, class Index, class Row>
size_t sum_bags(const Bags& bags) {
  const Bags b = bags;
  const Index* const targets = reinterpret_cast<const Index*>(b.targets);
  const Row* const rows = reinterpret_cast<const Row*>(b.rows);
  const size_t ahead = 2 * rows_ahead(b.row_bytes);  // There are no targets to fetch.
  constexpr size_t kMost = min<size_t>(8 * kVectorBytes, 256);
  const bool aligned = (reinterpret_cast<uintptr_t>(b.source) | b.source_stride) % kCacheLine == 0;
  size_t begin = 0;
  while (begin < b.count) {
    const Index id = read_once(targets + begin);
    if (uint64_t(id) - b.low >= b.high - b.low) break;
    hint(targets + begin, 8 * kCacheLine);
    hint(rows + begin, 8 * kCacheLine);
    Byte* const cell = b.table + size_t(id) * b.row_bytes;
    size_t end = b.count;  // The first piece finds where the bag ends.
    for_each_piece<kMost, sizeof(T)>(b.row_bytes, [&](auto size, size_t at) STREW_LAMBDA {
      Piece<T, size.value> total(cell + at);
      size_t i = begin;
      if (at == 0) {
        const bool has_more_lines = b.row_bytes > size.value || !aligned;
        for (; i < end && targets[i] == id; ++i) {
          const uint64_t row = uint64_t(read_once(rows + i));
          if (__builtin_expect(row >= b.source_rows, 0)) break;
          const size_t coming = size_t(rows[min(i + ahead, b.count - 1)]) * b.source_stride;
          const Byte* const next = reinterpret_cast<const Byte*>(uintptr_t(b.source) + coming);
#pragma GCC unroll 4
          for (size_t line = 0; line < size.value; line += kCacheLine) prefetch(next, line);
          if (has_more_lines) prefetch_row(next, size.value - 1, b.row_bytes - size.value + 1);
          total.template combine<Sum>(b.source + size_t(row) * b.source_stride);
        }
      } else {
        for (; i < end; ++i) {
          const uint64_t row = uint64_t(read_once(rows + i));
          if (row >= b.source_rows) break;
          total.template combine<Sum>(b.source + size_t(row) * b.source_stride + at);
        }
      }
      total.write(cell + at);
      end = i;
    });
    if (end == begin) break;
    if (b.counts) b.counts[id] += end - begin;
    begin = end;
  }
  return begin;
}

// A sparse matrix times a vector. Where bags are long enough, their totals stay in a register.
template <class T, class Index, class Row, bool kWeighted>
size_t sum_items(const Bags& bags) {
  const Bags b = bags;
  const Index* const targets = reinterpret_cast<const Index*>(b.targets);
  const Row* const rows = reinterpret_cast<const Row*>(b.rows);
  const T* const source = reinterpret_cast<const T*>(b.source);
  const T* const weights = reinterpret_cast<const T*>(b.weights);
  T* const cells = reinterpret_cast<T*>(b.table) + b.low;
  const uint64_t span = b.high - b.low;
  size_t i = 0;
  if (has_long_runs(targets, b.count, 1)) {
    constexpr size_t kAhead = 32;
    const size_t end = b.count - kAhead;
    const bool far = b.source_rows * sizeof(T) > kLastCacheBytes;
    while (i < end) {
      const Index id = read_once(targets + i);
      if (uint64_t(id) - b.low >= span) return i;
      T total = cells[uint64_t(id) - b.low];
      hint(targets + i, kStreamAhead / 2);
      hint(rows + i, kStreamAhead / 2);
      uint64_t row;
      do {
        if ((row = uint64_t(read_once(rows + i))) >= b.source_rows) break;
        if (far) hint(source, size_t(rows[i + kAhead]) * sizeof(T));
        total = Sum::apply<T>(total, kWeighted ? source[row] * weights[i] : source[row]);
      } while (++i < end && targets[i] == id);
      cells[uint64_t(id) - b.low] = total;
      if (row >= b.source_rows) return i;
    }
  }
#pragma GCC unroll 4
  for (; i < b.count; ++i) {
    const uint64_t id = uint64_t(read_once(targets + i)) - b.low;
    const uint64_t row = uint64_t(read_once(rows + i));
    if (__builtin_expect(id >= span || row >= b.source_rows, 0)) return i;
    cells[id] = Sum::apply<T>(cells[id], kWeighted ? source[row] * weights[i] : source[row]);
  }
  return b.count;
}

template <class T, class Index, class Row>
size_t sum_any_items(const Bags& bags) {
  return (bags.weights ? sum_items<T, Index, Row, true> : sum_items<T, Index, Row, false>)(bags);
}

BagsLoop choose_sum_bags(Type type, size_t width, Type targets, Type rows) {
  const auto is_usual = [](Type index) { return index == Type::kI32 || index == Type::kI64; };
  if (!is_usual(targets) || !is_usual(rows)) return nullptr;
  const auto choose = [=](auto value, auto target, auto row) -> BagsLoop {
    using T = decltype(value);
    if (width == 1) return sum_any_items<T, decltype(target), decltype(row)>;
// This one prefetches by unchecked indices, which in WebAssembly would be a real load.
#ifndef __wasm__
    if (width * sizeof(T) >= kCacheLine) return sum_bags<T, decltype(target), decltype(row)>;
#endif
    return nullptr;
  };
  const auto by_rows = [=](auto value, auto target) {
    return rows == Type::kI32 ? choose(value, target, int32_t{}) : choose(value, target, int64_t{});
  };
  const auto by_targets = [=](auto value) {
    return targets == Type::kI32 ? by_rows(value, int32_t{}) : by_rows(value, int64_t{});
  };
  return type == Type::kF32 ? by_targets(0.f) : type == Type::kF64 ? by_targets(0.0) : nullptr;
}

}  // namespace
}  // namespace strew::STREW_TARGET
