// For reductions that commute: each thread totals a share of the updates in a table of its own.
#include "job.h"

namespace strew {

size_t ScatterJob::share_bytes() const {
  return (divide_up(targets.cells * (row_bytes() + (marks_ != nullptr)), kCacheLine) + 1) *
         kCacheLine;
}

Outcome ScatterJob::run_in_shares(const Scheduler& scheduler, Byte* tables) const {
  const size_t cells = targets.cells, bytes = cells * row_bytes(), each = share_bytes();
  const auto share_of = [&](size_t worker) {
    ScatterJob own = *this;
    if (worker > 0) own.totals_ = tables + (worker - 1) * each;
    if (worker > 0 && marks_) own.marks_ = own.totals_ + bytes;
    return own;
  };
  const auto add = [&](size_t begin, size_t end, size_t worker) {
    return share_of(worker).accumulate({begin, end, 0, cells, true}, worker, !crowded());
  };
  const auto merge = [&](size_t worker) {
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
  };
  const Outcome outcome = scheduler.in_shares(
      [&](size_t worker) { share_of(worker).start_cells(0, cells); }, add, merge);
  return outcome == Outcome::kDone ? finish_cells({0, targets.count, 0, cells, true}) : outcome;
}

}  // namespace strew
