// Stable sorting and selection of records by their `key`, on one thread or on several.
//
// Both deal the records into pieces by where they lie in the range that the keys span, so the work
// follows how the keys are spread and not how wide they are.
#pragma once

#include "host.h"
#include "sort_keys.h"

namespace strew {

// The number of bits needed to write x.
STREW_INLINE unsigned bit_width(uint64_t x) { return x ? 64 - unsigned(__builtin_clzll(x)) : 0; }

// A sorter is passed by value. Each copy owns the part of a stack of counters that is still free.
// `Index` can count the records.
template <class Record, class Index>
class RecordSorter {
 public:
  using Key = decltype(Record::key);

  static constexpr unsigned kMostBits = 12;  // Of one deal. More pieces would not stay in cache.

  // With `floats`, the keys are those of floats. A key's low `position_bits` hold its record's
  // place in the input, and so need no sorting. Check `host.shortage()` before use.
  RecordSorter(Host& host, size_t workers, bool floats, unsigned position_bits = 0)
      : host_(&host),
        workers_(min(workers, kMostChunks)),
        floats_(floats),
        position_bits_(position_bits) {
    stacks_ = stack_ = host.scratch<Index>(workers_ == 1 ? 1 : workers_ + 1, kStackSize);
    counts_ = host.scratch<Index>(workers_, size_t{2} << kMostBits);
  }

  size_t workers() const { return workers_; }

  // The sorter for one of the workers to use by itself.
  RecordSorter alone(size_t worker) const {
    if (workers_ == 1) return *this;
    RecordSorter single = *this;
    single.workers_ = 1;
    single.stack_ = stacks_ + (worker + 1) * kStackSize;
    single.counts_ = counts(worker);
    return single;
  }

  // Calls body(chunk, begin, end) on an equal share of [0, count) for each worker.
  template <class Body>
  STREW_INLINE void each_chunk(size_t count, Body body) const {
    if (workers_ == 1) return body(size_t{0}, size_t{0}, count);
    host_->parallel(workers_, workers_, [&](size_t chunk, size_t) {
      body(chunk, share(count, chunk, workers_), share(count, chunk + 1, workers_));
    });
  }

  // A chunk's counters, one for each piece. As many spare ones follow them.
  Index* counts(size_t chunk) const { return counts_ + (chunk << (kMostBits + 1)); }

  // Turns the counts into the places where each chunk writes. Gives the `pieces + 1` bounds.
  const Index* lay_out(size_t pieces) {
    Index* const starts = stack_;
    stack_ += pieces + 1;
    Index total = 0;
    for (size_t piece = 0, chunks = workers_; piece < pieces; ++piece) {
      starts[piece] = total;
      for (size_t chunk = 0; chunk < chunks; ++chunk) {
        const Index size = counts(chunk)[piece];
        counts(chunk)[piece] = total;
        total += size;
      }
    }
    starts[pieces] = total;
    return starts;
  }

  // Copies the records into `to`, in the order of piece_of(record), and gives the pieces' bounds.
  template <class PieceOf>
  const Index* deal(const Record* from, Record* to, size_t count, size_t pieces, PieceOf piece_of) {
    tally(from, count, pieces, piece_of);
    const Index* const starts = lay_out(pieces);
    const bool far = count * sizeof(Record) > kNearBytes;
    each_chunk(count, [=, this](size_t chunk, size_t begin, size_t end) {
      Index* const cursors = counts(chunk);
      const PieceOf piece = piece_of;
      Record* const target = to;
      const bool prefetches = far;
      for (const Record *next = from + begin, *const last = from + end; next != last; ++next) {
        const Record record = *next;
        Record* const place = target + cursors[piece(record)]++;
        if (prefetches) hint(place, kCacheLine);
        *place = record;
      }
    });
    return starts;
  }

  // Calls body(sorter, first, last) on runs of pieces. A piece too large to leave to one thread is
  // a run of its own, and its sorter has all the threads.
  template <class Body>
  void each_run(const Index* starts, size_t pieces, Body body) const {
    if (workers_ == 1) return body(*this, size_t{0}, pieces);
    const size_t count = starts[pieces], tasks = 2 * Host::tasks_for(workers_);
    const size_t most = max(count / (2 * workers_), host_->threshold(1 << 16));
    const auto is_large = [&](size_t piece) { return starts[piece + 1] - starts[piece] > most; };
    const auto first_of = [&](size_t task) {
      if (task == tasks) return pieces;
      size_t low = 0;
      for (size_t high = pieces; low < high;) {
        const size_t middle = (low + high) / 2;
        starts[middle] < share(count, task, tasks) ? low = middle + 1 : high = middle;
      }
      return low;
    };
    host_->parallel(tasks, workers_, [&](size_t task, size_t worker) {
      for (size_t first = first_of(task), end = first_of(task + 1); first < end; ++first) {
        size_t last = first;
        while (last < end && !is_large(last)) ++last;
        if (last > first) body(alone(worker), first, last);
        first = last;
      }
    });
    for (size_t piece = 0; piece < pieces; ++piece) {
      if (is_large(piece)) body(*this, piece, piece + 1);
    }
  }

