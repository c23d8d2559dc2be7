// Statistics by segment: reductions that keep more state than a scatter's one total. Several of
// them can share a pass over the data, which is [outer, entries, width].
#pragma once

#include "scheduler.h"

namespace strew {

class StatisticsJob {
 public:
  StatisticsJob(Host& host, Arguments& arguments);
  Status run();

 private:
  static constexpr size_t kMostStatistics = 16;
  // Values that are cast or rearranged pass through buffers of this size.
  static constexpr size_t kStageBytes = 8 << 10;

  struct Statistic {
    FoldRule rule;
    Folder folder;
    Type compute, out_type;
    const Byte* default_value;
    Byte* out;
    size_t owner;   // The statistic whose states it reads: itself, or an earlier one.
    size_t offset;  // The bytes of the states before the owner's, for one element.
    mutable uint64_t first_overflow;  // A position in `out`, or all ones if each total fits.
  };

  // Some columns of one outer slice; or, where the width is 1, a few outer slices side by side, so
  // that vectors can run across them.
  struct Slab {
    size_t outer, column, width;
  };

  // The entries [begin, end) of a slab, as far as they fall in the segments [low, high).
  struct Part {
    Slab slab;
    size_t begin, end;
    Id low, high;
    bool exclusive;  // No other part reads these entries, so each must fall in these segments.
    Byte* states;
    uint32_t chosen = ~0u;  // A bit for each owner whose work this is.
  };

  // statistics.cpp: dividing the work.
  void read_statistic(Arguments& arguments, Statistic& statistic) const;
  Slab slab(size_t number) const;
  template <class Run>
  Outcome each_slab(size_t workers, Run run) const;
  Outcome run_ordered(const Scheduler& scheduler, size_t workers);
  Outcome run_unordered(Scheduler& scheduler, size_t workers, size_t slab_workers);
  Outcome run_in_ranges(size_t ranges, size_t workers, size_t slab_workers);
  Outcome run_in_shares(const Scheduler& scheduler, size_t workers);
  Outcome run_by_owners(Scheduler& scheduler, size_t workers);
  Outcome run_whole(size_t workers, size_t slab_workers);
  bool reserve_states(size_t workers, size_t segments);
  Byte* states(size_t worker) const { return states_ + worker * worker_bytes_; }

  // statistics_part.cpp: one thread's part.
  Outcome run_part(const Part& part) const;
  void start(const Part& part) const;
  Outcome fold(const Part& part, bool again) const;
  bool folds_directly(const Part& part) const;
  size_t fold_directly(const Part& part, size_t first, bool again, bool far) const;
  void fold_block(const Part& part, Folding block, bool again) const;
  const Byte* stage(const Part& part, const Folding& block, const Byte* array, size_t item,
                    Byte* buffer) const;
  void finish(const Part& part, bool empty) const;
  void note_overflows(const Part& part, const Statistic& statistic, Id low, size_t count,
                      const int64_t* flags) const;
  Byte* states_of(const Part& part, const Statistic& statistic) const {
    return part.states + (part.high - part.low) * padded_width(part.slab.width) * statistic.offset;
  }
  bool folds(const Part& part, size_t n) const {
    return statistics_[n].owner == n && (part.chosen >> n & 1);
  }

  Host& host_;
  const Loops& loops_;
  const Indexing all_;
  const Indexing segments_;  // Those of one outer slice.
  size_t width_;
  Type source_type_, cast_type_, weight_type_;
  bool skip_nan_, times_, weight_for_each_value_, keep_out_on_error_;
  double ddof_;
  const Byte *source_, *weights_, *masked_;
  size_t count_;
  Statistic statistics_[kMostStatistics];

  size_t owners_ = 0, state_bytes_ = 0;  // The bytes are for one element, of all owners.
  bool across_outer_ = false;
  size_t slab_width_ = 1, slabs_ = 0;
  Byte* states_ = nullptr;
  size_t worker_bytes_ = 0;
};

}  // namespace strew
