// Loops for sums of listed rows. They read plain indices themselves, which is quicker than making
// ids. While a target repeats, its total stays in registers.
#pragma once

#include "combine.h"

namespace strew::STREW_TARGET {
namespace {

enum class Weights { kNone, kByEntry, kByHead };

// Each band walks the bag again, so AVX2 gives as many of its 16 registers as it can spare.
constexpr size_t kMostRegisters = kVectorBytes == 32 ? 12 : 8;

constexpr size_t kMostAhead = 40;

// A block of entries, widened and not yet checked. With one index type and no end to mind, the loop
// over them is half as long, and so more of its cache misses overlap.
struct Entries {
  int64_t targets[kBlock], rows[kBlock + kMostAhead];
  const Byte* weights;
};

// As much of a row as fits in registers. The last of them may overlap the one before.
struct Band {
  // Adds the bag that starts at `begin`, but no entry from `end` on, and gives where it stopped.
  size_t (*add)(const Bags&, const Band&, const Entries&, Byte* cell, size_t begin, size_t end,
                bool is_new);
  size_t first, last;            // The offsets of those registers in a row of totals.
  size_t heads[kMostRegisters];  // The head that each is in.
  size_t ahead;                  // How many entries on to prefetch.
};

// A plain store first reads the line that it overwrites.
template <class V>
STREW_INLINE void store_past_cache(Byte* to, V value) {
#if defined(__AVX512F__)
  if constexpr (sizeof(V) == 64)
    return _mm512_stream_ps(reinterpret_cast<float*>(to), __m512(value));
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(V) == 32)
    return _mm256_stream_ps(reinterpret_cast<float*>(to), __m256(value));
#endif
  store(to, value);
}

template <class T, class S, Weights kWeights, size_t kBytes, size_t kRegisters>
size_t add_band(const Bags& b, const Band& band, const Entries& entries, Byte* cell, size_t i,
                size_t end, bool is_new) {
  constexpr size_t kRatio = sizeof(T) / sizeof(S), kSourceBytes = kBytes / kRatio;
  const Byte* const source = b.source + band.first / kRatio;
  const size_t last = band.last - band.first, stride = b.source_stride;
  const uint64_t source_rows = b.source_rows;
  const int64_t id = entries.targets[i], *const later_rows = entries.rows + band.ahead;
  const bool straddles = (reinterpret_cast<uintptr_t>(source) | stride) % kCacheLine != 0;
  const auto offset = [=](size_t n)
                          STREW_LAMBDA { return n + 1 == kRegisters ? last : n * kBytes; };

  Vector<T, kBytes> totals[kRegisters] = {};
  cell += band.first;
  if (!is_new) {
#pragma GCC unroll 12
    for (size_t n = 0; n < kRegisters; ++n) totals[n] = load<Vector<T, kBytes>>(cell + offset(n));
  }
  do {
    const uint64_t row = uint64_t(entries.rows[i]);
    if (__builtin_expect(row >= source_rows, 0)) break;
    // That index is not checked yet, so its address is worked out as an integer.
    const size_t ahead = size_t(later_rows[i]) * stride;
    const Byte* coming = reinterpret_cast<const Byte*>(reinterpret_cast<uintptr_t>(source) + ahead);
    const Byte* values = source + size_t(row) * stride;
    asm("" : "+r"(coming), "+r"(values));  // Or the compiler keeps an address for each line.
#pragma GCC unroll 12
    for (size_t at = 0; at < kRegisters * kSourceBytes; at += kCacheLine) hint(coming, at);
    if (straddles) hint(coming, last / kRatio + kSourceBytes - 1);
    const T* const weights = kWeights == Weights::kNone
                                 ? nullptr
                                 : reinterpret_cast<const T*>(entries.weights) + i * b.heads;
#pragma GCC unroll 12
    for (size_t n = 0; n < kRegisters; ++n) {
      auto term = load_as<T, S, kBytes>(values + offset(n) / kRatio);
      if constexpr (kWeights == Weights::kByEntry) term *= *weights;
      if constexpr (kWeights == Weights::kByHead) term *= weights[band.heads[n]];
      totals[n] = Sum::apply<T>(totals[n], term);
    }
  } while (++i < end && entries.targets[i] == id);
  if (is_new && i < end) {  // A bag that may go on would soon be read again.
#pragma GCC unroll 12
    for (size_t n = 0; n < kRegisters; ++n) store_past_cache(cell + offset(n), totals[n]);
    return i;
  }
#pragma GCC unroll 12
  for (size_t n = 0; n < kRegisters; ++n) store(cell + offset(n), totals[n]);
  return i;
}

// With no indices, each entry has its own number.
[[maybe_unused]] void widen_indices(int64_t* __restrict to, const Byte* indices, bool is_long,
                                    size_t first, size_t count) {
  if (!indices) {
    for (size_t i = 0; i < count; ++i) to[i] = int64_t(first + i);
  } else if (is_long) {
    for (size_t i = 0; i < count; ++i) to[i] = load<int64_t>(indices + (first + i) * 8);
  } else {
    for (size_t i = 0; i < count; ++i) to[i] = load<int32_t>(indices + (first + i) * 4);
  }
  asm("" : : "r"(to) : "memory");  // Only the copies are read from here on.
}

[[maybe_unused]] size_t sum_bands(const Bags& bags, const Band* bands, size_t band_count,
                                  size_t weight_bytes) {
  const Bags b = bags;
  Id& unstarted = *b.unstarted;
  alignas(kCacheLine) Entries entries;
  for (size_t first = 0; first < b.count; first += kBlock) {
    const size_t count = min(kBlock, b.count - first), wanted = count + bands[0].ahead;
    const size_t listed = min(wanted, b.count - first);
    widen_indices(entries.targets, b.targets, b.long_targets, first, count);
    widen_indices(entries.rows, b.rows, b.long_rows, first, listed);
    for (size_t i = listed; i < wanted; ++i) entries.rows[i] = entries.rows[listed - 1];
    entries.weights = b.weights ? b.weights + first * weight_bytes : nullptr;
    for (size_t begin = 0, hinted = 0, end = 0; begin < count; begin = end) {
      const uint64_t id = uint64_t(entries.targets[begin]);
      if (id - b.low >= b.high - b.low) return first + begin;
      for (; hinted <= begin + 8; hinted += 8) {  // The next block's entries, a line at a time.
        const size_t later = first + kBlock + kMostAhead + hinted;
        hint(b.targets, later << (2 + b.long_targets));
        if (b.rows) hint(b.rows, later << (2 + b.long_rows));
      }
      if (b.weights) hint(entries.weights, (begin + 128) * weight_bytes);
      Byte* const cell = b.table + size_t(id) * b.row_bytes;
      const bool is_new = id >= unstarted;
      if (is_new) {
        const size_t gap = size_t(id - unstarted) * b.row_bytes;
        if (gap) __builtin_memset(cell - gap, 0, gap);
        unstarted = Id(id) + 1;
      }
      const size_t limit = b.runs ? min(count, begin + b.runs->room(Id(id))) : count;
      for (size_t n = 0; n < band_count; ++n) {
        end = bands[n].add(b, bands[n], entries, cell, begin, limit, is_new);
      }
      if (end == begin) return first + begin;
      if (b.counts) b.counts[id] += end - begin;
      if (b.runs) b.runs->note(Id(id), end - begin);
    }
  }
  return b.count;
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
    band.ahead = min(8 + rows_ahead(b.row_bytes * sizeof(S) / sizeof(T)), kMostAhead);
  }
  const size_t done = sum_bands(b, bands, count, b.heads * sizeof(T));
#if defined(__AVX2__)
  _mm_sfence();  // Stores past the cache are not otherwise ordered before later ones.
#endif
  return done;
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