  // Gives the address of the records of ranks [first, last), in order. It may overwrite all
  // `count` records of both arrays.
  STREW_INLINE const Record* select(Record* records, Record* spare, size_t count, size_t first,
                                    size_t last) const {
    if (count <= 1) return records;
    if (count > kFew) return select_from_many(records, spare, count, first, last);
    count <= kFew / 2 ? rank<kFew / 2>(records, spare, count) : rank<kFew>(records, spare, count);
    return spare + first;
  }

 private:
  static constexpr size_t kFew = 16, kMostChunks = 64;
  // Nested deals use up at most 64 bits of a key and 64 of an id.
  static constexpr size_t kStackSize = size_t{128 / kMostBits + 2} << kMostBits;

  // Which of `pieces` equal parts of the keys' range a key lies in.
  struct Digit {
    Key least, most;
    unsigned shift;
    size_t pieces;

    STREW_INLINE size_t operator()(const Record& record) const {
      return size_t(Key(record.key - least) >> shift);
    }
  };

  // The same for the range of the floats that the keys stand for.
  struct FloatDigit {
    double least, scale;
    size_t pieces;

    STREW_INLINE size_t operator()(const Record& record) const {
      return size_t(int32_t((SortKeys<Key>::float_of(record.key) - least) * scale));
    }
  };

  // Calls body(digit) with the digit that should spread the keys best. Floats around zero span a
  // vast range of keys, most of it empty, so their first deal goes by value.
  template <class Body>
  STREW_INLINE auto with_best(const Digit& digit, Body body) {
    constexpr unsigned kFractionBits = sizeof(Key) == 4 ? 23 : 52;
    const bool is_vast = floats_ && (digit.most - digit.least) >> kFractionBits >= 32;
    floats_ = false;
    if (is_vast) {
      const double least = SortKeys<Key>::float_of(digit.least);
      const double range = SortKeys<Key>::float_of(digit.most) - least;
      if (range > 0x1p-1000 && range < 0x1p1000) {
        return body(FloatDigit{least, (double(digit.pieces) - 0.5) / range, digit.pieces});
      }
    }
    return body(digit);
  }

  Digit choose_digit(const Record* records, size_t count, unsigned bits) const {
    Key lows[kMostChunks], highs[kMostChunks];
    each_chunk(count, [&](size_t chunk, size_t begin, size_t end) {
      Key low = ~Key{0}, high = 0;
      for (const Record *next = records + begin, *const last = records + end; next != last;
           ++next) {
        low = min(low, next->key);
        high = max(high, next->key);
      }
      lows[chunk] = low;
      highs[chunk] = high;
    });
    Key low = ~Key{0}, high = 0;
    for (size_t chunk = 0; chunk < workers_; ++chunk) {
      low = min(low, lows[chunk]);
      high = max(high, highs[chunk]);
    }
    low = low >> position_bits_ << position_bits_;
    const unsigned width = bit_width(high - low);
    const unsigned shift = max(width - min(width, min(bits, kMostBits)), position_bits_);
    return {low, high, shift, size_t((high - low) >> shift) + 1};
  }

  template <class PieceOf>
  void tally(const Record* records, size_t count, size_t pieces, PieceOf piece_of) const {
    each_chunk(count, [=, this](size_t chunk, size_t begin, size_t end) {
      Index* const sizes = counts(chunk);
      const PieceOf piece = piece_of;
      __builtin_memset(sizes, 0, pieces * sizeof(Index));
      for (const Record *next = records + begin, *const last = records + end; next != last;
           ++next) {
        ++sizes[piece(*next)];
      }
    });
  }

