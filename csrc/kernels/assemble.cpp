// Summing the entries of a matrix that come nearly in row order, as those of finite elements do.
//
// Nothing large is sorted. One pass links each row's entries into a list, in input order, and a
// second walks the lists, which stays in cache when a row's entries lie near those of the next.
// Only a row's distinct columns are then put in order.
#include "indexing.h"
#include "kernels.h"
#include "numbers.h"

namespace strew {
namespace {

constexpr uint32_t kEnd = UINT32_MAX;

struct Link {
  uint32_t column, next;
};

// Where a row's sums lie in the store.
struct Run {
  uint32_t start, size;
};

// What `sum_rows` leaves for `write_rows`. The caller allocates it.
struct Store {
  // Threads take room a page at a time. src/strew/_backends/compiled/sparse.py allows for the
  // waste.
  static constexpr size_t kPage = 1024;

  size_t rows;
  Run* runs;
  uint32_t* columns;
  Byte* sums;

  explicit Store(Arguments& arguments)
      : rows(arguments.size()),
        runs(arguments.array<Run>()),
        columns(arguments.array<uint32_t>()),
        sums(arguments.array<Byte>()) {}
};

// Whether the lists and the marks would be read from cache, going by a sample of the entries. Most
// must be followed soon by one nearby, which scattered entries are not. Skewed entries are near
// those of any other place too, so there only the same row counts.
template <class Index>
bool nearly_ordered(const Index* indices, size_t count, size_t rows) {
  constexpr size_t kSamples = 32, kGap = 64, kTries = 8;
  constexpr uint64_t kNearEntries = 48 << 10, kNearColumns = 8 << 10, kFewEntries = 8 << 10;
  if (count <= kFewEntries) return true;
  const uint64_t near_rows = min<uint64_t>(kNearEntries * rows / count + 1, rows / 32);
  const auto within = [=](size_t a, size_t b, uint64_t distance) {
    return uint64_t(indices[a]) - uint64_t(indices[b]) + distance <= 2 * distance;
  };
  const auto is_near = [=](size_t entry, size_t first, uint64_t row_distance) {
    bool hit = false;
    for (size_t other = first; other < first + kTries; ++other) {
      hit |= within(2 * other, 2 * entry, row_distance) &&
             within(2 * other + 1, 2 * entry + 1, kNearColumns);
    }
    return hit;
  };
  const auto place = [=](size_t sample) {
    return size_t((sample * uint64_t{0x9E3779B97F4A7C15} >> 16) * sample % (count - kGap - kTries));
  };
  size_t hits = 0;
  for (size_t sample = 0; sample < kSamples; ++sample) {
    const size_t entry = place(sample);
    const bool is_crowded = is_near(entry, place(kSamples + sample), near_rows);
    hits += is_near(entry, entry + kGap, is_crowded ? 0 : near_rows);
  }
  return hits * 4 >= kSamples * 3;
}

// Every row has a list in each share of the entries, so that threads can link the shares at once.
struct Lists {
  size_t count, rows, columns, shares;
  Link* links;
  uint32_t* heads;  // [shares, rows]

  // Returns false if an index is out of range.
  template <class Index>
  bool link(const Index* indices, size_t part) const {
    const Lists own = *this;
    uint32_t* const first = own.heads + part * own.rows;
    __builtin_memset(first, 0xFF, own.rows * sizeof *first);
    for (size_t i = share(count, part + 1, shares), stop = share(count, part, shares);
         i-- > stop;) {
      hint(indices + 2 * i, -kStreamAhead);
      hint(own.links + i, -kStreamAhead);
      const uint64_t row = uint64_t(read_once(indices + 2 * i));
      const uint64_t column = uint64_t(read_once(indices + 2 * i + 1));
      if (row >= own.rows || column >= own.columns) return false;
      own.links[i] = {uint32_t(column), first[row]};
      first[row] = uint32_t(i);
    }
    return true;
  }
};

// Sorts a long row's columns, and gives whichever of the two arrays they end in.
uint32_t* sort_columns(uint32_t* from, uint32_t* to, size_t count, size_t limit) {
  for (unsigned shift = 0; shift < 32 && (limit - 1) >> shift; shift += 8) {
    uint32_t cursors[256] = {};
    for (size_t i = 0; i < count; ++i) ++cursors[from[i] >> shift & 255];
    if (cursors[from[0] >> shift & 255] == count) continue;
    for (uint32_t digit = 0, total = 0; digit < 256; ++digit) {
      total += cursors[digit];
      cursors[digit] = total - cursors[digit];
    }
    for (size_t i = 0; i < count; ++i) to[cursors[from[i] >> shift & 255]++] = from[i];
    uint32_t* const sorted = to;
    to = from;
    from = sorted;
  }
  return from;
}

// One thread's working memory, which has a place for every column.
template <class T>
struct alignas(kCacheLine) Summer {
  static constexpr size_t kPadding = 16, kShortRow = 72;
  // Far, because the lists wander back and forth as they advance through the entries.
  static constexpr size_t kEntriesAhead = 8192;

