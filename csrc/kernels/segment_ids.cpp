// The helper kernels that make a `Segments`' own ids, as int32.
#include "indexing.h"
#include "kernels.h"

namespace strew {

// Gives the number of dropped ids, which become -1.
Status resolve_ids(Host& host, Arguments& arguments) {
  const Indexing segments(host.loops, arguments);
  Byte* const out = arguments.array<Byte>();
  const ConvertLoop narrow =
      converter(host.loops, Type::kI32, sizeof(Id) == 4 ? Type::kI32 : Type::kI64);
  Flag bad;
  size_t dropped = 0;
  host.parallel_ranges(segments.count, 2 * segments.bytes(), [&](size_t begin, size_t end) {
    alignas(kCacheLine) Id ids[kBlock];
    size_t own = 0;
    for (; begin < end; begin += kBlock) {
      const size_t length = min(kBlock, end - begin);
      const Decoded decoded = segments.decode(begin, length, ids);
      if (decoded == Decoded::kBadIndex) return bad.raise();
      for (size_t i = 0; decoded != Decoded::kAll && i < length; ++i) own += ids[i] == kDropped;
      narrow(out + begin * 4, reinterpret_cast<const Byte*>(ids), length);
    }
    __atomic_fetch_add(&dropped, own, __ATOMIC_RELAXED);
  });
  return bad.raised() ? Status{Problem::kUnsure} : success(dropped);
}

// Each entry's row, from splits that have been checked and are not the user's.
Status row_ids(Host& host, Arguments& arguments) {
  const size_t rows = arguments.size();
  const int64_t* const splits = arguments.array<const int64_t>();
  int32_t* const ids = arguments.array<int32_t>();
  constexpr size_t kSpan = 16;
  const uint64_t bytes = uint64_t(splits[rows]) * 4 + uint64_t{rows} * 8;
  host.parallel_ranges(rows, bytes, [=](size_t row, size_t end) {
    for (const size_t limit = size_t(splits[end]); row < end; ++row) {
      size_t at = size_t(splits[row]);
      const size_t stop = size_t(splits[row + 1]);
      if (stop + kSpan > limit) {
        for (; at < stop; ++at) ids[at] = int32_t(row);
        continue;
      }
      // Whole spans, which spill into later rows, so that short rows all take the same branches.
      do {
        for (size_t i = 0; i < kSpan; ++i) ids[at + i] = int32_t(row);
      } while ((at += kSpan) < stop);
    }
  });
  return {};
}

}  // namespace strew
