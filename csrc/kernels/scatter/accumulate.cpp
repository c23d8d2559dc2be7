// Combining a part's updates into its totals, in order, by the loop that suits them.
#include "../kernels.h"
#include "blocks.h"

namespace strew {

void ScatterJob::combine(const Part& part, const Block& block, size_t worker) const {
  const size_t stride = block.stride;
  const Id* const from = block.rows ? block.rows : scalar ? nullptr : block.positions;
  // Wide rows are worth prefetching even in order; narrow ones only where they are scattered.
  const uint64_t source_rows = stride >= kCacheLine ? targets.count : block.rows ? rows.cells : 0;
  const uint64_t spread = max(source_rows * stride, uint64_t{part.high - part.low} * row_bytes());
  const bool far = spread > host.threshold(kNearBytes);
  Transfer transfer = {totals_,     block.ids,   block.values, from,
                       block.count, row_bytes(), stride,       far};
  if (block.upcoming) {
    transfer.upcoming = block.upcoming;
    transfer.upcoming_step =
        min(kCacheLine, size_t(uint32_t(block.upcoming_bytes) / uint32_t(block.count)));
  }
  if (block.rows || part.pile.first) transfer.lookahead = 0;
  const TransferLoop loop = block.runs ? combiner_.runs : combiner_.rows;
  const bool plain_floats =
      source_type == total_type && (total_type == Type::kF32 || total_type == Type::kF64);
  if (weights && plain_floats && sums()) {
    const Byte* first = weights + block.first * heads * size_of(weight_type);
    loops.add_weighted(total_type, transfer, heads, first, block.positions);
  } else if (staged_) {
    combine_staged(block, transfer, loop, worker);
  } else {
    loop(transfer);
  }
}

// Gathers, casts and weights a few rows at a time, between two buffers that stay in cache.
void ScatterJob::combine_staged(const Block& block, Transfer all, TransferLoop loop,
                                size_t worker) const {
  const size_t stride = width * size_of(source_type);
  const size_t step = stage_bytes_ / max(max(stride, row_bytes()), width * size_of(cast_type));
  const ConvertLoop casts[] = {
      source_type == cast_type ? nullptr : converter(loops, cast_type, source_type),
      cast_type == total_type ? nullptr : converter(loops, total_type, cast_type),
  };
  Byte* const stages[] = {stages_ + 2 * worker * stage_bytes_,
                          stages_ + (2 * worker + 1) * stage_bytes_};

  for (size_t at = 0; at < all.count; at += step) {
    const size_t count = min(step, all.count - at);
    const Byte* values = all.source + at * stride;
    size_t next = 0;
    if (all.from) {
      loops.move({stages[next], nullptr, all.source, all.from + at, count, stride,
                  all.source_stride, all.far});
      values = stages[next++];
    }
    for (const ConvertLoop cast : casts) {
      if (!cast) continue;
      cast(stages[next % 2], values, count * width);
      values = stages[next++ % 2];
    }
    if (weights) {
      // Weighted rows are always listed, so by now they are in a buffer.
      const size_t size = size_of(weight_type), first = block.first + (block.positions ? 0 : at);
      loops.scale(weight_type)(stages[(next - 1) % 2], count, heads, row_bytes() / size / heads,
                               weights + first * heads * size,
                               block.positions ? block.positions + at : nullptr);
    }
    loop({totals_, all.to + at, values, nullptr, count, row_bytes(), row_bytes(), all.far});
  }
}

// Sums each cell's weights, or their squares: the divisors of a weighted mean or sqrtn.
void ScatterJob::total_weights(const Block& block, size_t worker) const {
  const size_t bytes = heads * size_of(weight_type), step = stage_bytes_ / bytes;
  Byte* const stage = stages_ + 2 * worker * stage_bytes_;
  for (size_t at = 0; at < block.count; at += step) {
    const size_t count = min(step, block.count - at);
    const Byte* first = weights + (block.first + (block.positions ? 0 : at)) * bytes;
    if (block.positions) {
      loops.move({stage, nullptr, first, block.positions + at, count, bytes, bytes, false});
    } else {
      loops.copy(stage, first, count * bytes);
    }
    if (reduce == Reduce::kSqrtN) {
      loops.scale(weight_type)(stage, count, heads, 1, first,
                               block.positions ? block.positions + at : nullptr);
    }
    loops.combiner(Reduce::kSum, weight_type)
        .rows({weight_sums_, block.ids + at, stage, nullptr, count, bytes, bytes, false});
  }
}

// Combines the part's first updates without making ids, and returns how many.
size_t ScatterJob::combine_directly(const Part& part) const {
  const size_t count = part.end - part.begin, item = row_bytes();
  const bool near =
      part.local || uint64_t{part.high - part.low} * item <= 2 * host.threshold(kNearBytes);
  if (!(direct_ || bags_) || !part.exclusive || !near || count == 0) return 0;
  if (bags_) {
    return bags_({totals_, counts_, targets.address(part.begin), rows.address(part.begin), source,
                  weights ? weights + part.begin * item : nullptr, count, item, rows.cells,
                  source_stride, part.low, part.high});
  }
  const Byte* values = scalar ? source : source + part.begin * item;
  return direct_({totals_, targets.address(part.begin), values, count, part.low, part.high});
}

Outcome ScatterJob::accumulate(const Part& part, size_t worker, bool marking) const {
  Part rest = part;
  if (!(marking && marks_)) rest.begin += combine_directly(part);
  return each_block(rest, [&](const Block& block) {
    combine(part, block, worker);
    const Id* const ids = block.ids;
    if (size_t* const counts = counts_) {
      for (size_t i = 0, count = block.count; i < count; ++i) ++counts[ids[i]];
    }
    if (Byte* const marks = marking ? marks_ : nullptr) {
      for (size_t i = 0, count = block.count; i < count; ++i) marks[ids[i]] = 1;
    }
    if (weight_sums_) total_weights(block, worker);
  });
}

}  // namespace strew
