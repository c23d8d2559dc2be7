// The element-wise steps of a segment softmax. The maxima and sums between them are scatters.
#include "elementary.h"
#include "indexing.h"
#include "kernels.h"

namespace strew {

// out[i] = step(data[i], table[ids[i]]). `out` may be `data`. A row whose id is dropped gets -inf
// from a difference, and 0 from the other steps.
Status map_with_segments(Host& host, Arguments& arguments) {
  const Loops& loops = host.loops;
  const Indexing segments(loops, arguments);
  const Step step = arguments.next<Step>();
  const Type type = arguments.next<Type>();
  const size_t width = arguments.size(), row = width * size_of(type);
  const Byte *data = arguments.array(), *table = arguments.array();
  Byte* out = arguments.array<Byte>();

  constexpr size_t kStageBytes = 8 << 10;
  const size_t rows_at_once = min(kBlock, max<size_t>(1, kStageBytes / row));
  const bool far = uint64_t{segments.cells} * row > kNearBytes;
  const double nothing = step == Step::kDifference ? -infinity<double>() : 0;
  Byte blank[8];
  type == Type::kF32 ? store(blank, float(nothing)) : store(blank, nothing);
  Flag bad;
  host.parallel_ranges(
      segments.count, uint64_t{segments.count} * row * 4, [&](size_t at, size_t end) {
        alignas(kCacheLine) Byte stage[kStageBytes];
        alignas(kCacheLine) Id ids[kBlock], dropped[kBlock];
        for (; at < end; at += rows_at_once) {
          const size_t count = min(rows_at_once, end - at);
          if (segments.decode(at, count, ids) == Decoded::kBadIndex) return bad.raise();
          size_t drops = 0;
          if (!loops.survey(ids, count, 0, segments.cells).inside) {
            // These rows are computed with any segment's values, and then overwritten.
            for (size_t i = 0; i < count; ++i) {
              dropped[drops] = at + i;
              drops += ids[i] >= segments.cells;
              ids[i] = ids[i] >= segments.cells ? 0 : ids[i];
            }
          }
          const Byte* matching = count == 1 ? table + ids[0] * row : stage;
          Transfer transfer = {stage, nullptr, table, ids, count, row, row, far};
          transfer.lookahead = 0;
          if (end - at >= 2 * count && (transfer.upcoming = segments.address(at + count))) {
            transfer.upcoming_step = segments.list_bytes();
          }
          if (drops < count) {
            if (count > 1) loops.move(transfer);
            loops.map(step, type, out + at * row, data + at * row, matching, count * width);
          }
          for (size_t i = 0; i < drops; ++i) {
            loops.fill(out + dropped[i] * row, width, blank, size_of(type));
          }
        }
      });
  return bad.raised() ? segments.failure(host) : Status{};
}

// In place. A sum of 0 counts as 1, as it does in Step::kQuotient.
Status log_of_sums(Host& host, Arguments& arguments) {
  const Type type = arguments.next<Type>();
  const size_t count = arguments.size();
  Byte* sums = arguments.array<Byte>();
  host.parallel_ranges(count, uint64_t{count} * 64, [&](size_t begin, size_t end) {
    const auto each = [&](auto* values) {
      for (size_t i = begin; i < end; ++i) values[i] = values[i] == 0 ? 0 : log_of_sum(values[i]);
    };
    type == Type::kF32 ? each(reinterpret_cast<float*>(sums))
                       : each(reinterpret_cast<double*>(sums));
  });
  return {};
}

}  // namespace strew
