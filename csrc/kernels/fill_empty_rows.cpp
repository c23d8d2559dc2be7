// SparseFillEmptyRows. The caller allocates the outputs at their largest, entries + rows, and
// trims them to the count that the kernel returns.
#include "kernels.h"
#include "numbers.h"

namespace strew {
namespace {

struct Request {
  size_t entries, rank, rows, item;
  const Byte* default_value;
  const Byte* indices;
  const Byte* values;
  int64_t* out_indices;
  Byte* out_values;
  Byte* empty;
  int64_t* reverse_map;
};

// kItem and kRank are 0 for any size.
template <class Index, size_t kItem, size_t kRank>
class Filler {
 public:
  Filler(Host& host, const Request& request) : host_(host), r_(request) {}

  Status run() const {
    const uint64_t bytes = (uint64_t{r_.entries} * 2 + r_.rows) * (rank(r_) * 8 + item(r_));
    const size_t workers = host_.workers(bytes);
    const size_t tasks = min(min(Host::tasks_for(workers), kMostTasks), r_.entries);
    Stretch stretches[kMostTasks + 1];
    if (!measure(stretches, tasks, workers)) return regroup(bytes);

    Flag changed;
    host_.parallel(tasks, workers, [&](size_t task, size_t) {
      if (!merge(r_, stretches[task], stretches[task + 1])) changed.raise();
    });
    if (changed.raised()) return {Problem::kInputChanged};
    const Stretch rest = stretches[tasks];
    const size_t left = r_.rows - rest.row;
    host_.parallel_ranges(left, uint64_t{left} * 16, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) add_default(r_, rest.out + i, rest.row + i);
    });
    return success(rest.out + left);
  }

 private:
  static constexpr size_t kMostTasks = 256;

  // Where a task begins: its first entry, the first row not yet seen, and its first output.
  struct Stretch {
    size_t entry, row, out;
  };

  static STREW_INLINE size_t item(const Request& r) { return kItem ? kItem : r.item; }
  static STREW_INLINE size_t rank(const Request& r) { return kRank ? kRank : r.rank; }
  static STREW_INLINE const Index* entry(const Request& r, size_t i) {
    return reinterpret_cast<const Index*>(r.indices) + i * rank(r);
  }
  static STREW_INLINE uint64_t row_of(const Request& r, size_t i) {
    return uint64_t(read_once(entry(r, i)));
  }

  static STREW_INLINE void add_default(const Request& r, size_t out, size_t row) {
    int64_t* index = r.out_indices + out * rank(r);
    index[0] = int64_t(row);
    for (size_t axis = 1; axis < rank(r); ++axis) index[axis] = 0;
    copy_item(r.out_values + out * item(r), r.default_value, item(r));
    r.empty[row] = 1;
  }

  static STREW_INLINE void add_entry(const Request& r, size_t out, size_t i) {
    const Index* from = entry(r, i);
    int64_t* index = r.out_indices + out * rank(r);
    for (size_t axis = 0; axis < rank(r); ++axis) index[axis] = from[axis];
    copy_item(r.out_values + out * item(r), r.values + i * item(r), item(r));
  }

  // Whether the rows are in range and never decrease. If so, lays out each task's output.
  bool measure(Stretch* stretches, size_t tasks, size_t workers) const {
    stretches[0] = {0, 0, 0};
    for (size_t task = 1; task <= tasks; ++task) {
      const size_t end = share(r_.entries, task, tasks);
      const uint64_t last = row_of(r_, end - 1);
      if (last >= r_.rows || last + 1 < stretches[task - 1].row) return false;
      stretches[task] = {end, size_t(last) + 1, 0};
    }
    Flag unsorted;
    host_.parallel(tasks, workers, [&](size_t task, size_t) {
      const Request r = r_;
      const size_t begin = stretches[task].entry, end = stretches[task + 1].entry;
      const size_t low = stretches[task].row, high = stretches[task + 1].row;
      uint64_t next = low;
      size_t occupied = 0;
      for (size_t i = begin; i < end; ++i) {
        prefetch(entry(r, i), kStreamAhead);
        const uint64_t row = row_of(r, i);
        if (row >= high || row + 1 < next) return unsorted.raise();
        occupied += row + 1 != next;
        next = row + 1;
      }
      stretches[task + 1].out = end - begin + (high - low - occupied);
    });
    for (size_t task = 0; task < tasks; ++task) stretches[task + 1].out += stretches[task].out;
    return !unsorted.raised();
  }

