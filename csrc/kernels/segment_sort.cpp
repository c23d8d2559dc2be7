// The sort within segments, and what is read off it. See SegmentSortPlan in
// src/strew/_base/order_plans.py.
//
// Each element becomes a record. The records are dealt by the top bits of their cell, then by the
// rest, and each cell's records are sorted, or selected from, while they are still in cache.
// Short segments whose ids ascend need no dealing.
#include "kernels.h"
#include "record_sorter.h"
#include "scheduler.h"
#include "sort_keys.h"

namespace strew {
namespace {

// In the order of SORT_GOALS.
enum class Goal : int64_t { kOrder, kTop, kMedian, kQuantile, kDistinct, kMostFrequent };

struct Request {
  Request(const Loops& loops, Arguments& arguments) : segments(loops, arguments) {
    width = arguments.size();
    goal = arguments.next<Goal>();
    keys.type = arguments.next<Type>();
    keys.times = arguments.next<bool>();
    keys.descending = arguments.next<bool>();
    keys.signed_zeros = goal == Goal::kMedian || goal == Goal::kQuantile;
    skip_nan = arguments.next<bool>() && keys.can_be_missing();
    k = arguments.size();
    q = load<double>(arguments.words(1));
    out_type = arguments.next<Type>();
    default_value = arguments.constant();
    values = arguments.array();
    masked = arguments.array();
    codes = arguments.array<const int64_t>();
    out = arguments.array<Byte>();
    splits = arguments.array<int64_t>();
    fractions = arguments.array<const double>();
  }

  Indexing segments;
  size_t width, k;
  Goal goal;
  KeyRule keys;
  bool skip_nan;
  double q;
  Type out_type;
  const Byte *default_value, *values, *masked;  // With no values, all keys are equal.
  const int64_t* codes;
  Byte* out;
  int64_t* splits;
  const double* fractions;  // In place of `q`, or null: `k` of them, with a table for each.
};

STREW_INLINE bool is_finite(double x) { return x - x == 0; }

// As `between` in src/strew/_backends/reference/segment_sort.py.
STREW_INLINE double between(double a, double b, double t, bool is_median) {
  if (t == 0 || a == b) return a;
  const double step = b - a;
  const double x = is_median ? (a + b) / 2 : t < 0.5 ? a + step * t : b - step * (1 - t);
  return is_finite(x) ? x : a * (1 - t) + b * t;
}

template <class Key, class Index>
class Job {
 public:
  Job(Host& host, const Request& request)
      : host_(host),
        r_(request),
        count_(r_.segments.count * r_.width),
        cells_(r_.segments.cells * r_.width),
        out_(reinterpret_cast<int64_t*>(r_.out)) {}

  Status run() {
    Sorter sorter(host_, host_.workers(uint64_t{count_} * 64), is_float(r_.keys.type));
    if (host_.shortage().failed()) return host_.shortage();
    if (const Outcome outcome = as_they_lie(sorter); outcome != Outcome::kStray) {
      return outcome == Outcome::kDone ? conclude(count_) : r_.segments.failure(host_);
    }
    Record* const records = host_.scratch<Record>(count_);
    Record* const spare = host_.scratch<Record>(count_);
    if (host_.shortage().failed()) return host_.shortage();

    // One deal is enough for a few thousand cells. For more, its pieces should fit in cache.
    const unsigned cell_bits = bit_width(cells_ - 1), most = most_bits();
    unsigned bits = min(bit_width(count_ / host_.threshold(8192)), most);
    if (cell_bits <= most && cells_ <= count_) bits = cell_bits;
    const unsigned shift = cell_bits - min(bits, cell_bits);
    const size_t pieces = ((cells_ - 1) >> shift) + 1;
    const Index* const starts = make_records(sorter, records, pieces, shift);
    if (!starts) return r_.segments.failure(host_);
    each_piece(sorter, {records, spare, starts[pieces], 0, 0}, starts, pieces, shift);
    return conclude(starts[pieces]);
  }

 private:
  struct Record {
    Key key;
    Index position, cell;
  };
  using Sorter = RecordSorter<Record, Index>;
  using Keys = SortKeys<Key>;

  // The records of some cells, from `cell` on, and as much spare room. `before` counts those of
  // all earlier cells.
  struct Span {
    Record *records, *spare;
    size_t count, cell, before;
  };

  Status conclude(size_t kept) const {
    if (r_.goal != Goal::kOrder) return {};
    r_.splits[cells_] = int64_t(kept);
    for (size_t i = kept; i < count_; ++i) out_[i] = -1;
    return success(kept);
  }

  unsigned most_bits() const {
    return host_.threshold(1 << 12) > 1 ? Sorter::kMostBits : 3;  // Tests reach nested deals.
  }

