// A shift within segments, in one pass: each cell keeps its latest rows in a ring.
#include "indexing.h"
#include "kernels.h"

namespace strew {

Status shift(Host& host, Arguments& arguments) {
  const Indexing segments(host.loops, arguments);
  const size_t width = arguments.size(), item = arguments.size(), periods = arguments.size();
  const bool reverse = arguments.next<bool>();
  const Byte* const blank = arguments.constant();
  const Byte* const values = arguments.array();
  Byte* const out = arguments.array<Byte>();
  if (segments.count == 0 || width == 0) return segments.check(host);

  // One more ring takes the dropped rows, and they get `blank` afterwards.
  const size_t cells = segments.cells, row_bytes = width * item;
  uint32_t* const cursors = host.scratch<uint32_t>(cells + 1);
  Byte* const rings = host.scratch<Byte>(uint64_t{cells + 1} * periods, row_bytes);
  if (!cursors || !rings) return host.shortage();
  __builtin_memset(cursors, 0, (cells + 1) * sizeof *cursors);
  host.loops.fill(rings, (cells + 1) * periods * width, blank, item);

  alignas(kCacheLine) Id ids[kBlock];
  Byte* slots[kBlock];
  for (size_t done = 0; done < segments.count; done += kBlock) {
    const size_t count = min(kBlock, segments.count - done);
    const size_t first = reverse ? segments.count - done - count : done;
    const Decoded decoded = segments.decode(first, count, ids);
    if (decoded == Decoded::kBadIndex) return segments.failure(host);
    const auto nth = [=](size_t n) STREW_LAMBDA { return reverse ? count - 1 - n : n; };
    for (size_t n = 0; n < count; ++n) {
      const size_t cell = min(size_t(ids[nth(n)]), cells), cursor = cursors[cell];
      cursors[cell] = uint32_t(cursor + 1) & -uint32_t(cursor + 1 < periods);
      hint(slots[n] = rings + (cell * periods + cursor) * row_bytes, 0);
    }
    const auto exchange = [&](size_t bytes) STREW_LAMBDA {
      for (size_t n = 0; n < count; ++n) {
        const size_t at = (first + nth(n)) * bytes;
        __builtin_memcpy(out + at, slots[n], bytes);
        __builtin_memcpy(slots[n], values + at, bytes);
      }
    };
    row_bytes == 8 ? exchange(8) : row_bytes == 4 ? exchange(4) : exchange(row_bytes);
    for (size_t i = 0; decoded == Decoded::kSomeDropped && i < count; ++i) {
      if (ids[i] >= cells) host.loops.fill(out + (first + i) * row_bytes, width, blank, item);
    }
  }
  return {};
}

}  // namespace strew
