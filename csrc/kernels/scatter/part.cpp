// One thread's part of a scatter: start its cells, combine its updates in order, and finish.
#include "../kernels.h"
#include "../numbers.h"
#include "job.h"

namespace strew {
namespace {

constexpr Byte kZeros[16] = {};

void reverse(Id* ids, size_t count) {
  for (size_t i = 0, j = count; i + 1 < j; ++i) {
    const Id id = ids[i];
    ids[i] = ids[--j];
    ids[j] = id;
  }
}

template <class T>
void divide_by_weights(T* totals, const T* sums, size_t count, size_t per_sum, bool root) {
  for (size_t i = 0; i < count; ++i, totals += per_sum) {
    const T by = root ? T(__builtin_sqrt(sums[i])) : sums[i];
    for (size_t j = 0; j < per_sum; ++j) totals[j] = by == 0 ? 0 : totals[j] / by;
  }
}

}  // namespace

// Calls body(block) on the part's updates in order. For `first` it goes backwards, so that plain
// overwriting leaves the first update.
template <class Body>
Outcome ScatterJob::each_block(const Part& part, Body body) const {
  alignas(kCacheLine) Id ids[kBlock], positions[kBlock], listed[kBlock];
  const bool backwards = reduce == Reduce::kFirst;
  const bool far = uint64_t{part.high - part.low} * row_bytes() > host.threshold(kNearBytes);
  for (size_t done = 0, total = part.end - part.begin; done < total;) {
    const size_t length = min(kBlock, total - done);
    const size_t first = backwards ? part.end - done - length : part.begin + done;
    done += length;

    Decoded decoded = targets.decode(first, length, ids);
    if (rows.present() && decoded != Decoded::kBadIndex) {
      decoded = max(decoded, rows.decode(first, length, listed));
      if (decoded != Decoded::kBadIndex && !loops.survey(listed, length, 0, rows.cells).inside) {
        for (size_t i = 0; i < length; ++i) ids[i] = listed[i] < rows.cells ? ids[i] : kDropped;
      }
    }
    if (decoded == Decoded::kBadIndex) return Outcome::kBadIndex;

    Block block = {ids, nullptr, rows.present() ? listed : nullptr, first, length, false,
                   far, nullptr};
    if (!backwards && total - done >= kBlock) block.upcoming = targets.address(first + length);
    Survey survey = {false, 0};
    if (part.exclusive) survey = loops.survey(ids, length, part.low, part.high);
    if (!survey.inside || backwards) {
      size_t dropped = 0;
      for (size_t i = 0; part.exclusive && i < length; ++i) dropped += ids[i] == kDropped;
      block.count = loops.select(ids, length, part.low, part.high, positions);
      if (part.exclusive && block.count + dropped != length) return Outcome::kStray;
      if (block.count == 0) continue;
      block.positions = positions;
      for (size_t i = 0; block.rows && i < block.count; ++i) listed[i] = listed[positions[i]];
      if (backwards) {
        reverse(ids, block.count);
        reverse(positions, block.count);
        if (block.rows) reverse(listed, block.count);
      }
      // Runs among a thread's share of unordered ids are too rare to look for in narrow rows.
      survey = part.exclusive || row_bytes() >= 32
                   ? loops.survey(ids, block.count, part.low, part.high)
                   : Survey{};
    }
    // Each run's end is a mispredicted branch, which narrow rows take longer to pay for.
    block.runs =
        (block.count - survey.repeats) * (row_bytes() < kCacheLine ? 16 : 4) <= block.count;
    body(block);
  }
  return Outcome::kDone;
}

void ScatterJob::combine(const Block& block, size_t worker) const {
  const size_t stride = source_stride;
  Transfer transfer = {totals_,     block.ids,   source, block.rows,
                       block.count, row_bytes(), stride, false};
  if (!block.rows) {
    transfer.source += block.first * stride;
    transfer.from = scalar ? nullptr : block.positions;
  }
  // Wide rows are worth prefetching even in order; narrow ones only where they are scattered.
  const uint64_t source_rows = stride >= kCacheLine ? targets.count : block.rows ? rows.cells : 0;
  transfer.far = block.far || source_rows * stride > host.threshold(kNearBytes);
  if (block.upcoming && !block.rows) {
    transfer.upcoming = block.upcoming;
    transfer.upcoming_step = min(kCacheLine, kBlock * targets.list_bytes() / block.count);
  }
  const TransferLoop loop = block.runs ? combiner_.runs : combiner_.rows;
  const bool plain_floats =
      source_type == total_type && (total_type == Type::kF32 || total_type == Type::kF64);
  if (weights && plain_floats && (reduce == Reduce::kSum || averages())) {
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
  const bool near = uint64_t{part.high - part.low} * item <= 2 * host.threshold(kNearBytes);
  if (!direct_ || !part.exclusive || !near || count < 16) return 0;
  // Long runs are faster in a register.
  const auto in_run = [&](size_t at) { return targets.probe(at) == targets.probe(at + 48); };
  if (count >= 2 * kBlock && in_run(part.begin) && in_run(part.begin + count / 2)) return 0;
  const Byte* indices = targets.data() + part.begin * size_of(targets.type());
  const Byte* values = scalar ? source : source + part.begin * item;
  return direct_({totals_, indices, values, count, part.low, part.high});
}

Outcome ScatterJob::accumulate(const Part& part, size_t worker, bool marking) const {
  Part rest = part;
  if (!(marking && marks_)) rest.begin += combine_directly(part);
  return each_block(rest, [&](const Block& block) {
    combine(block, worker);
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

Outcome ScatterJob::run(const Part& part, size_t worker) const {
  return touched_only_ ? run_touched_cells(part, worker) : run_every_cell(part, worker);
}

Outcome ScatterJob::run_every_cell(const Part& part, size_t worker) const {
  const Id low = part.low, cells = part.high - low;
  loops.fill(totals_ + low * row_bytes(), cells * width, start, size_of(total_type));
  if (counts_) loops.fill(reinterpret_cast<Byte*>(counts_ + low), cells, kZeros, sizeof(size_t));
  if (marks_) loops.fill(marks_ + low, cells, kZeros, 1);
  if (weight_sums_) {
    const size_t size = size_of(weight_type);
    loops.fill(weight_sums_ + low * heads * size, cells * heads, kZeros, size);
  }

  // With many updates to a cell, probably none is empty, and marking would be wasted work.
  const bool crowded = targets.count / 16 > targets.cells;
  Outcome outcome = accumulate(part, worker, !crowded);
  const bool restore = marks_ && (!crowded || may_have_untouched(low, part.high));
  if (restore && crowded && outcome == Outcome::kDone) {
    outcome = each_block(part, [&](const Block& block) {
      for (size_t i = 0; i < block.count; ++i) marks_[block.ids[i]] = 1;
    });
  }
  if (outcome != Outcome::kDone) return outcome;
  finish(low, part.high);
  if (restore) restore_defaults(low, part.high);
  return Outcome::kDone;
}

// Fills or copies all cells, but does the rest of the work only where updates land.
Outcome ScatterJob::run_touched_cells(const Part& part, size_t worker) const {
  const size_t out_row = width * size_of(out_type), base_row = width * size_of(cast_type);
  const size_t cells = part.high - part.low;
  Byte* const first_row = out + part.low * out_row;
  if (!base) {
    loops.fill(first_row, cells * width, default_value, size_of(out_type));
  } else if (cast_type != out_type) {
    converter(loops, out_type, cast_type)(first_row, base + part.low * base_row, cells * width);
  } else if (!in_place()) {
    loops.copy(first_row, base + part.low * base_row, cells * out_row);
  }
  if (include_self && reduce == Reduce::kFirst) return Outcome::kDone;

  Outcome outcome = Outcome::kDone;
  if (counts_ || !(include_self || moves())) {
    const ConvertLoop widen = totals_ == out ? nullptr : converter(loops, total_type, out_type);
    outcome = each_block(part, [&](const Block& block) {
      for (size_t i = 0; i < block.count; ++i) {
        const Id id = block.ids[i];
        if (counts_) counts_[id] = include_self;
        if (include_self && widen) widen(totals_ + id * row_bytes(), out + id * out_row, width);
        if (!include_self && width > 1) {
          loops.fill(totals_ + id * row_bytes(), width, start, size_of(total_type));
        }
      }
      if (!include_self && width == 1) {
        loops.move({totals_, block.ids, start, nullptr, block.count, row_bytes(), 0, true});
      }
    });
  }
  if (outcome == Outcome::kDone) outcome = accumulate(part, worker, false);
  if (outcome != Outcome::kDone || !counts_) return outcome;
  return each_block(part, [&](const Block& block) {
    for (size_t i = 0; i < block.count; ++i) {
      const Id id = block.ids[i];
      if (counts_[id]) finish(id, id + 1);
      counts_[id] = 0;
    }
  });
}

// A cell that no update has reached still begins with the identity.
bool ScatterJob::may_have_untouched(Id low, Id high) const {
  for (Id id = low; id < high; ++id) {
    bool same = true;
    for (size_t i = 0; i < size_of(total_type); ++i)
      same &= totals_[id * row_bytes() + i] == start[i];
    if (same) return true;
  }
  return false;
}

// Turns totals into results.
void ScatterJob::finish(Id low, Id high) const {
  Byte* const totals = totals_ + low * row_bytes();
  const size_t cells = high - low;
  const Type real = real_type(total_type);
  const size_t reals = is_complex(total_type) ? 2 * width : width;
  const bool root = reduce == Reduce::kSqrtN;
  if (weight_sums_) {
    const auto divide = [&](auto tag) {
      using T = decltype(tag);
      const T* sums = reinterpret_cast<const T*>(weight_sums_) + low * heads;
      divide_by_weights(reinterpret_cast<T*>(totals), sums, cells * heads, reals / heads, root);
    };
    real == Type::kF32 ? divide(float{}) : divide(double{});
  } else if (averages()) {
    loops.average(real, totals, cells, reals, counts_ + low, root);
  }
  if (totals_ != out) {
    Byte* const results = out + low * width * size_of(out_type);
    converter(loops, out_type, total_type)(results, totals, cells * width);
  }
}

void ScatterJob::restore_defaults(Id low, Id high) const {
  const size_t item = size_of(out_type);
  Id empty[kBlock];
  for (Id id = low; id < high;) {
    size_t count = 0;
    for (const Id stop = id + min(kBlock, high - id); id < stop; ++id) {
      empty[count] = id;
      count += !marks_[id];
    }
    if (width == 1) {
      loops.move({out, empty, default_value, nullptr, count, item, 0, false});
    } else {
      for (size_t i = 0; i < count; ++i) {
        loops.fill(out + empty[i] * width * item, width, default_value, item);
      }
    }
  }
}

}  // namespace strew
