// The helper kernels that make segment ids, as int32.
#include "indexing.h"
#include "kernels.h"

namespace strew {
namespace {

// Writes `id` from `at` to `stop`, and perhaps beyond, but not from `limit` on.
STREW_INLINE void fill_run(int32_t* ids, size_t at, size_t stop, size_t limit, int32_t id) {
  constexpr size_t kSpan = 16;
  if (stop + kSpan > limit) {
    for (; at < stop; ++at) ids[at] = id;
    return;
  }
  // Whole spans, which spill into later runs, so that short runs all take the same branches.
  do {
    for (size_t i = 0; i < kSpan; ++i) ids[at + i] = id;
  } while ((at += kSpan) < stop);
}

}  // namespace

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
  const uint64_t bytes = uint64_t(splits[rows]) * 4 + uint64_t{rows} * 8;
  host.parallel_ranges(rows, bytes, [=](size_t row, size_t end) {
    for (const size_t limit = size_t(splits[end]); row < end; ++row) {
      fill_run(ids, size_t(splits[row]), size_t(splits[row + 1]), limit, int32_t(row));
    }
  });
  return {};
}

// The range that each position is in, numbered across the batches, or -1. The pointers are the
// user's, so each is checked as it is read.
Status range_ids(Host& host, Arguments& arguments) {
  const size_t batches = arguments.size(), width = arguments.size(), length = arguments.size();
  const Byte* const pointers = arguments.array();
  int32_t* const ids = arguments.array<int32_t>();
  Flag bad;
  for (size_t batch = 0; batch < batches; ++batch) {
    // Run n lies between bounds n and n + 1. The first and the last are outside the pointers.
    const auto bound = [=](size_t n) -> uint64_t {
      if (n == 0 || n > width) return n ? length : 0;
      return load<uint64_t>(pointers + (batch * width + n - 1) * 8);
    };
    // Where the pointers descend, two threads would write the same ids before either noticed.
    bool ascend = true;
    for (size_t n = 1; n < width; ++n) ascend &= bound(n) <= bound(n + 1);
    if (!ascend) return {Problem::kUnsure};
    const auto fill = [=, &bad](size_t run, size_t end) {
      const uint64_t limit = bound(end);
      for (uint64_t at = bound(run), stop; run < end; ++run, at = stop) {
        stop = bound(run + 1);
        if (at > stop || stop > limit || limit > length) return bad.raise();
        const int32_t id = run == 0 || run == width ? -1 : int32_t(batch * (width - 1) + run - 1);
        fill_run(ids + batch * length, size_t(at), size_t(stop), size_t(limit), id);
      }
    };
    host.parallel_ranges(width + 1, uint64_t{length} * 4 + uint64_t{width} * 8, fill);
  }
  return bad.raised() ? Status{Problem::kUnsure} : Status{};
}

}  // namespace strew
