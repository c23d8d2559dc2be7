// One scatter: what it is asked to do, and how one thread does its part of that.
#pragma once

#include "../scheduler.h"
#include "buckets.h"

namespace strew {

// The updates [begin, end), as far as they fall in the cells [low, high).
struct Part {
  size_t begin, end;
  Id low, high;
  bool exclusive;      // No other part reads these updates, so each must fall in these cells.
  Pile pile = {};      // Or else its updates have been dealt onto these pages.
  bool local = false;  // Updates that are close have close cells, so any table acts as if in cache.
  bool has_idle_thread = false;  // It is the whole job, and a second thread could help.
  bool streams = false;  // The loop for bags starts its totals, and writes them past the cache.
};

// Checked updates, ready for a loop. Update i is number `first + (positions ? positions[i] : i)`.
struct Block {
  const Id* ids;
  const Id* positions;
  const Id* rows;  // The source row of each update, if they are listed.
  const Byte* values;
  size_t stride;
  size_t first;
  size_t count;
  bool repeats = false;  // Most ids equal the one before.
  // What the next block begins by reading, if that is known.
  const Byte* upcoming = nullptr;
  size_t upcoming_step = 0;  // Its bytes for each update of this block.

  Block some(size_t skipped, size_t length) const {
    Block part = *this;
    part.ids += skipped, part.count = length;
    if (rows) part.rows += skipped;
    positions ? void(part.positions += skipped) : void(part.first += skipped);
    if (!rows && !positions) part.values += skipped * stride;
    if (upcoming) part.upcoming += skipped * upcoming_step;
    return part;
  }
};

// The whole runs at the start of a long sorted segment, which all threads have summed.
struct Stretch {
  Id id;
  size_t begin, end;
  RunLog runs;
};

// Where a table would start whose byte number `offset` is at `address`.
template <class T>
T* before(T* address, size_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address) - offset);
}

// Updates that are cast or weighted pass through buffers of about this size.
constexpr size_t kStageBytes = 8 << 10;

struct ScatterJob {
  ScatterJob(Host& host, Arguments& arguments, RunStore& store, Flag& wrapped);

  // Checks what must be known before anything is written, and gets all working memory.
  Status prepare(size_t workers);
  // Starts, combines and finishes the part's cells.
  Outcome run(const Part& part, size_t worker) const;
  // The same for all cells, by threads that each total a share of the updates in their own table.
  // `tables` has `share_bytes()` for each worker but the first.
  Outcome run_in_shares(const Scheduler& scheduler, Byte* tables) const;
  size_t share_bytes() const;
  Status failure() const;
  // The same as `run`, for a part of up to `most` cells whose working memory need not outlast it.
  Outcome run_in_cache(const Part& part, size_t worker, size_t workers, size_t most) const;
  // For ids that seem to ascend. Later parts take the stretches that it finds as done.
  void sum_long_segments(size_t workers);
  // Forgets the runs of an attempt that was given up.
  void restart() { store_->clear(), stretch_count_ = 0; }
  // Works integer totals out exactly, and reports the first that does not fit. With `is_added`, the
  // updates have been added in place already, and are taken back if one does not.
  Status find_overflow(bool is_added) const;

  bool in_place() const { return base == out; }
  bool moves() const { return reduce >= Reduce::kFirst && reduce <= Reduce::kRaise; }
  bool averages() const { return reduce == Reduce::kMean || reduce == Reduce::kSqrtN; }
  bool sums() const { return reduce == Reduce::kSum || averages(); }
  bool has_runs() const { return lengths_ != nullptr; }
  // Whether a cell's result is the same for its updates in any order.
  bool commutes() const;
  // Whether the updates are plain rows of totals, and nothing else is read with them.
  bool self_contained() const { return !staged_ && !rows.present(); }
  // Whether tiles of sorted bags may be written straight to a result that the cache could not keep.
  bool can_stream() const;
  bool has_direct_loop() const { return direct_ != nullptr; }
  size_t row_bytes() const { return width * size_of(total_type); }
  uint64_t table_bytes() const { return uint64_t{targets.cells} * row_bytes(); }
  uint64_t update_bytes() const { return uint64_t{targets.count} * row_bytes(); }

  Host& host;
  const Loops& loops;

  Indexing targets;
  size_t width;
  Reduce reduce;
  Type source_type, cast_type, total_type, out_type;
  bool scalar;
  const Byte* start;          // One total: the reduction's identity.
  const Byte* default_value;  // One output value.
  const Byte* source;
  Byte* out;
  bool keep_out_on_error;

  // The cells start from `base`, of the cast type, instead of from the default.
  const Byte* base = nullptr;
  bool include_self = false;

  // Each update is the source row that `rows` lists, times its weights.
  Indexing rows;
  size_t source_stride = 0;  // In bytes. Only listed rows may have gaps between them.
  const Byte* weights = nullptr;
  Type weight_type = Type::kF32;
  size_t heads = 1;

 private:
  template <class Body>
  Outcome each_block(const Part& part, Body body) const;
  template <class Body>
  void each_page(const Pile& pile, Body body) const;
  bool mostly_repeat(size_t count, size_t repeats) const;
  Outcome accumulate(const Part& part, size_t worker, bool marking) const;
  Outcome accumulate_into(const Part& part, size_t worker, bool marking, Runs* runs) const;
  size_t add_behind_counter(Runs& runs) const;  // In counter_thread.cpp.
  size_t combine_directly(const Part& part, Runs* runs, Id& unstarted) const;
  Runs new_runs() const;
  bool may_fill_a_run() const;
  void combine(const Part& part, const Block& block, size_t worker) const;
  void combine_staged(const Block& block, Transfer transfer, TransferLoop loop,
                      size_t worker) const;
  void total_weights(const Block& block, size_t worker) const;
  Outcome run_every_cell(const Part& part, size_t worker) const;
  Outcome run_touched_cells(const Part& part, size_t worker) const;
  void start_cells(Id low, Id high, bool with_totals = true) const;
  Outcome finish_cells(const Part& part) const;
  bool crowded() const { return targets.count / 16 > targets.cells; }
  bool may_have_untouched(Id low, Id high) const;
  bool identity_is_absent() const;
  void finish(Id low, Id high) const;
  void restore_defaults(Id low, Id high) const;
  Status find_repeat();

  Combiner combiner_{};
  DirectLoop direct_ = nullptr;
  BagsLoop bags_ = nullptr;
  WeightedLoop weighted_ = nullptr;
  bool touched_only_ = false;  // Cells that no update reaches are right from the start.
  bool by_value_ = false;      // Only cells that no update reaches end up holding the identity.
  bool staged_ = false;
  size_t stage_bytes_ = 0;
  Byte* stages_ = nullptr;       // Two buffers for each worker.
  Byte* totals_ = nullptr;       // `out` itself, unless totals are wider than results.
  size_t* counts_ = nullptr;     // Of updates, by cell.
  Byte* marks_ = nullptr;        // Whether any update reached the cell.
  Byte* weight_sums_ = nullptr;  // [cells, heads]
  Byte* lengths_ = nullptr;      // For `Runs`. Null if no cell can have more than one.
  RunStore* store_;
  Flag* wrapped_;
  Stretch* stretches_ = nullptr;
  size_t stretch_count_ = 0;
};

}  // namespace strew