  // Writes the cells of a block of elements, with kDropped for those that do not count. Writes
  // their keys too if they are wanted. Gives false for a bad index.
  bool read(size_t begin, size_t length, Id* cells, Key* keys, bool wants_keys) {
    if (r_.width == 1) {
      if (r_.segments.decode(begin, length, cells) == Decoded::kBadIndex) return false;
    } else {
      Id rows[kBlock];
      const size_t width = r_.width, first = begin / width, bound = r_.segments.cells;
      const size_t count = (begin + length - 1) / width + 1 - first;
      if (r_.segments.decode(first, count, rows) == Decoded::kBadIndex) return false;
      for (size_t i = 0, row = 0, column = begin % width; i < length; ++i) {
        cells[i] = rows[row] < bound ? rows[row] * width + column : kDropped;
        if (++column == width) column = 0, ++row;
      }
    }
    if (const Byte* const masked = r_.masked) {
      for (size_t i = 0; i < length; ++i) cells[i] |= -Id(masked[begin + i] != 0);
    }
    if (!r_.values || !(wants_keys || r_.skip_nan)) return true;
    Keys::make(r_.keys, r_.values + begin * size_of(r_.keys.type),
               r_.codes ? r_.codes + begin : nullptr, length, keys);
    if (r_.skip_nan) {
      for (size_t i = 0; i < length; ++i) cells[i] |= -Id(keys[i] == Keys::kMissing);
    } else if (r_.keys.signed_zeros && r_.keys.can_be_missing()) {
      Key highest = 0;
      for (size_t i = 0; i < length; ++i) highest = max(highest, keys[i]);
      if (highest == Keys::kMissing) has_nan_.raise();
    }
    return true;
  }

  // For ascending ids. A stray id, or a segment too long for a thread's buffer, ends the attempt.
  Outcome as_they_lie(const Sorter& sorter) {
    const size_t room = min(count_, host_.threshold(1 << 14)) + kBlock, workers = sorter.workers();
    if (r_.width != 1 || count_ < 64 || count_ / cells_ > room / 2) return Outcome::kStray;
    const Scheduler scheduler(host_, r_.segments, sizeof(Record), workers);
    if (!scheduler.looks_ordered(1)) return Outcome::kStray;
    Record* const buffers = host_.spare<Record>(2 * room, workers);
    if (!buffers) return Outcome::kStray;
    return scheduler.in_tiles(1, cells_, uint64_t{count_} * 64,
                              [&](size_t begin, size_t end, Id low, Id high, size_t worker) {
                                Record* const own = buffers + 2 * room * worker;
                                return stream(sorter.alone(worker),
                                              {own, own + room, 0, low, begin}, room, end, high);
                              });
  }

  // Finishes the cells from `open.cell` to `high`, from the elements from `open.before` to `end`.
  // `open` holds the records of the cell that may go on in the next block.
  Outcome stream(const Sorter& sorter, Span open, size_t room, size_t end, Id high) {
    alignas(kCacheLine) Id cells[kBlock];
    alignas(kCacheLine) Key keys[kBlock] = {};
    Record* const records = open.records;
    size_t begin = open.before;
    do {
      const size_t length = min(kBlock, end - begin);
      if (open.count + length > room) return Outcome::kStray;
      if (length && !read(begin, length, cells, keys, true)) return Outcome::kBadIndex;
      size_t held = open.count, last = open.cell;
      bool strays = false;
      for (size_t i = 0; i < length; ++i) {
        const bool counts = cells[i] != kDropped;
        const Id cell = counts ? cells[i] : last;
        records[held] = {keys[i], Index(begin + i), Index(cell)};
        held += counts;
        strays |= cell < last;
        last = cell;
      }
      // A dropped entry would move all later rows of the whole order.
      if (r_.goal == Goal::kOrder && held != open.count + length) return Outcome::kStray;
      if (strays || (held > 0 && last >= high)) return Outcome::kStray;
      begin += length;

      size_t done = 0;
      for (size_t next = open.count; open.cell < (begin == end ? high : last); ++open.cell) {
        while (next < held && records[next].cell == open.cell) ++next;
        finish(sorter, {records + done, open.spare, next - done, open.cell, open.before + done});
        done = next;
      }
      open.count = held - done;
      open.before += done;
      for (size_t i = 0; done > 0 && i < open.count; ++i) records[i] = records[done + i];
    } while (begin < end);
    return Outcome::kDone;
  }

