// One thread's part of a scatter: start its cells, have its updates combined, and finish.
#include "../kernels.h"
#include "../numbers.h"
#include "blocks.h"

namespace strew {
namespace {

constexpr Byte kZeros[16] = {};

template <class T>
void divide_by_weights(T* totals, const T* sums, size_t count, size_t per_sum, bool root) {
  for (size_t i = 0; i < count; ++i, totals += per_sum) {
    const T by = root ? T(__builtin_sqrt(sums[i])) : sums[i];
    for (size_t j = 0; j < per_sum; ++j) totals[j] = by == 0 ? 0 : totals[j] / by;
  }
}

}  // namespace

Outcome ScatterJob::run(const Part& part, size_t worker) const {
  return touched_only_ ? run_touched_cells(part, worker) : run_every_cell(part, worker);
}

// Each worker uses the same few rows of the working tables for all its parts.
Outcome ScatterJob::run_in_cache(const Part& part, size_t worker, size_t workers,
                                 size_t most) const {
  ScatterJob own = *this;
  // Short cells of sorted ids need no counting, which for narrow rows is a large part of the work.
  if (lengths_ && direct_ && !include_self && !part.pile.first && !stretch_count_ &&
      loops.fit_one_run(targets.type(), targets.address(part.begin), part.end - part.begin,
                        part.high)) {
    own.lengths_ = nullptr;
  }
  if (targets.cells / workers < most) return own.run(part, worker);
  const size_t shift = part.low - worker * most;  // It may wrap, and the addresses then wrap back.
  if (totals_ != out) own.totals_ = before(totals_, shift * row_bytes());
  if (counts_) own.counts_ = before(counts_, shift * sizeof *counts_);
  if (marks_) own.marks_ = before(marks_, shift);
  if (own.lengths_) own.lengths_ = before(lengths_, shift);
  if (weight_sums_) own.weight_sums_ = before(weight_sums_, shift * heads * size_of(weight_type));
  return own.run(part, worker);
}

void ScatterJob::start_cells(Id low, Id high, bool with_totals) const {
  const size_t cells = high - low;
  if (with_totals)
    loops.fill(totals_ + low * row_bytes(), cells * width, start, size_of(total_type));
  if (counts_) loops.fill(reinterpret_cast<Byte*>(counts_ + low), cells, kZeros, sizeof(size_t));
  if (marks_) loops.fill(marks_ + low, cells, kZeros, 1);
  if (lengths_) loops.fill(lengths_ + low, cells, kZeros, 1);
  if (weight_sums_) {
    const size_t size = size_of(weight_type);
    loops.fill(weight_sums_ + low * heads * size, cells * heads, kZeros, size);
  }
}

// With many updates to a cell, probably none is empty, so marking waits until one may be.
Outcome ScatterJob::finish_cells(const Part& part) const {
  const Id low = part.low, high = part.high;
  const bool restore = marks_ && (!crowded() || may_have_untouched(low, high));
  if (restore && crowded()) {
    const Outcome outcome = each_block(part, [&](const Block& block) {
      for (size_t i = 0; i < block.count; ++i) marks_[block.ids[i]] = 1;
    });
    if (outcome != Outcome::kDone) return outcome;
  }
  finish(low, high);
  if (restore) restore_defaults(low, high);
  if (by_value_)
    loops.replace(out + low * row_bytes(), high - low, start, default_value, row_bytes());
  return Outcome::kDone;
}

Outcome ScatterJob::run_every_cell(const Part& part, size_t worker) const {
  start_cells(part.low, part.high, !part.streams);
  const Outcome outcome = accumulate(part, worker, !crowded());
  return outcome == Outcome::kDone ? finish_cells(part) : outcome;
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
  const Byte first_length = include_self;
  const bool few = targets.count < targets.cells / 64;
  if (lengths_ && !few) loops.fill(lengths_ + part.low, cells, &first_length, 1);
  if (counts_ || (lengths_ && few) || !(include_self || moves())) {
    const ConvertLoop widen = totals_ == out ? nullptr : converter(loops, total_type, out_type);
    outcome = each_block(part, [&](const Block& block) {
      for (size_t i = 0; i < block.count; ++i) {
        const Id id = block.ids[i];
        if (counts_) counts_[id] = include_self;
        if (lengths_ && few) lengths_[id] = first_length;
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
