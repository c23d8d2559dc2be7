// Walking a Transfer's rows or a Direct's indices, with the prefetching that they need.
#pragma once

#include "loops.h"
#include "vector.h"

namespace strew::STREW_TARGET {
namespace {

// Past this much of a row, the hardware prefetcher has noticed the stream.
constexpr size_t kPrefetchedBytes = 1024;

STREW_INLINE void prefetch_row(const Byte* base, size_t offset, size_t row_bytes) {
  const size_t bytes = min(row_bytes, kPrefetchedBytes);
  for (size_t at = 0; at < bytes; at += kCacheLine) prefetch(base, offset + at);
  prefetch(base, offset + bytes - 1);
}

// Enough rows to keep about 48 cache lines in flight.
STREW_INLINE size_t rows_ahead(size_t row_bytes) {
  return min<size_t>(32, 48 / divide_up(min(row_bytes, kPrefetchedBytes), kCacheLine));
}

// Calls body(table row, source row) for rows of kBytes, where loop overhead is the whole cost.
template <size_t kBytes, bool kMayGather = false, class Body>
STREW_INLINE void walk_items(const Transfer& transfer, Body body) {
  Byte* const cells = transfer.table;
  const Byte* const values = transfer.source;
  const Id *const targets = transfer.to, *const origins = transfer.from;
  const size_t count = transfer.count, step = transfer.source_stride;
  const Byte* const upcoming = transfer.upcoming ? transfer.upcoming : values;
  const size_t upcoming_step = transfer.upcoming_step, lookahead = transfer.lookahead;
  const bool in_order = transfer.upcoming && lookahead;
  constexpr size_t kAhead = 32;
  const auto walk = [&](auto target, auto origin, auto warm, auto stream) STREW_LAMBDA {
    pipeline(count, transfer.far ? kAhead : 0, warm, [&](size_t i) STREW_LAMBDA {
      hint(upcoming, i * upcoming_step);
      hint(stream(i), lookahead);
      body(target(i), origin(i));
    });
  };
  const auto listed_target = [=](size_t i) STREW_LAMBDA { return cells + targets[i] * kBytes; };
  const auto listed_origin = [=](size_t i) STREW_LAMBDA { return values + origins[i] * step; };
  const auto warm_row = [](const Byte* row) STREW_LAMBDA {
    prefetch(row, 0);
    // NumPy aligns arrays to 16 bytes, so a longer row often lies in two lines.
    if constexpr (kBytes > 16) prefetch(row, kBytes - 1);
  };
  const auto warm_target = [=](size_t i) STREW_LAMBDA { warm_row(listed_target(i)); };
  const auto warm_origin = [=](size_t i) STREW_LAMBDA { warm_row(listed_origin(i)); };
  const auto next_target = [=](size_t i) STREW_LAMBDA { return cells + i * kBytes; };
  const auto next_origin = [=](size_t i) STREW_LAMBDA { return values + i * step; };
  if constexpr (kMayGather) {
    if (!targets) return walk(next_target, listed_origin, warm_origin, next_target);
  }
  if (!origins) return walk(listed_target, next_origin, warm_target, next_origin);
  const auto warm_both = [=](size_t i) STREW_LAMBDA {
    warm_target(i);
    warm_origin(i);
  };
  walk(listed_target, listed_origin, warm_both,
       [=](size_t i) STREW_LAMBDA { return in_order ? listed_origin(i) : values; });
}

// The same for rows of any size. The source's may be narrower than the table's, by kRatio.
template <bool kMayGather = false, size_t kRatio = 1, class Body>
STREW_INLINE void walk_rows(const Transfer& transfer, Body body) {
  const Transfer t = transfer;  // A copy, which stores to the table cannot alias.
  if constexpr (kMayGather) {
    // A gather from cache is over too soon to pay for any test between its rows.
    if (!t.to && !t.far) {
      Byte* to = t.table;
      for (size_t i = 0; i < t.count; ++i, to += t.row_bytes) {
        body(to, t.source + t.from[i] * t.source_stride);
      }
      return;
    }
  }
  const auto target = [&](size_t i) STREW_LAMBDA { return (t.to ? t.to[i] : i) * t.row_bytes; };
  const auto origin = [&](size_t i)
                          STREW_LAMBDA { return (t.from ? t.from[i] : i) * t.source_stride; };
  const auto warm = [&](size_t i) STREW_LAMBDA {
    hint(t.upcoming, i * t.upcoming_step);
    prefetch_row(t.table, target(i), t.row_bytes);
#ifdef __wasm__
    if (!t.from) return;  // A real load of rows that come in order would only hold things up.
#endif
    prefetch_row(t.source, origin(i), t.row_bytes / kRatio);
  };
  pipeline(t.count, t.far ? rows_ahead(t.row_bytes) : 0, warm,
           [&](size_t i) STREW_LAMBDA { body(t.table + target(i), t.source + origin(i)); });
}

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
      if (__builtin_expect(id < span, 1))
        body(i, Id(id));
      else if (id + low <= direct.last_kept)
        return i;
    }
  }
  for (size_t i = whole; i < direct.count; ++i) {
    const uint64_t id = uint64_t(read_once(indices + i)) - low;
    if (id < span)
      body(i, Id(id));
    else if (id + low <= direct.last_kept)
      return i;
  }
  return direct.count;
}

// Whether the indices at most of a few places are the same up to 6 further on.
template <class Index>
bool has_long_runs(const Index* indices, size_t count, size_t further) {
  size_t same = 0;
  for (size_t i = 0; count >= 128 && i < 8; ++i) {
    same += indices[count / 8 * i] == indices[count / 8 * i + further];
  }
  return same >= 6;
}

}  // namespace
}  // namespace strew::STREW_TARGET