  // The first deal, straight from the inputs. It reads them twice, so another thread may have
  // changed them in between. Gives the pieces' bounds, or null for that or for a bad index.
  const Index* make_records(Sorter& sorter, Record* records, size_t pieces, unsigned shift) {
    Flag failed;
    const auto each_element = [&](size_t begin, size_t end, bool wants_keys,
                                  auto body) STREW_LAMBDA {
      alignas(kCacheLine) Id cells[kBlock];
      alignas(kCacheLine) Key keys[kBlock] = {};
      for (const size_t bound = cells_; begin < end; begin += kBlock) {
        const size_t length = min(kBlock, end - begin);
        if (!read(begin, length, cells, keys, wants_keys)) return failed.raise();
        // Fetching the next block's inputs bit by bit hides their latency.
        const Byte* const ids = r_.width == 1 ? r_.segments.address(begin) : nullptr;
        const Byte* const values = wants_keys || r_.skip_nan ? r_.values : nullptr;
        const size_t id_bytes = ids ? r_.segments.list_bytes() : 0;
        const size_t value_bytes = values ? size_of(r_.keys.type) : 0;
        for (size_t line = 0; line < length; line += 8) {
          hint(ids, (kBlock + line) * id_bytes);
          hint(values, (begin + kBlock + line) * value_bytes);
          for (size_t i = line, stop = min(line + 8, length); i < stop; ++i) {
            if (cells[i] < bound) body(cells[i], keys[i], begin + i);
          }
        }
      }
    };
    sorter.each_chunk(count_, [&](size_t chunk, size_t begin, size_t end) {
      Index* const sizes = sorter.counts(chunk);
      __builtin_memset(sizes, 0, pieces * sizeof(Index));
      each_element(begin, end, false, [=](Id cell, Key, size_t) { ++sizes[cell >> shift]; });
      __builtin_memcpy(sizes + pieces, sizes, pieces * sizeof(Index));
    });
    if (failed.raised()) return nullptr;
    const Index* const starts = sorter.lay_out(pieces);
    sorter.each_chunk(count_, [&](size_t chunk, size_t begin, size_t end) {
      Index *const cursors = sorter.counts(chunk), *const ends = cursors + pieces;
      for (size_t piece = 0; piece < pieces; ++piece) ends[piece] += cursors[piece];
      each_element(begin, end, true, [=, &failed](Id cell, Key key, size_t position) {
        const Index at = cursors[cell >> shift];
        if (at == ends[cell >> shift]) return failed.raise();
        cursors[cell >> shift] = at + 1;
        hint(records + at, kCacheLine);
        records[at] = {key, Index(position), Index(cell)};
      });
      for (size_t piece = 0; piece < pieces; ++piece) {
        if (cursors[piece] != ends[piece]) failed.raise();
      }
    });
    return failed.raised() ? nullptr : starts;
  }

  // Finishes the cells of a span that has been dealt into pieces of 2^bits cells.
  void each_piece(const Sorter& sorter, Span all, const Index* starts, size_t pieces,
                  unsigned bits) const {
    sorter.each_run(starts, pieces, [=, this](const Sorter& own, size_t first, size_t last) {
      // The run's pieces share one stretch of spare memory, which so stays in cache.
      Record* const spare = all.spare + starts[first];
      for (size_t piece = first; piece < last; ++piece) {
        const size_t begin = starts[piece];
        const Span span = {all.records + begin, spare, starts[piece + 1] - begin,
                           all.cell + (piece << bits), all.before + begin};
        bits == 0 ? finish(own, span) : split(own, span, bits);
      }
    });
  }

  void split(Sorter sorter, const Span& span, unsigned bits) const {
    const unsigned shift = bits - min(bits, most_bits());
    const size_t pieces = (min((size_t{1} << bits) - 1, cells_ - 1 - span.cell) >> shift) + 1;
    const Index* const starts = sorter.deal(
        span.records, span.spare, span.count, pieces,
        [first = span.cell, shift](const Record& x) { return (x.cell - first) >> shift; });
    each_piece(sorter, {span.spare, span.records, span.count, span.cell, span.before}, starts,
               pieces, shift);
  }

  // Writes the result of one cell.
  STREW_INLINE void finish(const Sorter& sorter, const Span& span) const {
    if (r_.fractions) return finish_quantiles(sorter, span);
    const size_t count = span.count;
    size_t first = 0, last = r_.goal == Goal::kTop ? min(r_.k, count) : count;
    double fraction = 0;
    if (r_.keys.signed_zeros && count > 0) {
      const double place = double(int64_t(count - 1)) * r_.q;
      first = min(size_t(int64_t(place)), count - 1);
      last = min(first + 2, count);
      fraction = place - double(int64_t(first));
      if (has_nan_.raised() && holds_nan(span)) return write_number(span.cell, __builtin_nan(""));
    }
    const Record* const sorted =
        r_.values ? sorter.select(span.records, span.spare, count, first, last) : span.records;

    switch (r_.goal) {
      case Goal::kOrder:
        r_.splits[span.cell] = int64_t(span.before);
        return write_positions(sorter, sorted, count, out_ + span.before);
      case Goal::kTop:
        write_positions(sorter, sorted, last, out_ + span.cell * r_.k);
        for (size_t i = last; i < r_.k; ++i) out_[span.cell * r_.k + i] = -1;
        return;
      case Goal::kMedian:
      case Goal::kQuantile: {
        if (count == 0) return write_default(span.cell);
        const double low = Keys::value(r_.keys.type, sorted[0].key);
        const double high = Keys::value(r_.keys.type, sorted[last - first - 1].key);
        return write_number(span.cell, between(low, high, fraction, r_.goal == Goal::kMedian));
      }
      case Goal::kDistinct: {
        if (count == 0) return write_default(span.cell);
        int64_t distinct = 1;
        for (size_t i = 1; i < count; ++i) distinct += sorted[i].key != sorted[i - 1].key;
        out_[span.cell] = distinct;
        return;
      }
      case Goal::kMostFrequent: out_[span.cell] = most_frequent(sorted, count);
    }
  }