  // Sorts up to kSize records by counting the smaller keys, so that no branch depends on a key.
  template <size_t kSize>
  static STREW_INLINE void rank(const Record* from, Record* to, size_t count) {
    Key keys[kSize];
#pragma GCC unroll 16
    for (size_t i = 0; i < kSize; ++i) keys[i] = from[min(i, count - 1)].key | -Key(i >= count);
    uint64_t taken = 0;
    for (size_t i = 0; i < count; ++i) {
      const Record record = from[i];
      unsigned smaller = 0;
#pragma GCC unroll 16
      for (size_t j = 0; j < kSize; ++j) smaller += keys[j] < record.key;
      // Equal keys take the places from there on, in input order.
      const uint64_t free = ~taken >> smaller << smaller;
      taken |= free & -free;
      to[__builtin_ctzll(free)] = record;
    }
  }

  // `to` may be `from`.
  static void insert(const Record* from, Record* to, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const Record record = from[i];
      size_t j = i;
      for (; j > 0 && to[j - 1].key > record.key; --j) to[j] = to[j - 1];
      to[j] = record;
    }
  }

  void copy(const Record* from, Record* to, size_t count) const {
    if (from == to) return;
    each_chunk(count, [=](size_t, size_t begin, size_t end) {
      __builtin_memcpy(to + begin, from + begin, (end - begin) * sizeof(Record));
    });
  }

  // Leaves the sorted records in `result`, which is one of the two arrays.
  static void sort(RecordSorter sorter, Record* records, Record* spare, size_t count,
                   Record* result) {
    const Digit digit = sorter.choose_digit(records, count, bit_width(count) + 1);
    if (digit.pieces == 1) return sorter.copy(records, result, count);
    const Index* const starts = sorter.with_best(
        digit, [&](auto best) { return sorter.deal(records, spare, count, digit.pieces, best); });
    if (digit.shift == sorter.position_bits_) return sorter.copy(spare, result, count);
    sorter.each_run(starts, digit.pieces, [=](RecordSorter own, size_t first, size_t last) {
      // Short pieces are in order among themselves, so one insertion sort does a stretch of them.
      size_t done = starts[first];
      for (size_t piece = first; piece < last; ++piece) {
        const size_t begin = starts[piece], size = starts[piece + 1] - begin;
        if (size <= kFew) continue;
        insert(spare + done, result + done, begin - done);
        sort(own, spare + begin, records + begin, size, result + begin);
        done = begin + size;
      }
      insert(spare + done, result + done, starts[last] - done);
    });
  }

  // While few ranks are wanted, keeps only the pieces that hold them. Then sorts what is left.
  const Record* select_from_many(Record* records, Record* spare, size_t count, size_t first,
                                 size_t last) const {
    RecordSorter sorter = *this;
    while (count > kFew && count / 4 >= last - first) {
      const Digit digit = sorter.choose_digit(records, count, max(bit_width(count), 7u) - 2);
      if (digit.pieces == 1) return records + first;
      const auto [before, through] = sorter.with_best(
          digit, [&](auto best) { return sorter.keep(records, spare, count, best, first, last); });
      if (through - before == count) break;
      Record* const kept = spare;
      spare = records;
      records = kept;
      count = through - before, first -= before, last -= before;
      if (count <= host_->threshold(1 << 16)) sorter.workers_ = 1;
    }
    if (count <= kFew) return select(records, spare, count, first, last);
    sort(sorter, records, spare, count, spare);
    return spare + first;
  }

  struct Ranks {
    size_t first, last;
  };

  // Copies the records of the pieces that hold the ranks [first, last), in input order, and gives
  // the ranks of all those records.
  template <class AnyDigit>
  Ranks keep(const Record* from, Record* to, size_t count, AnyDigit digit, size_t first,
             size_t last) const {
    tally(from, count, digit.pieces, digit);
    size_t low = 0, high = 0, before = 0, through = 0;
    for (; through < last; ++high) {
      for (size_t chunk = 0; chunk < workers_; ++chunk) through += counts(chunk)[high];
      if (through <= first) low = high + 1, before = through;
    }
    each_chunk(count, [=, this](size_t chunk, size_t begin, size_t) {
      Record *place = to, *stop = to;
      for (size_t other = 0; other <= chunk; ++other) {
        place = stop;
        for (size_t piece = low; piece < high; ++piece) stop += counts(other)[piece];
      }
      const AnyDigit piece = digit;
      const size_t lowest = low, pieces = high - low;
      for (const Record* next = from + begin; place != stop; ++next) {
        const Record record = *place = *next;
        place += piece(record) - lowest < pieces;
      }
    });
    return {before, through};
  }

  Host* host_;
  size_t workers_;
  bool floats_;
  unsigned position_bits_;
  Index *stacks_, *stack_, *counts_;
};

}  // namespace strew
