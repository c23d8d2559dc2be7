// The runs of a float sum are independent, so threads can share a long segment of sorted ids.
#include "job.h"

namespace strew {

void ScatterJob::sum_long_segments(size_t workers) {
  constexpr size_t kMostTasks = 256;
  if (workers == 1 || !lengths_ || weight_sums_ || base) return;
  // Any segment with more than a thread's share of the updates covers one of these pieces.
  const size_t count = targets.count, pieces = 2 * workers;
  const size_t tasks = min(Host::tasks_for(workers), kMostTasks);
  const size_t own_bytes = (divide_up(row_bytes() + 1, kCacheLine) + 1) * kCacheLine;
  Byte* own_cells = nullptr;
  for (size_t piece = 0, done = 0; piece < pieces; ++piece) {
    const size_t first = share(count, piece, pieces), last = share(count, piece + 1, pieces) - 1;
    if (first < done || last + 1 < first + kRunLength) continue;
    const Id id = targets.probe(first);
    if (id == kDropped || targets.probe(last) != id) continue;
    if (!own_cells) {
      own_cells = host.spare<Byte>(workers, own_bytes);
      stretches_ = host.spare<Stretch>(pieces);
      if (!own_cells || !stretches_) return;
    }
    const size_t begin = first_reaching(targets, done, first, id);
    done = first_reaching(targets, last, count, id + 1);
    const size_t whole_runs = (done - begin) / kRunLength;

    RunLog logs[kMostTasks];
    host.parallel(tasks, workers, [&](size_t task, size_t worker) {
      Byte* const cell = own_cells + worker * own_bytes;
      ScatterJob own = *this;
      own.totals_ = before(cell, id * row_bytes());
      own.lengths_ = before(cell + row_bytes(), id);
      own.counts_ = nullptr, own.marks_ = nullptr;
      own.start_cells(id, id + 1);
      Runs runs = own.new_runs();
      own.accumulate_into(
          {begin + share(whole_runs, task, tasks) * kRunLength,
           begin + share(whole_runs, task + 1, tasks) * kRunLength, id, id + 1, true},
          worker, false, &runs);
      logs[task] = runs.log;
    });
    Stretch& stretch =
        stretches_[stretch_count_++] = {id, begin, begin + whole_runs * kRunLength, {}};
    for (size_t task = 0; task < tasks; ++task) stretch.runs.append(logs[task]);
    // A run is missing if any id there is dropped, bad or another's.
    if (stretch.runs.length != whole_runs) return restart();
  }
}

}  // namespace strew
