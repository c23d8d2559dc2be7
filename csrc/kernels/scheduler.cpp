#include "scheduler.h"

namespace strew {
namespace {

// The first id in [position, end) that is not dropped, or kDropped.
Id next_id(const Indexing& targets, size_t position, size_t end) {
  if (const Id id = targets.probe(position); id != kDropped) return id;
  constexpr size_t kStep = 64;
  Id ids[kStep];
  // A long stretch of dropped ids is taken for padding at the end.
  for (end = min(end, position + 4 * kStep); position < end; position += kStep) {
    const size_t length = min(kStep, end - position);
    if (targets.decode(position, length, ids) == Decoded::kBadIndex) break;
    for (size_t i = 0; i < length; ++i) {
      if (ids[i] != kDropped) return ids[i];
    }
  }
  return kDropped;
}

// For a few ids only.
void sort(Id* ids, size_t count) {
  for (size_t i = 1; i < count; ++i) {
    const Id id = ids[i];
    size_t j = i;
    for (; j > 0 && ids[j - 1] > id; --j) ids[j] = ids[j - 1];
    ids[j] = id;
  }
}

}  // namespace

size_t first_reaching(const Indexing& targets, size_t begin, size_t end, Id cell) {
  const size_t limit = end;
  for (size_t step = 64; step < end - begin; step *= 2) {
    if (next_id(targets, begin + step, limit) >= cell) {
      end = begin + step;
      break;
    }
    begin += step;
  }
  while (begin < end) {
    const size_t middle = begin + (end - begin) / 2;
    if (next_id(targets, middle, limit) >= cell) {
      end = middle;
    } else {
      begin = middle + 1;
    }
  }
  return begin;
}

bool Scheduler::looks_ordered(size_t unit) const {
  constexpr size_t kSamples = 16;
  size_t last = 0, seen = 0;
  for (size_t sample = 0; sample < 2 * kSamples; ++sample) {
    const Id id = targets_.probe(share(targets_.count - 1, sample / 2, kSamples) + sample % 2);
    if (id == kDropped) continue;
    if (id / unit < last) return false;
    last = id / unit;
    ++seen;
  }
  return seen > 0;
}

bool Scheduler::suits_tiles(size_t unit) const {
  const bool gains = workers_ > 1 || table_bytes() > host_.threshold(kNearBytes);
  return gains && targets_.count >= 64 && looks_ordered(unit);
}

size_t Scheduler::tile_cells(size_t unit) const {
  return max<size_t>(1, host_.threshold(kTileBytes) / cell_bytes_ / unit) * unit;
}

// Cuts at even shares of the cells and of the updates, since either may be most of the work.
size_t Scheduler::cut_into_tasks(size_t unit, uint64_t bytes, Id* cuts, size_t* starts) const {
  const size_t units = targets_.cells / unit, count = targets_.count;
  // Each cut costs a search, but long tasks leave threads idle at the end.
  const size_t by_size = size_t(min<uint64_t>(bytes >> 21, 16 * workers_));
  const size_t shares = workers_ == 1 ? 1 : min(max(by_size, 2 * workers_), kMostTasks / 2);
  size_t tasks = 0;
  cuts[tasks++] = 0;
  for (size_t i = 1; i < shares; ++i) {
    cuts[tasks++] = share(units, i, shares) * unit;
    cuts[tasks++] = min(next_id(targets_, share(count, i, shares), count) / unit, units) * unit;
  }
  sort(cuts, tasks);
  cuts[tasks] = targets_.cells;
  starts[0] = 0;
  for (size_t i = 1; i < tasks; ++i) {
    starts[i] = first_reaching(targets_, starts[i - 1], count, cuts[i]);
  }
  starts[tasks] = count;
  return tasks;
}

void Scheduler::draw_sample() {
  if (has_sample_) return;
  has_sample_ = true;
  for (size_t i = 0; i < kSampleSize; ++i) {
    const size_t position = share(targets_.count, i, kSampleSize);
    const Id id = position < targets_.count ? targets_.probe(position) : kDropped;
    if (id != kDropped) sample_[sampled_++] = id;
  }
  sort(sample_, sampled_);
}

bool Scheduler::has_hot_cell() {
  draw_sample();
  const size_t most = sampled_ / 2;
  for (size_t i = most + 1; i < sampled_; ++i) {
    if (sample_[i] == sample_[i - most - 1]) return true;
  }
  return false;
}

// Cuts the work into even shares, where a cell and an update cost one each. The sample tells where
// the updates go, so that skewed ids are shared evenly too.
Id Scheduler::first_cell_of(size_t owner) const {
  if (owner == 0 || owner == workers_) return owner ? targets_.cells : 0;
  const double each = double(targets_.count) / kSampleSize;
  const double goal =
      (double(targets_.cells) + each * double(sampled_)) * double(owner) / double(workers_);
  Id least = 0, most = targets_.cells;
  size_t below = 0;
  while (below < sampled_) {
    const Id id = sample_[below];
    size_t through = below;
    while (through < sampled_ && sample_[through] == id) ++through;
    // A hot cell goes to whichever side leaves the shares closer to even.
    if (double(id) + each * double(below + through) / 2 >= goal) {
      most = id;
      break;
    }
    least = id + 1, below = through;
  }
  return min(max(Id(max(goal - each * double(below), 0.0)), least), most);
}

}  // namespace strew
