// Float sums in runs of kRunLength, for a table that holds one total for each cell.
//
// A byte for each cell counts the terms of its latest run. When that run is full, its total moves
// to a log and the cell starts again. At the end, the log is summed into the table in the same way.
#pragma once

#include "abi.h"

namespace strew {

class Host;
struct Loops;

// How many sums are under way at once for this many terms: a run, a run of runs' totals, and so on.
STREW_INLINE size_t levels_of_runs(size_t terms) {
  size_t levels = 1;
  for (; terms >= kRunLength; terms /= kRunLength) ++levels;
  return levels;
}

// The total of one run. The cell's rows follow it.
struct alignas(16) RunTotal {
  RunTotal* next;
  Id id;

  STREW_INLINE Byte* rows() { return reinterpret_cast<Byte*>(this + 1); }
};

// Totals of runs, in order.
struct RunLog {
  RunTotal *first = nullptr, *last = nullptr;
  size_t length = 0;

  void append(RunLog more);
};

// The memory for all the logs of one kernel, which its threads share.
class RunStore {
 public:
  // For this many terms, whose cells have so many bytes in all their tables.
  void reserve(Host& host, size_t terms, size_t cell_bytes);
  // Room for this many records. Null only if the indices have changed during the call.
  Byte* take(size_t count);
  size_t record_bytes() const { return record_bytes_; }
  void clear() { taken_ = 0; }

 private:
  Byte* records_ = nullptr;
  size_t record_bytes_ = 0, capacity_ = 0, taken_ = 0;
};

// One thread's runs.
class Runs {
 public:
  struct Table {
    Byte* totals;
    size_t row_bytes;
  };

  // A second table may take a term whenever the first does. Both are of float or double.
  Runs(const Loops& loops, RunStore& store, Byte* counters, Type real, Table table,
       Table second = {})
      : lengths(counters), loops_(loops), store_(store), real_(real), tables_{table, second} {}

  // How many more terms the cell's run takes.
  STREW_INLINE size_t room(Id id) const { return kRunLength - lengths[id] % kRunLength; }
  // After up to that many have been added.
  STREW_INLINE void note(Id id, size_t terms) {
    if (__builtin_expect((lengths[id] += Byte(terms)) % kRunLength == 0, 0)) close(id);
  }
  // Calls add(first, count) on stretches of these terms, none of which goes past the end of a run.
  template <class Add>
  STREW_INLINE void in_stretches(const Id* ids, size_t count, Add add) {
    for (size_t first = 0, end; first < count; first = end) {
      end = first + count_to_full(ids + first, count - first);
      add(first, end - first);
      if (const Id id = ids[end - 1]; lengths[id] % kRunLength == 0) {
        close(id);
        filled_[0] = filled_[1], filled_[1] = id;
      }
    }
  }
  // Logs the total of the cell's run, and starts another.
  void close(Id id) { lengths[id] = kRunLength, log_total(id); }
  // The same, where another thread keeps the lengths.
  void log_total(Id id);
  // Takes whole runs that other threads have summed, for a cell that has no term yet.
  void adopt(Id id, RunLog runs);
  // Leaves each cell's whole sum in the tables.
  void finish();

  // By cell: the terms of its latest run, plus kRunLength if it has had an earlier one.
  Byte* const lengths;
  RunLog log;

 private:
  size_t count_to_full(const Id* ids, size_t count);
  size_t count_beside_hot(const Id* ids, size_t count);

  const Loops& loops_;
  RunStore& store_;
  const Type real_;
  const Table tables_[2];
  // Records are taken in growing batches, since each atomic step stalls the thread.
  Byte* spare_ = nullptr;
  size_t spare_count_ = 0, taken_ = 0;
  Id filled_[2] = {0, 1};  // The cells of the last two runs. If they are one, it is hot.
};

}  // namespace strew