  uint32_t* marks;  // For each column, `seen` just after it last joined a row.
  uint32_t *columns, *spare;
  T* sums;
  Byte* terms;        // Of each float sum.
  uint32_t seen = 0;  // The distinct entries of all rows so far.
  size_t next = 0, page_end = 0;
  bool is_spoilt = false;  // An integer sum has wrapped, or a float sum needs a second run.

  // Leaves the row's distinct columns and their sums, and gives their number.
  STREW_INLINE size_t add_up(const Lists& lists, const T* values, size_t row) {
    const uint32_t before = seen, last = uint32_t(lists.count - 1);
    uint32_t size = 0;
    for (size_t part = 0; part < lists.shares; ++part) {
      uint32_t i = lists.heads[part * lists.rows + row];
      if (i == kEnd) continue;
      // Each link is loaded a step early, so that it need not wait for this step's stores.
      for (Link link = lists.links[i];;) {
        const T value = values[i];
        const uint32_t column = link.column;
        const bool is_last = link.next == kEnd;
        hint(lists.links + i, kEntriesAhead * sizeof(Link));
        hint(values + i, kEntriesAhead * sizeof(T));
        link = lists.links[i = min(link.next, last)];
        // No branch asks whether the column is new: the place after the last is always ready.
        const uint32_t place = min(marks[column] - before - 1, size);
        marks[column] = before + place + 1;
        columns[size] = column;
        sums[size] = T{};
        if constexpr (kIsInteger<T>) {
          is_spoilt |= __builtin_add_overflow(sums[place], value, sums + place);
        } else {
          terms[size] = 0;
          sums[place] = sums[place] + value;
          if (__builtin_expect(++terms[place] > kRunLength, 0)) is_spoilt = true;
        }
        size += place == size;
        if (is_last) break;
      }
    }
    seen = before + size;
    return size;
  }

  STREW_INLINE void put_in_order(size_t size, size_t limit, uint32_t* to_columns, T* to_sums) {
    if (size > kShortRow) {
      const uint32_t* const sorted = sort_columns(columns, spare, size, limit);
      for (size_t i = 0; i < size; ++i) {
        to_sums[i] = sums[marks[to_columns[i] = sorted[i]] - (seen - size) - 1];
      }
      return;
    }
    // A column's place is the number of smaller ones. Counting them takes no branch.
    typedef int32_t Lanes __attribute__((vector_size(16)));
    for (size_t i = 0; i < size; i += 8) {
      const Lanes low = load<Lanes>(columns + i), high = load<Lanes>(columns + i + 4);
      Lanes low_places = {}, high_places = {};
      for (size_t j = 0; j < size; ++j) {
        low_places -= low > int32_t(columns[j]);
        high_places -= high > int32_t(columns[j]);
      }
      store(spare + i, low_places);
      store(spare + i + 4, high_places);
    }
    for (size_t i = 0; i < size; ++i) {
      const uint32_t place = spare[i];
      to_columns[place] = columns[i];
      to_sums[place] = sums[i];
    }
  }

