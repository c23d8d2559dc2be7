// A float32 total drifts as it grows, so the cells that turn out to have over kLongSegment updates
// are totalled a second time, in 64 bits. There can be only a few, so their table is small.
#include "../kernels.h"
#include "blocks.h"

namespace strew {
namespace {

// Once a cell is known to be long, its count makes way for this bit and its place in the table.
constexpr size_t kPlaced = ~(~size_t{0} >> 1);

}  // namespace

void ScatterJob::prepare_long_cells() {
  most_long_cells_ = min(targets.cells, targets.count / kLongSegment);
  long_cells_ = host.scratch<LongCell>(most_long_cells_);
  long_totals_ = host.scratch<double>(most_long_cells_, row_bytes() / 4 + heads);
}

double* ScatterJob::long_totals(size_t slot) const {
  return long_totals_ + slot * (row_bytes() / 4 + heads);
}

// Runs after the part's updates have been counted, and before its cells are finished.
Outcome ScatterJob::total_long_cells(const Part& part, size_t worker, LongCell*& found) const {
  if (!long_cells_) return Outcome::kDone;
  if (!touched_only_) {
    size_t most = 0;
    for (Id id = part.low; id < part.high; ++id) most = max(most, counts_[id]);
    if (most <= kLongSegment) return Outcome::kDone;
  }
  const auto place = [&](Id id) {
    const size_t slot = __atomic_fetch_add(&long_cells_taken_, 1, __ATOMIC_RELAXED);
    if (slot >= most_long_cells_) return false;  // Only if the indices have changed.
    long_cells_[slot] = {id, counts_[id], found};
    found = long_cells_ + slot;
    counts_[id] = kPlaced | slot;
    for (double* total = long_totals(slot); total != long_totals(slot + 1); ++total) *total = 0;
    if (include_self) {
      converter(loops, widest_type(total_type), out_type)(
          reinterpret_cast<Byte*>(long_totals(slot)), out + id * width * size_of(out_type), width);
    }
    return true;
  };
  bool changed = false;
  const Outcome outcome = each_block(part, [&](const Block& all) {
    Id slots[kBlock], positions[kBlock], listed[kBlock];
    Block block = {slots, positions, listed, all.values, all.stride, all.first, 0};
    for (size_t i = 0; i < all.count; ++i) {
      const Id id = all.ids[i];
      if (counts_[id] <= kLongSegment) continue;
      if (!(counts_[id] & kPlaced) && !place(id)) return void(changed = true);
      slots[block.count] = counts_[id] & ~kPlaced;
      positions[block.count] = all.positions ? all.positions[i] : i;
      listed[block.count] = all.rows ? all.rows[i] : positions[block.count];
      ++block.count;
    }
    add_to_long_cells(block, worker);
  });
  return changed ? Outcome::kBadIndex : outcome;
}

// The block's ids are places in the table, and it lists every update's position and row.
void ScatterJob::add_to_long_cells(const Block& block, size_t worker) const {
  // A scalar update has been made into a row of totals already.
  const Type types[] = {scalar ? total_type : source_type, scalar ? total_type : cast_type,
                        widest_type(total_type)};
  const size_t reals = row_bytes() / 4, per_head = reals / heads, given = width * size_of(types[0]);
  const size_t step = stage_bytes_ / max(max(given, reals * 8), width * size_of(types[1]));
  for (size_t at = 0; at < block.count; at += step) {
    const size_t count = min(step, block.count - at);
    Byte *values = stages_ + 2 * worker * stage_bytes_, *spare = values + stage_bytes_;
    loops.move({values, nullptr, block.values, block.rows + at, count, given, block.stride, false});
    for (size_t i = 0; i < 2; ++i) {
      if (types[i] == types[i + 1]) continue;
      converter(loops, types[i + 1], types[i])(spare, values, count * width);
      Byte* const converted = spare;
      spare = values;
      values = converted;
    }
    const double* row = reinterpret_cast<const double*>(values);
    for (size_t i = at; i < at + count; ++i, row += reals) {
      double* const totals = long_totals(block.ids[i]);
      for (size_t j = 0; !weights && j < reals; ++j) totals[j] += row[j];
      for (size_t head = 0; weights && head < heads; ++head) {
        const double weight =
            load<float>(weights + ((block.first + block.positions[i]) * heads + head) * 4);
        for (size_t j = head * per_head; j < (head + 1) * per_head; ++j)
          totals[j] += row[j] * weight;
        totals[reals + head] += reduce == Reduce::kSqrtN ? weight * weight : weight;
      }
    }
  }
}

void ScatterJob::write_long_cells(const LongCell* found) const {
  const size_t reals = row_bytes() / 4, per_head = reals / heads;
  for (; found; found = found->next) {
    double* const totals = long_totals(size_t(found - long_cells_));
    for (size_t j = 0; averages() && j < reals; ++j) {
      double by = weights ? totals[reals + j / per_head] : double(found->count);
      if (reduce == Reduce::kSqrtN) by = __builtin_sqrt(by);
      totals[j] = by == 0 ? 0 : totals[j] / by;
    }
    converter(loops, out_type, widest_type(total_type))(out + found->id * width * size_of(out_type),
                                                        reinterpret_cast<Byte*>(totals), width);
  }
}

}  // namespace strew
