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
  transfer.upcoming = block.upcoming;
  transfer.upcoming_step = block.upcoming_step;
  transfer.wrapped = wrapped_;
  if (block.rows || part.pile.first) transfer.lookahead = 0;
  const TransferLoop loop = block.repeats ? combiner_.runs : combiner_.rows;
  if (weighted_) {
    const Byte* first = weights ? weights + block.first * heads * size_of(weight_type) : nullptr;
    weighted_(transfer, heads, first, block.positions);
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
    Transfer staged = {totals_, all.to + at, values,      nullptr,
                       count,   row_bytes(), row_bytes(), all.far};
    staged.wrapped = wrapped_;
    loop(staged);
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

bool ScatterJob::can_stream() const {
  const bool is_final = reduce == Reduce::kSum && totals_ == out && !marks_ && !by_value_;
  const bool in_lines = (reinterpret_cast<uintptr_t>(out) | row_bytes()) % kCacheLine == 0;
  return bags_ && is_final && in_lines && !touched_only_ && !stretch_count_ &&
         table_bytes() > host.threshold(kLastCacheBytes);
}

// Combines the part's first updates without making ids, and returns how many.
size_t ScatterJob::combine_directly(const Part& part, Runs* runs, Id& unstarted) const {
  const size_t count = part.end - part.begin;
  const bool near =
      part.local || uint64_t{part.high - part.low} * row_bytes() <= 2 * host.threshold(kNearBytes);
  if (!(direct_ || bags_) || !part.exclusive || !near || count == 0) return 0;
  const Byte* const ids = targets.address(part.begin);
  const Byte* const own = rows.present() ? source : source + part.begin * source_stride;
  if (direct_ && runs && part.has_idle_thread) {
    if (const size_t done = add_behind_counter(*runs)) return done;
  }
  if (direct_)
    return direct_({totals_, ids, own, count, part.low, part.high, nullptr, runs, wrapped_, nullptr,
                    targets.last_kept()});
  return bags_({
      .table = totals_,
      .counts = counts_,
      .runs = runs,
      .targets = ids,
      .rows = rows.present() ? rows.address(part.begin) : nullptr,
      .source = own,
      .long_targets = targets.type() == Type::kI64,
      .long_rows = rows.type() == Type::kI64,
      .weights = weights ? weights + part.begin * heads * size_of(weight_type) : nullptr,
      .heads = heads,
      .count = count,
      .row_bytes = row_bytes(),
      .source_rows = rows.present() ? rows.cells : count,
      .source_stride = source_stride,
      .low = part.low,
      .high = part.high,
      .unstarted = &unstarted,
  });
}

Outcome ScatterJob::accumulate_into(const Part& part, size_t worker, bool marking,
                                    Runs* runs) const {
  Part rest = part;
  Id unstarted = part.streams ? part.low : part.high;
  if (!(marking && marks_)) rest.begin += combine_directly(part, runs, unstarted);
  if (unstarted < part.high) {
    loops.fill(totals_ + unstarted * row_bytes(), (part.high - unstarted) * width, start,
               size_of(total_type));
  }
  return each_block(rest, [&](const Block& block) {
    const Id* const ids = block.ids;
    const auto add = [&](size_t first, size_t count) {
      const Block some = block.some(first, count);
      combine(part, some, worker);
      if (weight_sums_) total_weights(some, worker);
    };
    runs ? runs->in_stretches(ids, block.count, add) : add(0, block.count);
    if (size_t* const counts = counts_) {
      for (size_t i = 0, count = block.count; i < count; ++i) ++counts[ids[i]];
    }
    if (Byte* const marks = marking ? marks_ : nullptr) {
      for (size_t i = 0, count = block.count; i < count; ++i) marks[ids[i]] = 1;
    }
  });
}

Runs ScatterJob::new_runs() const {
  const Runs::Table divisors = {weight_sums_, weight_sums_ ? heads * size_of(weight_type) : 0};
  return Runs(loops, *store_, lengths_, real_type(total_type), {totals_, row_bytes()}, divisors);
}

Outcome ScatterJob::accumulate(const Part& part, size_t worker, bool marking) const {
  if (!lengths_) return accumulate_into(part, worker, marking, nullptr);
  Runs runs = new_runs();
  Part rest = part;
  for (size_t n = 0; n < stretch_count_; ++n) {
    const Stretch& stretch = stretches_[n];
    if (stretch.id < part.low || stretch.id >= part.high) continue;
    if (stretch.begin < rest.begin || stretch.end > part.end) return Outcome::kStray;
    rest.end = stretch.begin;
    const Outcome outcome = accumulate_into(rest, worker, marking, &runs);
    if (outcome != Outcome::kDone) return outcome;
    if (lengths_[stretch.id] != 0) return Outcome::kStray;
    runs.adopt(stretch.id, stretch.runs);
    if (counts_) counts_[stretch.id] += stretch.end - stretch.begin;
    if (marks_) marks_[stretch.id] = 1;
    rest.begin = stretch.end, rest.end = part.end;
  }
  const Outcome outcome = accumulate_into(rest, worker, marking, &runs);
  if (outcome == Outcome::kDone) runs.finish();
  return outcome;
}

}  // namespace strew
