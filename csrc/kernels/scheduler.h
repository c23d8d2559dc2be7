// The scheduler: it divides updates, and the table of cells that they go to, among threads.
// Wherever order matters, each cell belongs to one part, which takes its updates in input order. So
// the result does not depend on the division.
#pragma once

#include "indexing.h"

namespace strew {

// Cells that are filled and then updated together, while they are still in cache.
constexpr size_t kTileBytes = 128 << 10;

// A stray is an id that lies outside its tile, and so shows that the ids do not ascend after all.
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

// Where the ids in [begin, end) reach `cell`, if they ascend. It gallops, as that is usually near.
size_t first_reaching(const Indexing& targets, size_t begin, size_t end, Id cell);

class Scheduler {
 public:
  // `cell_bytes` is the working memory of one cell. It decides what fits in cache.
  Scheduler(Host& host, const Indexing& targets, size_t cell_bytes, size_t workers)
      : host_(host), targets_(targets), cell_bytes_(cell_bytes), workers_(workers) {}

  uint64_t table_bytes() const { return uint64_t{targets_.cells} * cell_bytes_; }
  bool fits_in_cache() const { return table_bytes() <= 2 * uint64_t{host_.threshold(kNearBytes)}; }

  // Whether ids at a few places, alone and with their neighbours, ascend by whole units.
  bool looks_ordered(size_t unit) const;
  // Whether they do, and tiles would gain anything from it.
  bool suits_tiles(size_t unit) const;
  // The cells in a tile: as many whole units as fit in cache, and at least one.
  size_t tile_cells(size_t unit) const;

  // Whether a table for each thread costs less to start and merge than the updates do to add.
  bool suits_shares() const {
    return workers_ > 1 && targets_.count / 4 / workers_ > targets_.cells;
  }
  // Whether one cell gets most of a sample of the updates.
  bool has_hot_cell();

  // For ascending ids: each tile of cells has its own stretch of the updates, so nothing is read
  // twice and the output is written once. Calls run(begin, end, low, high, worker) on tiles of up
  // to `tile` cells, cut at whole units, for work that moves this many bytes in all.
  template <class Run>
  Outcome in_tiles(size_t unit, size_t tile, uint64_t bytes, Run run) const {
    Id cuts[kMostTasks + 1];
    size_t starts[kMostTasks + 1];
    const size_t tasks = cut_into_tasks(unit, bytes, cuts, starts);
    Verdict verdict;
    host_.parallel(tasks, workers_, [&](size_t task, size_t worker) {
      const size_t last = starts[task + 1];
      const Id top = cuts[task + 1];
      size_t begin, end = starts[task];
      Id low, high = cuts[task];
      do {
        begin = end;
        low = high;
        high = low + min(tile, top - low);
        end = high == top ? last : first_reaching(targets_, begin, last, high);
      } while (verdict.note(run(begin, end, low, high, worker)) && high < top);
    });
    return verdict.outcome();
  }

  // For updates that commute: each worker has a table of its own. Calls start(worker), then
  // run(begin, end, worker) on shares of the updates, then merge(worker) to add a table to that of
  // worker 0.
  template <class Start, class Run, class Merge>
  Outcome in_shares(Start start, Run run, Merge merge) const {
    const size_t count = targets_.count, tasks = Host::tasks_for(workers_);
    bool started[Host::kMostWorkers] = {true};
    start(size_t{0});
    Verdict verdict;
    host_.parallel(tasks, workers_, [&](size_t task, size_t worker) {
      if (!started[worker]) start(worker);
      started[worker] = true;
      verdict.note(run(share(count, task, tasks), share(count, task + 1, tasks), worker));
    });
    for (size_t worker = 1; worker < workers_ && verdict.outcome() == Outcome::kDone; ++worker) {
      if (started[worker]) merge(worker);
    }
    return verdict.outcome();
  }

  // For any ids: each owner reads all of them, but only the values that land in its own cells.
  // Calls run(low, high, owner). Owners are numbered in the order of their cells.
  template <class Run>
  Outcome by_owners(Run run) {
    if (workers_ == 1 || targets_.cells <= 1) return run(Id{0}, targets_.cells, size_t{0});
    draw_sample();
    Verdict verdict;
    host_.parallel(workers_, workers_, [&](size_t owner, size_t) {
      const Id low = first_cell_of(owner), high = first_cell_of(owner + 1);
      if (low < high) verdict.note(run(low, high, owner));
    });
    return verdict.outcome();
  }

 private:
  static constexpr size_t kMostTasks = 256, kSampleSize = 255;

  // Writes each task's first cell and first update, and the ends. Gives the number of tasks.
  size_t cut_into_tasks(size_t unit, uint64_t bytes, Id* cuts, size_t* starts) const;
  void draw_sample();
  Id first_cell_of(size_t owner) const;

  Host& host_;
  const Indexing& targets_;
  const size_t cell_bytes_, workers_;
  bool has_sample_ = false;
  size_t sampled_ = 0;
  Id sample_[kSampleSize];  // Some of the ids, in ascending order.
};

}  // namespace strew