  STREW_INLINE size_t take_room(size_t size, size_t* used) {
    if (size > Store::kPage / 8) return __atomic_fetch_add(used, size, __ATOMIC_RELAXED);
    if (size > page_end - next) {
      next = __atomic_fetch_add(used, Store::kPage, __ATOMIC_RELAXED);
      page_end = next + Store::kPage;
    }
    return (next += size) - size;
  }
};

template <class T>
Status sum_lists(Host& host, const Lists& lists, const Byte* values, const Store& store) {
  // Each thread wastes up to a page of the store, and clears a mark for each column.
  const size_t most = min(lists.count / (8 * Store::kPage), 2 * (lists.count / lists.columns));
  const size_t workers = max<size_t>(min(host.workers(uint64_t{lists.count} * 32), most), 1);
  const size_t room = lists.columns + Summer<T>::kPadding;
  Summer<T>* const summers = host.spare<Summer<T>>(workers);
  uint32_t* const integers = host.spare<uint32_t>(room, 3 * workers);
  T* const sums = host.spare<T>(room, workers);
  Byte* const terms = host.spare<Byte>(room, workers);
  if (!summers || !integers || !sums || !terms) return success(0);
  host.parallel(workers, workers, [&](size_t worker, size_t) {
    uint32_t* const own = integers + 3 * room * worker;
    __builtin_memset(own, 0, room * sizeof *own);
    summers[worker] = {own, own + room, own + 2 * room, sums + room * worker,
                       terms + room * worker};
  });

  size_t used = 0;
  const size_t tasks = Host::tasks_for(workers);
  host.parallel(tasks, workers, [&](size_t task, size_t worker) {
    const Lists from = lists;
    const Store to = store;
    const T* const entries = reinterpret_cast<const T*>(values);
    Summer<T> summer = summers[worker];
    const size_t end = share(from.rows, task + 1, tasks);
    for (size_t row = share(from.rows, task, tasks); row < end; ++row) {
      const size_t size = summer.add_up(from, entries, row), start = summer.take_room(size, &used);
      T* const to_sums = reinterpret_cast<T*>(to.sums) + start;
      hint(to.columns + start, kStreamAhead);
      hint(to_sums, kStreamAhead);
      summer.put_in_order(size, from.columns, to.columns + start, to_sums);
      to.runs[row] = {uint32_t(start), uint32_t(size)};
    }
    summers[worker] = summer;
  });
  size_t distinct = 0;
  for (size_t worker = 0; worker < workers; ++worker) {
    if (summers[worker].is_spoilt) return success(0);
    distinct += summers[worker].seen;
  }
  return success(distinct);
}

template <class Index>
bool link_rows(Host& host, const Byte* data, Lists& lists) {
  const Index* const indices = reinterpret_cast<const Index*>(data);
  if (!nearly_ordered(indices, lists.count, lists.rows)) return false;
  // Each share adds a list to every row.
  const size_t most = max<size_t>(lists.count / lists.rows / 2, 2);
  lists.shares = min(host.workers(uint64_t{lists.count} * 24), most);
  lists.links = host.spare<Link>(lists.count);
  lists.heads = host.spare<uint32_t>(lists.rows, lists.shares);
  if (!lists.links || !lists.heads) return false;
  Flag bad;
  host.parallel(lists.shares, lists.shares, [&](size_t part, size_t) {
    if (!lists.link(indices, part)) bad.raise();
  });
  return !bad.raised();
}

template <size_t kBytes>
void write_runs(const Store store, size_t row, size_t end, int64_t* indices, Byte* values) {
  for (; row < end; ++row) {
    const Run run = store.runs[row];
    for (size_t i = run.start; i < size_t{run.start} + run.size; ++i) {
      hint(indices, kStreamAhead);
      hint(values, kStreamAhead);
      hint(store.sums + i * kBytes, kStreamAhead);
      *indices++ = int64_t(row);
      *indices++ = store.columns[i];
      __builtin_memcpy(values, store.sums + i * kBytes, kBytes);
      values += kBytes;
    }
  }
}

}  // namespace

// Gives the number of distinct entries, or 0 to leave these entries to the general sort, which also
// reports any bad index. The count and both sizes are from 1 to 2^31 - 1.
Status sum_rows(Host& host, Arguments& arguments) {
  const Indexing indexing(host.loops, arguments);
  const Type type = arguments.next<Type>();
  const Byte* const values = arguments.array();
  const Store store(arguments);
  Lists lists = {indexing.count, store.rows, size_t(indexing.dims()[1]), 0, nullptr, nullptr};
  const auto link = indexing.type() == Type::kI32 ? link_rows<int32_t> : link_rows<int64_t>;
  if (!link(host, indexing.data(), lists)) return success(0);
  switch (type) {
    case Type::kI32: return sum_lists<int32_t>(host, lists, values, store);
    case Type::kU32: return sum_lists<uint32_t>(host, lists, values, store);
    case Type::kI64: return sum_lists<int64_t>(host, lists, values, store);
    case Type::kU64: return sum_lists<uint64_t>(host, lists, values, store);
    case Type::kF32: return sum_lists<float>(host, lists, values, store);
    case Type::kF64: return sum_lists<double>(host, lists, values, store);
    case Type::kC64: return sum_lists<Complex<float>>(host, lists, values, store);
    case Type::kC128: return sum_lists<Complex<double>>(host, lists, values, store);
    default: return success(0);
  }
}

// Writes what `sum_rows` has stored as indices and values, now that their size is known.
Status write_rows(Host& host, Arguments& arguments) {
  const Store store(arguments);
  const size_t distinct = arguments.size(), item = arguments.size();
  int64_t* const indices = arguments.array<int64_t>();
  Byte* const values = arguments.array<Byte>();

  constexpr size_t kMostTasks = 256;
  const size_t workers = host.workers(uint64_t{distinct} * 32);
  const size_t tasks = min(Host::tasks_for(workers), kMostTasks);
  const auto edge = [&](size_t task) { return share(store.rows, task, tasks); };
  size_t firsts[kMostTasks] = {};
  host.parallel(tasks - 1, workers, [&](size_t task, size_t) {
    size_t size = 0;
    for (size_t row = edge(task), end = edge(task + 1); row < end; ++row)
      size += store.runs[row].size;
    firsts[task + 1] = size;
  });
  for (size_t task = 1; task < tasks; ++task) firsts[task] += firsts[task - 1];
  const auto write = item == 4 ? write_runs<4> : item == 8 ? write_runs<8> : write_runs<16>;
  host.parallel(tasks, workers, [&](size_t task, size_t) {
    write(store, edge(task), edge(task + 1), indices + 2 * firsts[task],
          values + item * firsts[task]);
  });
  return {};
}

}  // namespace strew
