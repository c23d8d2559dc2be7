// For reductions that commute: each thread totals a share of the updates in a table of its own.
#include "job.h"

namespace strew {

Outcome ScatterJob::run_in_shares(size_t workers) const {
  const size_t cells = targets.cells, bytes = cells * row_bytes();
  const size_t each = divide_up(bytes + (marks_ ? cells : 0), kCacheLine) * kCacheLine + kCacheLine;
  Byte* const tables = host.spare<Byte>(workers - 1, each);
  const Part whole = {0, targets.count, 0, cells, true};
  if (!tables) return run(whole, 0);
  const auto share_of = [&](size_t worker) {
    ScatterJob own = *this;
    if (worker > 0) own.totals_ = tables + (worker - 1) * each;
    if (worker > 0 && marks_) own.marks_ = own.totals_ + bytes;
    return own;
  };
  bool started[Host::kMostWorkers] = {true};
  start_cells(0, cells);
  Flag bad;
  const size_t tasks = Host::tasks_for(workers);
  host.parallel(tasks, workers, [&](size_t task, size_t worker) {
    const ScatterJob own = share_of(worker);
    if (!started[worker]) own.start_cells(0, cells);
    started[worker] = true;
    const Part part = {share(whole.end, task, tasks), share(whole.end, task + 1, tasks), 0, cells,
                       true};
    if (own.accumulate(part, worker, !crowded()) != Outcome::kDone) bad.raise();
  });
  if (bad.raised()) return Outcome::kBadIndex;
  for (size_t worker = 1; worker < workers; ++worker) {
    if (!started[worker]) continue;
    // A whole table is one long row.
    const Id row = 0;
    const ScatterJob own = share_of(worker);
    Transfer whole_table = {totals_, &row, own.totals_, nullptr, 1, bytes, bytes, false};
    whole_table.wrapped = wrapped_;
    combiner_.rows(whole_table);
    if (marks_) {
      loops.combiner(Reduce::kMax, Type::kU8)
          .rows({marks_, &row, own.marks_, nullptr, 1, cells, cells, false});
    }
  }
  return finish_cells(whole);
}

}  // namespace strew
