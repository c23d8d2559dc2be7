// Loops for sums of listed rows that read the indices themselves, since memory would stand idle
// while a block of ids is made. While a target repeats, its total stays in registers.
#pragma once

#include "combine.h"

namespace strew::STREW_TARGET {
namespace {

enum class Weights { kNone, kByEntry, kByHead };

// Each band walks the bag again, so AVX2 gives as many of its 16 registers as it can spare.
constexpr size_t kMostRegisters = kVectorBytes == 32 ? 12 : 8;

// As much of a row as fits in registers. The last of them may overlap the one before.
struct Band {
  // Adds the bag that starts at `begin`, but no entry from `end` on, and gives where it stopped.
  size_t (*add)(const Bags&, const Band&, Byte* cell, size_t begin, size_t end, int64_t id);
  size_t first, last;            // The offsets of those registers in a row of totals.
  size_t heads[kMostRegisters];  // The head that each is in.
  size_t ahead;                  // How many entries on to prefetch.
};

STREW_INLINE int64_t index_at(const Byte* indices, bool is_long, size_t i) {
  return is_long ? read_once(reinterpret_cast<const int64_t*>(indices) + i)
                 : read_once(reinterpret_cast<const int32_t*>(indices) + i);
}

template <class T, class S, Weights kWeights, size_t kBytes, size_t kRegisters>
size_t add_band(const Bags& b, const Band& band, Byte* cell, size_t i, size_t end, int64_t id) {
  constexpr size_t kRatio = sizeof(T) / sizeof(S), kSourceBytes = kBytes / kRatio;
  const Byte *const targets = b.targets, *const rows = b.rows;
  const Byte* const source = b.source + band.first / kRatio;
  const size_t last = band.last - band.first, stride = b.source_stride, final_entry = b.count - 1;
  const bool straddles = (reinterpret_cast<uintptr_t>(source) | stride) % kCacheLine != 0;
  const auto row_of = [&](size_t entry) STREW_LAMBDA {
    return rows ? uint64_t(index_at(rows, b.long_rows, entry)) : uint64_t{entry};
  };
  const auto offset = [=](size_t n)
                          STREW_LAMBDA { return n + 1 == kRegisters ? last : n * kBytes; };

  Vector<T, kBytes> totals[kRegisters];
#pragma GCC unroll 12
  for (size_t n = 0; n < kRegisters; ++n) {
    totals[n] = load<Vector<T, kBytes>>(cell + band.first + offset(n));
  }
  do {
    const uint64_t row = row_of(i);
    if (__builtin_expect(row >= b.source_rows, 0)) break;
    // That index is not checked yet, so its address is worked out as an integer.
    const size_t ahead = size_t(row_of(min(i + band.ahead, final_entry))) * stride;
    const Byte* coming = reinterpret_cast<const Byte*>(reinterpret_cast<uintptr_t>(source) + ahead);
    const Byte* values = source + size_t(row) * stride;
    // Or the compiler keeps an address for each line. Fewer instructions let more misses overlap.
    asm("" : "+r"(coming), "+r"(values));
#pragma GCC unroll 12
    for (size_t at = 0; at < kRegisters * kSourceBytes; at += kCacheLine) hint(coming, at);
    if (straddles) hint(coming, last / kRatio + kSourceBytes - 1);
    const T* const weights =
        kWeights == Weights::kNone ? nullptr : reinterpret_cast<const T*>(b.weights) + i * b.heads;
#pragma GCC unroll 12
    for (size_t n = 0; n < kRegisters; ++n) {
      auto term = load_as<T, S, kBytes>(values + offset(n) / kRatio);
      if constexpr (kWeights == Weights::kByEntry) term *= *weights;
      if constexpr (kWeights == Weights::kByHead) term *= weights[band.heads[n]];
      totals[n] = Sum::apply<T>(totals[n], term);
    }
  } while (++i < end && index_at(targets, b.long_targets, i) == id);
#pragma GCC unroll 12
  for (size_t n = 0; n < kRegisters; ++n) store(cell + band.first + offset(n), totals[n]);
  return i;
}

[[maybe_unused]] size_t sum_bands(const Bags& bags, const Band* bands, size_t band_count,
                                  size_t weight_bytes) {
  const Bags b = bags;
  size_t begin = 0;
  while (begin < b.count) {
    const int64_t id = index_at(b.targets, b.long_targets, begin);
    if (uint64_t(id) - b.low >= b.high - b.low) break;
    hint(b.targets, (begin + 128) << (2 + b.long_targets));
    if (b.rows) hint(b.rows, (begin + 128) << (2 + b.long_rows));
    if (b.weights) hint(b.weights, (begin + 128) * weight_bytes);
    Byte* const cell = b.table + size_t(id) * b.row_bytes;
    size_t end = b.runs ? min(b.count, begin + b.runs->room(Id(id))) : b.count;
    for (size_t n = 0; n < band_count && end > begin; ++n) {
      end = bands[n].add(b, bands[n], cell, begin, end, id);
    }
    if (end == begin) break;
    if (b.counts) b.counts[id] += end - begin;
    if (b.runs) b.runs->note(Id(id), end - begin);
    begin = end;
  }
  return begin;
}

template <class T, class S, Weights kWeights, size_t kBytes, size_t kMost = kMostRegisters>
decltype(Band::add) band_loop(size_t registers) {
  if constexpr (kMost > 1) {
    if (registers < kMost) return band_loop<T, S, kWeights, kBytes, kMost - 1>(registers);
  }
  return add_band<T, S, kWeights, kBytes, kMost>;
}

template <class T, class S, Weights kWeights>
size_t sum_wide_rows(const Bags& b) {
  // Attention heads are often only 32 bytes wide, and a register has one weight.
  constexpr size_t kBytes = min<size_t>(kVectorBytes, kWeights == Weights::kByHead ? 32 : 64);
  // Rows that are wider still gain nothing from registers.
  constexpr size_t kMostBands = 16;
  const size_t registers = divide_up(b.row_bytes, kBytes), head_bytes = b.row_bytes / b.heads;
  const size_t count = divide_up(registers, kMostRegisters);
  if (count > kMostBands || (b.heads > 1 && head_bytes % kBytes != 0)) return 0;
  Band bands[kMostBands];
  for (size_t n = 0; n < count; ++n) {
    const size_t first = share(registers, n, count), end = share(registers, n + 1, count);
    Band& band = bands[n];
    band.add = band_loop<T, S, kWeights, kBytes>(end - first);
    band.first = first * kBytes;
    band.last = min(end * kBytes, b.row_bytes) - kBytes;
    for (size_t i = first; i < end; ++i) band.heads[i - first] = i * kBytes / head_bytes;
    band.ahead = 2 * rows_ahead(b.row_bytes * sizeof(S) / sizeof(T));
  }
  return sum_bands(b, bands, count, b.heads * sizeof(T));
}

template <class T, class S>
size_t sum_rows(const Bags& b) {
  if (!b.weights) return sum_wide_rows<T, S, Weights::kNone>(b);
  if constexpr (kSame<T, float>) {
    if (b.heads > 1) return sum_wide_rows<T, S, Weights::kByHead>(b);
  }
  if constexpr (kSame<T, float> || kSame<T, S>) {
    if (b.heads == 1) return sum_wide_rows<T, S, Weights::kByEntry>(b);
  }
  return 0;
}

// A sparse matrix times a vector.
template <class T, class Index, class Row, bool kWeighted>
size_t sum_items(const Bags& bags) {
  const Bags b = bags;
  const Index* const targets = reinterpret_cast<const Index*>(b.targets);
  const Row* const rows = reinterpret_cast<const Row*>(b.rows);
  const T* const source = reinterpret_cast<const T*>(b.source);
  const T* const weights = reinterpret_cast<const T*>(b.weights);
  T* const cells = reinterpret_cast<T*>(b.table) + b.low;
  Byte* const lengths = b.runs ? b.runs->lengths + b.low : nullptr;
  const uint64_t span = b.high - b.low;
  size_t i = 0;
  if (has_long_runs(targets, b.count, 1)) {
    constexpr size_t kAhead = 32;
    const size_t last = b.count - kAhead;
    const bool far = b.source_rows * sizeof(T) > kLastCacheBytes;
    while (i < last) {
      const Index target = read_once(targets + i);
      const uint64_t id = uint64_t(target) - b.low;
      if (id >= span) return i;
      const size_t first = i,
                   end = min(last, i + kRunLength - (lengths ? lengths[id] % kRunLength : 0));
      T total = cells[id];
      hint(targets + i, kStreamAhead / 2);
      hint(rows + i, kStreamAhead / 2);
      uint64_t row;
      do {
        if ((row = uint64_t(read_once(rows + i))) >= b.source_rows) break;
        if (far) hint(source, size_t(rows[i + kAhead]) * sizeof(T));
        total = Sum::apply<T>(total, kWeighted ? source[row] * weights[i] : source[row]);
      } while (++i < end && targets[i] == target);
      cells[id] = total;
      if (lengths && i > first && (lengths[id] += Byte(i - first)) % kRunLength == 0) {
        b.runs->close(Id(target));
      }
      if (row >= b.source_rows) return i;
    }
  }
#pragma GCC unroll 4
  for (; i < b.count; ++i) {
    const uint64_t id = uint64_t(read_once(targets + i)) - b.low;
    const uint64_t row = uint64_t(read_once(rows + i));
    if (__builtin_expect(id >= span || row >= b.source_rows, 0)) return i;
    cells[id] = Sum::apply<T>(cells[id], kWeighted ? source[row] * weights[i] : source[row]);
    if (lengths && __builtin_expect(++lengths[id] % kRunLength == 0, 0)) {
      b.runs->close(Id(b.low + id));
    }
  }
  return b.count;
}

template <class T>
size_t sum_any_items(const Bags& b) {
  const auto run = [&]<class Index, class Row>(Index, Row) {
    return (b.weights ? sum_items<T, Index, Row, true> : sum_items<T, Index, Row, false>)(b);
  };
  const auto by_rows = [&](auto target) {
    return b.long_rows ? run(target, int64_t{}) : run(target, int32_t{});
  };
  return b.long_targets ? by_rows(int64_t{}) : by_rows(int32_t{});
}

BagsLoop choose_sum_bags(Type total, Type source, size_t width) {
  const bool single = total == Type::kF32;
  if (!single && total != Type::kF64) return nullptr;
  if (width == 1 && source == total) return single ? sum_any_items<float> : sum_any_items<double>;
// The others prefetch by unchecked indices, which in WebAssembly would have to be a real load.
#ifndef __wasm__
  if (width * size_of(total) < kCacheLine) return nullptr;
  if (source == total) return single ? sum_rows<float, float> : sum_rows<double, double>;
  if (single && source == Type::kBF16) return sum_rows<float, BFloat>;
  if (!single && source == Type::kF32) return sum_rows<double, float>;
#endif
  return nullptr;
}

}  // namespace
}  // namespace strew::STREW_TARGET
