// Loops that read 1-D indices themselves. With one value a row and a table in cache, making ids
// first would cost as much as the work.
#pragma once

#include "combine.h"

namespace strew::STREW_TARGET {
namespace {

struct Overwrite {};

// While an index repeats, its total stays in a register. The values are of S, and the totals of T.
template <class Op, class T, class S, class Index>
size_t scatter_repeats(const Direct& direct) {
  const Direct d = direct;
  const Index* const indices = reinterpret_cast<const Index*>(d.indices);
  size_t i = 0;
  while (i < d.count) {
    const Index id = read_once(indices + i);
    if (uint64_t(id) - d.low >= d.high - d.low) break;
    const size_t first = i, end = d.runs ? min(d.count, i + d.runs->room(Id(id))) : d.count;
    Piece<T, sizeof(T)> total(d.table + size_t(id) * sizeof(T));
    do {
      hint(indices + i, kStreamAhead);
      hint(d.source + i * sizeof(S), kStreamAhead);
      const T value = number_cast<T>(load<S>(d.source + i * sizeof(S)));
      total.template combine<Op>(reinterpret_cast<const Byte*>(&value));
    } while (++i < end && indices[i] == id);
    total.write(d.table + size_t(id) * sizeof(T));
    if (d.runs) d.runs->note(Id(id), i - first);
  }
  return i;
}

template <class T, class S, class Index>
size_t sum_between_ends(const Direct& direct) {
  Byte* const cells = direct.table;
  const Byte* const values = direct.source;
  const uint32_t* ends = direct.run_ends;
  size_t next = *ends;
  const auto ahead = [=](size_t i) STREW_LAMBDA { prefetch(values + i * sizeof(S), kStreamAhead); };
  return walk_indices<Index>(direct, ahead, [&, cells, values](size_t i, Id id) STREW_LAMBDA {
    const T value = number_cast<T>(load<S>(values + i * sizeof(S)));
    combine_piece<Sum, T, sizeof(T)>(cells + id * sizeof(T), reinterpret_cast<const Byte*>(&value));
    if (__builtin_expect(i == next, 0)) direct.runs->log_total(id), next = *++ends;
  });
}

template <class Index>
bool ascend_in_short_runs(const Index* indices, size_t count, Id high) {
  // A longer stretch of one index would cover two places that are half a run apart.
  constexpr size_t kStep = kRunLength / 2;
  Index fails = count && (indices[0] < 0 || uint64_t(indices[count - 1]) >= high);
  for (size_t at = 0; at + 1 < count && !fails; at += kStep) {
    const size_t end = min(at + kStep, count - 1);
    for (size_t i = at; i < end; ++i) fails |= indices[i] > indices[i + 1];
    fails |= end == at + kStep && indices[at] == indices[end];
  }
  return !fails;
}

bool fit_one_run(Type index, const Byte* indices, size_t count, Id high) {
  return index == Type::kI32
             ? ascend_in_short_runs(reinterpret_cast<const int32_t*>(indices), count, high)
             : index == Type::kI64 &&
                   ascend_in_short_runs(reinterpret_cast<const int64_t*>(indices), count, high);
}

template <class Op, class T, class S, class Index, bool kScalar = false, bool kRuns = false>
size_t scatter_direct(const Direct& direct) {
  if constexpr (kIsFloat<T> && !kRuns) {
    if constexpr (kSame<Op, Sum>) {
      if (direct.run_ends) return sum_between_ends<T, S, Index>(direct);
    }
    if (has_long_runs(reinterpret_cast<const Index*>(direct.indices), direct.count, 6)) {
      return scatter_repeats<Op, T, S, Index>(direct);
    }
    if constexpr (kSame<Op, Sum>) {
      if (direct.runs) return scatter_direct<Op, T, S, Index, false, true>(direct);
    }
  }
  const Id low = direct.low;
  Byte* const cells = direct.table + low * sizeof(T);
  Byte* const lengths = kRuns ? direct.runs->lengths + low : nullptr;
  const Byte* const values = direct.source;
  const S scalar = load<S>(values);
  const auto ahead = [=](size_t i) STREW_LAMBDA {
    if (!kScalar) prefetch(values + i * sizeof(S), kStreamAhead);
  };
  return walk_indices<Index>(direct, ahead, [=, &direct](size_t i, Id id) STREW_LAMBDA {
    const T value = number_cast<T>(kScalar ? scalar : load<S>(values + i * sizeof(S)));
    if constexpr (kSame<Op, Overwrite>) {
      store(cells + id * sizeof(T), value);
    } else if constexpr (kIsInteger<T> && kSame<Op, Sum>) {
      T sum;
      const bool wraps = __builtin_add_overflow(load<T>(cells + id * sizeof(T)), value, &sum);
      store(cells + id * sizeof(T), sum);
      if (__builtin_expect(wraps, 0)) direct.wrapped->raise();
    } else {
      combine_piece<Op, T, sizeof(T)>(cells + id * sizeof(T),
                                      reinterpret_cast<const Byte*>(&value));
    }
    if (kRuns && __builtin_expect(++lengths[id] % kRunLength == 0, 0)) direct.runs->close(low + id);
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

// Sums that widen their values: of bools and integers, of 16-bit floats, and for float32's mean.
template <class T, class Index>
DirectLoop widening_sum(Type source) {
  return visit(source, [](auto tag) -> DirectLoop {
    using S = decltype(tag);
    constexpr bool kCounts =
        kSame<T, int64_t> && sizeof(S) < 8 && (kIsInteger<S> || kSame<S, Bool>);
    constexpr bool kUnsigned = kSame<S, uint8_t> || kSame<S, uint16_t> || kSame<S, uint32_t>;
    if constexpr (kCounts || (kSame<T, uint64_t> && kUnsigned) || (kSame<T, float> && kIsHalf<S>) ||
                  (kSame<T, double> && kSame<S, float>)) {
      return scatter_direct<Sum, T, S, Index>;
    } else {
      return nullptr;
    }
  });
}

template <class Index>
DirectLoop scatter_direct_for(Reduce reduce, Type total, Type source, bool scalar) {
  return visit(total, [=](auto tag) -> DirectLoop {
    using T = decltype(tag);
    if constexpr (kIsInteger<T> || kIsFloat<T>) {
      if constexpr (kSame<T, int32_t> || kSame<T, int64_t>) {
        if (scalar && reduce == Reduce::kSum) return scatter_direct<Sum, T, T, Index, true>;
      }
      if (scalar || (source != total && reduce != Reduce::kSum)) return nullptr;
      if (source != total) return widening_sum<T, Index>(source);
      if (reduce == Reduce::kSum) return scatter_direct<Sum, T, T, Index>;
      if (reduce == Reduce::kLast) return scatter_direct<Overwrite, Bits<T>, Bits<T>, Index>;
      if constexpr (kIsFloat<T>) {
        if (reduce == Reduce::kProd) return scatter_direct<Product, T, T, Index>;
      }
      if constexpr (sizeof(T) >= 4 && !kSame<T, Bits<T>>) {
        if (reduce == Reduce::kFirst) return scatter_first<Bits<T>, Index>;
        if (reduce == Reduce::kMin) return scatter_direct<Extreme<false>, T, T, Index>;
        if (reduce == Reduce::kMax) return scatter_direct<Extreme<true>, T, T, Index>;
      }
    }
    return nullptr;
  });
}

DirectLoop choose_scatter_direct(Reduce reduce, Type total, Type source, bool scalar, Type index) {
  if (index == Type::kI32) return scatter_direct_for<int32_t>(reduce, total, source, scalar);
  return index == Type::kI64 ? scatter_direct_for<int64_t>(reduce, total, source, scalar) : nullptr;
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

}  // namespace
}  // namespace strew::STREW_TARGET
