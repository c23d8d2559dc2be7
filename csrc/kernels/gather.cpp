// Gather: a copy of the row at each id.
#include "indexing.h"
#include "kernels.h"

namespace strew {

Status gather(Host& host, Arguments& arguments) {
  const Loops& loops = host.loops;
  const Indexing indexing(loops, arguments);
  const size_t width = arguments.size(), item = arguments.size();
  const Byte* default_value = arguments.constant();
  const Byte* source = arguments.array();
  const size_t stride = arguments.size();
  Byte* out = arguments.array<Byte>();
  const bool keep_out_on_error = arguments.next<bool>();

  const bool empty = width == 0 || indexing.count == 0;
  if (keep_out_on_error || empty) {
    if (const Status status = indexing.check(host); status.failed() || empty) return status;
  }
  const size_t row = width * item;
  const bool far = uint64_t{indexing.cells} * row > host.threshold(kNearBytes) ||
                   (row >= kCacheLine && uint64_t{indexing.count} * row > kNearBytes);
  const uint64_t bytes =
      indexing.bytes() + uint64_t{indexing.count} * (row + (far ? max(row, kCacheLine) : 0));
  const DirectLoop direct = indexing.plain() && !far && stride == row
                                ? loops.gather_direct(row, indexing.type())
                                : nullptr;
  Flag bad;
  host.parallel_ranges(indexing.count, bytes, [&](size_t begin, size_t end) {
    alignas(kCacheLine) Id ids[kBlock], positions[kBlock];
    if (direct) {
      const Byte* indices = indexing.data() + begin * size_of(indexing.type());
      begin += direct({out + begin * row, indices, source, end - begin, 0, indexing.cells});
    }
    for (; begin < end && !bad.raised(); begin += kBlock) {
      const size_t length = min(kBlock, end - begin);
      if (indexing.decode(begin, length, ids) == Decoded::kBadIndex) return bad.raise();
      Transfer transfer = {out + begin * row, nullptr, source, ids, length, row, stride, far};
      if (!loops.survey(ids, length, 0, indexing.cells).inside) {
        loops.fill(transfer.table, length * width, default_value, item);
        transfer.count = loops.select(ids, length, 0, indexing.cells, positions);
        transfer.to = positions;
      }
      if (end - begin >= 2 * kBlock && (transfer.upcoming = indexing.address(begin + kBlock))) {
        transfer.upcoming_step = indexing.list_bytes();
      }
      loops.move(transfer);
    }
  });
  return bad.raised() ? indexing.failure(host) : Status{};
}

}  // namespace strew
