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
  // Along an inner axis, only one slice of the source is being read at a time.
  const size_t group = indexing.group();
  const size_t slice = indexing.grouped() ? size_t(indexing.dims()[0]) : indexing.cells;
  const bool far = uint64_t{slice} * row > host.threshold(kNearBytes) ||
                   (row >= kCacheLine && uint64_t{indexing.count} * row > kNearBytes);
  const uint64_t bytes =
      indexing.bytes() + uint64_t{indexing.count} * (row + (far ? max(row, kCacheLine) : 0));
  const DirectLoop direct = indexing.grouped() && group >= 4 && !far && stride == row
                                ? loops.gather_direct(row, indexing.type())
                                : nullptr;
  // The same loop is also the quickest for ids that have been made from other indices.
  const bool near = !far && stride == row && indexing.cells < size_t{1} << 31;
  const DirectLoop from_ids =
      near ? loops.gather_direct(row, sizeof(Id) == 4 ? Type::kI32 : Type::kI64) : nullptr;
  Flag bad;
  host.parallel_ranges(indexing.count, bytes, [&](size_t begin, size_t end) {
    alignas(kCacheLine) Id ids[kBlock], positions[kBlock];
    if (direct) {
      const size_t first = begin ? begin / group : 0, repeat = indexing.repeat();
      size_t skip = begin - first * group, batch = first ? first / repeat : 0;
      size_t uses = first - batch * repeat;
      for (const Byte* cells = source + first * slice * row; begin < end; cells += slice * row) {
        const Byte* indices = indexing.data() + (batch * group + skip) * indexing.list_bytes();
        const size_t wanted = min(group - skip, end - begin);
        const size_t done = direct({out + begin * row, indices, cells, wanted, 0, slice});
        begin += done;
        if (done < wanted) break;
        skip = 0;
        if (++uses == repeat) uses = 0, ++batch;
      }
    }
    for (; begin < end && !bad.raised(); begin += kBlock) {
      const size_t length = min(kBlock, end - begin);
      if (indexing.decode(begin, length, ids) == Decoded::kBadIndex) return bad.raise();
      if (from_ids && from_ids({out + begin * row, reinterpret_cast<const Byte*>(ids), source,
                                length, 0, indexing.cells}) == length) {
        continue;
      }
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