  // Copies sorted entries, with defaults in the gaps. The rows are read again here, so it checks
  // again, and returns false if they are not what `measure` saw.
  bool merge(const Request r, const Stretch from, const Stretch to) const {
    const Byte zero = 0;
    host_.loops.fill(r.empty + from.row, to.row - from.row, &zero, 1);
    size_t next = from.row, out = from.out;
    for (size_t i = from.entry; i < to.entry; ++i) {
      if (i % 4 == 0) {
        prefetch(entry(r, i), kStreamAhead);
        prefetch(r.out_indices + out * rank(r), kStreamAhead);
        prefetch(r.reverse_map + i, kStreamAhead);
      }
      const uint64_t row = row_of(r, i);
      if (row >= to.row) return false;
      if (row > next) {
        if (row - next > (to.out - out) - (to.entry - i)) return false;
        for (; next < row; ++next) add_default(r, out++, next);
      }
      next = size_t(row) + 1;
      r.reverse_map[i] = int64_t(out);
      add_entry(r, out++, i);
    }
    return out == to.out;
  }

  // For entries in any order: a counting sort. The reverse map holds the checked rows at first.
  Status regroup(uint64_t bytes) const {
    const Request r = r_;
    constexpr size_t kAhead = 24;
    size_t* const cursors = host_.scratch<size_t>(r.rows);
    if (!cursors) return host_.shortage();
    for (size_t row = 0; row < r.rows; ++row) cursors[row] = 0;
    for (size_t i = 0; i < r.entries; ++i) {
      prefetch(cursors + min<uint64_t>(row_of(r, min(i + kAhead, r.entries - 1)), r.rows), 0);
      const uint64_t row = row_of(r, i);
      if (row >= r.rows) return {Problem::kBadIndex, int64_t(i), int64_t(row)};
      ++cursors[row];
      r.reverse_map[i] = int64_t(row);
    }
    size_t total = 0;
    for (size_t row = 0; row < r.rows; ++row) {
      const size_t count = cursors[row];
      cursors[row] = total;
      // Without a branch: an entry overwrites the default wherever the row has one.
      add_default(r, total, row);
      r.empty[row] = count == 0;
      total += max<size_t>(count, 1);
    }
    for (size_t i = 0; i < r.entries; ++i) {
      if (i + kAhead < r.entries) prefetch(cursors + r.reverse_map[i + kAhead], 0);
      r.reverse_map[i] = int64_t(cursors[r.reverse_map[i]]++);
    }
    host_.parallel_ranges(r.entries, bytes, [r](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        const size_t later = size_t(r.reverse_map[min(i + kAhead, end - 1)]);
        prefetch(r.out_indices + later * rank(r), 0);
        prefetch(r.out_values, later * item(r));
        add_entry(r, size_t(r.reverse_map[i]), i);
      }
    });
    return success(total);
  }

  Host& host_;
  const Request r_;
};

// Matrices of 4 and 8-byte values get loops with their sizes built in.
template <class Index>
Status fill(Host& host, const Request& r) {
  if (r.rank == 2 && r.item == 4) return Filler<Index, 4, 2>(host, r).run();
  if (r.rank == 2 && r.item == 8) return Filler<Index, 8, 2>(host, r).run();
  return Filler<Index, 0, 0>(host, r).run();
}

}  // namespace

// The indices are int32, int64 or uint64.
Status fill_empty_rows(Host& host, Arguments& arguments) {
  Request request;
  const Type index_type = arguments.next<Type>();
  request.item = arguments.size();
  request.entries = arguments.size();
  request.rank = arguments.size();
  request.rows = arguments.size();
  request.default_value = arguments.constant();
  request.indices = arguments.array();
  request.values = arguments.array();
  request.out_indices = arguments.array<int64_t>();
  request.out_values = arguments.array<Byte>();
  request.empty = arguments.array<Byte>();
  request.reverse_map = arguments.array<int64_t>();
  return index_type == Type::kI32 ? fill<int32_t>(host, request) : fill<int64_t>(host, request);
}

}  // namespace strew
