// One scatter: what it is asked to do, and how one thread does its part of that.
#pragma once

#include "../tiles.h"
#include "buckets.h"

namespace strew {

// The updates [begin, end), as far as they fall in the cells [low, high).
struct Part {
  size_t begin, end;
  Id low, high;
  bool exclusive;      // No other part reads these updates, so each must fall in these cells.
  Pile pile = {};      // Or else its updates have been dealt onto these pages.
  bool local = false;  // Updates that are close have close cells, so any table acts as if in cache.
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
  bool runs = false;  // Most ids equal the one before.
  // What the next block begins by reading, if that is known.
  const Byte* upcoming = nullptr;
  size_t upcoming_bytes = 0;
};

// A cell with so many updates that it is totalled again, in 64 bits.
struct LongCell {
  Id id;
  size_t count;
  LongCell* next;  // Of the same part.
};

// Updates that are cast or weighted pass through buffers of about this size.
constexpr size_t kStageBytes = 8 << 10;

struct ScatterJob {
  ScatterJob(Host& host, Arguments& arguments);

  // Checks what must be known before anything is written, and gets all working memory.
  Status prepare(size_t workers);
  // Starts, combines and finishes the part's cells.
  Outcome run(const Part& part, size_t worker) const;
  // The same for all cells, by threads that each total a share of the updates in their own table.
  Outcome run_in_shares(size_t workers) const;
  Status failure() const;
  // Forgets the long cells of an attempt that was given up.
  void restart() const { long_cells_taken_ = 0; }

  bool in_place() const { return base == out; }
  bool moves() const { return reduce >= Reduce::kFirst && reduce <= Reduce::kRaise; }
  bool averages() const { return reduce == Reduce::kMean || reduce == Reduce::kSqrtN; }
  bool sums() const { return reduce == Reduce::kSum || reduce == Reduce::kLongSum || averages(); }
  // Whether a cell's result is the same for its updates in any order.
  bool commutes() const;
  // Whether the updates are plain rows of totals, and nothing else is read with them.
  bool self_contained() const { return !staged_ && !rows.present(); }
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
  bool has_runs(size_t count, size_t repeats) const;
  Outcome accumulate(const Part& part, size_t worker, bool marking) const;
  size_t combine_directly(const Part& part) const;
  void combine(const Part& part, const Block& block, size_t worker) const;
  void combine_staged(const Block& block, Transfer transfer, TransferLoop loop,
                      size_t worker) const;
  void total_weights(const Block& block, size_t worker) const;
  Outcome run_every_cell(const Part& part, size_t worker) const;
  Outcome run_touched_cells(const Part& part, size_t worker) const;
  void start_cells(Id low, Id high) const;
  void prepare_long_cells();
  Outcome total_long_cells(const Part& part, size_t worker, LongCell*& found) const;
  void add_to_long_cells(const Block& block, size_t worker) const;
  void write_long_cells(const LongCell* found) const;
  double* long_totals(size_t slot) const;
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
  bool touched_only_ = false;  // Cells that no update reaches are right from the start.
  bool by_value_ = false;      // Only cells that no update reaches end up holding the identity.
  bool staged_ = false;
  size_t stage_bytes_ = 0;
  Byte* stages_ = nullptr;       // Two buffers for each worker.
  Byte* totals_ = nullptr;       // `out` itself, unless totals are wider than results.
  size_t* counts_ = nullptr;     // Of updates, by cell.
  Byte* marks_ = nullptr;        // Whether any update reached the cell.
  Byte* weight_sums_ = nullptr;  // [cells, heads]

  LongCell* long_cells_ = nullptr;  // Null if no cell can be long.
  double* long_totals_ = nullptr;   // For each of them a row, and then the sums of its weights.
  size_t most_long_cells_ = 0;
  mutable size_t long_cells_taken_ = 0;
};

}  // namespace strew