  // Sorts only the stretch between the least and the greatest of them.
  void finish_quantiles(const Sorter& sorter, const Span& span) const {
    const size_t count = span.count;
    const auto place = [&](size_t n) { return double(int64_t(count - 1)) * r_.fractions[n]; };
    const auto below = [&](size_t n) { return min(size_t(int64_t(place(n))), count - 1); };
    if (count == 0 || (has_nan_.raised() && holds_nan(span))) {
      for (size_t n = 0, cell = span.cell; n < r_.k; ++n, cell += cells_) {
        count ? write_number(cell, __builtin_nan("")) : write_default(cell);
      }
      return;
    }
    size_t first = count, last = 0;
    for (size_t n = 0; n < r_.k; ++n) first = min(first, below(n)), last = max(last, below(n) + 2);
    last = min(last, count);
    const Record* const sorted = sorter.select(span.records, span.spare, count, first, last);
    for (size_t n = 0; n < r_.k; ++n) {
      const double low = Keys::value(r_.keys.type, sorted[below(n) - first].key);
      const double high =
          Keys::value(r_.keys.type, sorted[min(below(n) + 1, last - 1) - first].key);
      write_number(n * cells_ + span.cell,
                   between(low, high, place(n) - double(int64_t(below(n))), false));
    }
  }

  static bool holds_nan(const Span& span) {
    for (size_t i = 0; i < span.count; ++i) {
      if (span.records[i].key == Keys::kMissing) return true;
    }
    return false;
  }

  static int64_t most_frequent(const Record* sorted, size_t count) {
    int64_t best = -1;
    for (size_t begin = 0, end = 0, longest = 0; begin < count; begin = end) {
      while (end < count && sorted[end].key == sorted[begin].key) ++end;
      const int64_t position = int64_t(sorted[begin].position);
      if (end - begin > longest || (end - begin == longest && position < best)) {
        longest = end - begin;
        best = position;
      }
    }
    return best;
  }

  static STREW_INLINE void write_positions(const Sorter& sorter, const Record* sorted, size_t count,
                                           int64_t* to) {
    sorter.each_chunk(count, [=](size_t, size_t begin, size_t end) STREW_LAMBDA {
      for (size_t i = begin; i < end; ++i) to[i] = int64_t(sorted[i].position);
    });
  }

  STREW_INLINE void write_default(size_t cell) const {
    const size_t size = size_of(r_.out_type);
    copy_item(r_.out + cell * size, r_.default_value, size);
  }

  STREW_INLINE void write_number(size_t cell, double x) const {
    switch (r_.out_type) {
      case Type::kF64: return store(r_.out + cell * 8, x);
      case Type::kF32: return store(r_.out + cell * 4, float(x));
      case Type::kF16: return store(r_.out + cell * 2, number_cast<Half>(x));
      default: return store(r_.out + cell * 2, number_cast<BFloat>(x));
    }
  }

  Host& host_;
  const Request r_;
  const size_t count_, cells_;  // Of elements.
  int64_t* const out_;
  Flag has_nan_;
};

}  // namespace

// For the whole order, gives the number of positions in it.
Status segment_sort(Host& host, Arguments& arguments) {
  const Request r(host.loops, arguments);
  if (r.segments.cells == 0 || r.width == 0 || (r.goal == Goal::kTop && r.k == 0)) {
    if (r.splits) r.splits[0] = 0;
    return r.segments.check(host);
  }
  if (r.segments.count == 0) {
    if (const Status status = r.segments.check(host); status.failed()) return status;
  }
  if constexpr (sizeof(size_t) == 8) {
    if (max(r.segments.count, r.segments.cells) * r.width > host.threshold(INT32_MAX)) {
      return Job<uint64_t, uint64_t>(host, r).run();
    }
  }
  if (size_of(r.keys.type) > 4) return Job<uint64_t, uint32_t>(host, r).run();
  return Job<uint32_t, uint32_t>(host, r).run();
}

}  // namespace strew
