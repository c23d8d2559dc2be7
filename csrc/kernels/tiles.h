// For ascending ids: each tile of cells has its own stretch of the updates, so nothing is read
// twice and the output is written once. The order is a guess; a stray update ends the attempt.
#pragma once

#include "indexing.h"

namespace strew {

// Cells that are filled and then updated together, while they are still in cache.
constexpr size_t kTileBytes = 128 << 10;

enum class Outcome { kDone, kStray, kBadIndex };

// Gathers the parts' outcomes.
struct Verdict {
  Flag stray, bad;

  bool note(Outcome outcome) {
    if (outcome == Outcome::kStray) stray.raise();
    if (outcome == Outcome::kBadIndex) bad.raise();
    return !stray.raised() && !bad.raised();
  }
  Outcome outcome() const {
    return bad.raised() ? Outcome::kBadIndex : stray.raised() ? Outcome::kStray : Outcome::kDone;
  }
};

// Whether ids at a few places, alone and with their neighbours, ascend by whole units.
bool looks_ordered(const Indexing& targets, size_t unit);
// The first id in [position, end) that is not dropped, or kDropped.
Id next_id(const Indexing& targets, size_t position, size_t end);
// Where the ids in [begin, end) reach `cell`, if they ascend. It gallops, as that is usually near.
size_t first_reaching(const Indexing& targets, size_t begin, size_t end, Id cell);
// For a few ids only.
void sort(Id* ids, size_t count);

// Calls run(begin, end, low, high, worker) on tiles of up to `tile` cells, cut at whole units, for
// work that moves this many bytes in all.
template <class Run>
Outcome in_tiles(Host& host, const Indexing& targets, size_t unit, size_t tile, uint64_t bytes,
                 size_t workers, Run run) {
  constexpr size_t kMostTasks = 256;
  const size_t units = targets.cells / unit;
  // Cut at even shares of the cells and of the updates, since either may be most of the work.
  // Each cut costs a search, but long tasks leave threads idle at the end.
  const uint64_t by_size = min<uint64_t>(bytes >> 21, 16 * workers);
  const size_t shares = workers == 1 ? 1 : min(max(size_t(by_size), 2 * workers), kMostTasks / 2);
  Id cuts[kMostTasks + 1];
  size_t starts[kMostTasks + 1], tasks = 0;
  cuts[tasks++] = 0;
  for (size_t i = 1; i < shares; ++i) {
    cuts[tasks++] = share(units, i, shares) * unit;
    const Id id = next_id(targets, share(targets.count, i, shares), targets.count);
    cuts[tasks++] = min(id / unit, units) * unit;
  }
  sort(cuts, tasks);
  cuts[tasks] = targets.cells;
  starts[0] = 0;
  for (size_t i = 1; i < tasks; ++i) {
    starts[i] = first_reaching(targets, starts[i - 1], targets.count, cuts[i]);
  }
  starts[tasks] = targets.count;

  Verdict verdict;
  host.parallel(tasks, workers, [&](size_t task, size_t worker) {
    const size_t last = starts[task + 1];
    const Id top = cuts[task + 1];
    size_t begin, end = starts[task];
    Id low, high = cuts[task];
    do {
      begin = end;
      low = high;
      high = low + min(tile, top - low);
      end = high == top ? last : first_reaching(targets, begin, last, high);
    } while (verdict.note(run(begin, end, low, high, worker)) && high < top);
  });
  return verdict.outcome();
}

}  // namespace strew
