// gather_dot, and the steps of gradients that would otherwise need a row of memory for each entry.
// An entry pairs a row of a left table with a row of a right one.
// src/strew/_backends/reference/gradients.py says what each kernel gives.
#include "elementary.h"
#include "exact.h"
#include "kernels.h"
#include "scheduler.h"

namespace strew {
namespace {

// The row of a table that each entry has: the one listed, or else the one of its own number.
class Rows {
 public:
  Rows(const Loops& loops, Arguments& arguments)
      : count(arguments.size()), listed(arguments.next<bool>()) {
    if (listed) indexing_ = Indexing(loops, arguments);
  }

  bool decode(size_t begin, size_t length, Id* ids) const {
    if (listed) return indexing_.decode(begin, length, ids) != Decoded::kBadIndex;
    for (size_t i = 0; i < length; ++i) ids[i] = begin + i;
    return true;
  }
  Status check(Host& host) const { return listed ? indexing_.check(host) : Status{}; }

  // Calls run(low, high) on ranges of the table's rows that have about as many entries each.
  template <class Run>
  Outcome divide(Host& host, size_t row_bytes, uint64_t bytes, Run run) const {
    if (listed) {
      Scheduler scheduler(host, indexing_, row_bytes, host.workers(bytes));
      return scheduler.by_owners([&](Id low, Id high, size_t) { return run(low, high); });
    }
    Verdict verdict;
    host.parallel_ranges(count, bytes, [&](Id low, Id high) { verdict.note(run(low, high)); });
    return verdict.outcome();
  }

  const size_t count;
  const bool listed;

 private:
  Indexing indexing_;
};

struct Entries {
  Entries(Host& running, Arguments& arguments)
      : host(running),
        type(arguments.next<Type>()),
        count(arguments.size()),
        width(arguments.size()),
        left(host.loops, arguments),
        right(host.loops, arguments) {}

  size_t row_bytes() const { return width * size_of(type); }
  uint64_t bytes(size_t tables) const { return uint64_t{count} * row_bytes() * tables; }

  // Lists the entries [begin, begin + length) whose left row is in [low, high) and whose right row
  // exists, and notes the place of each among them. Returns false for a bad index.
  bool select(size_t begin, size_t length, Id low, Id high, Pairs& pairs, Id* places) const {
    pairs.count = 0;
    if (!left.decode(begin, length, pairs.left_rows) ||
        !right.decode(begin, length, pairs.right_rows))
      return false;
    size_t kept = 0;
    for (size_t i = 0; i < length; ++i) {
      const Id one = pairs.left_rows[i], other = pairs.right_rows[i];
      pairs.left_rows[kept] = one, pairs.right_rows[kept] = other, places[kept] = i;
      kept += (one - low < high - low) & (other < right.count);
    }
    pairs.count = kept;
    pairs.row_bytes = row_bytes();
    pairs.far = (uint64_t{left.count} + right.count) * row_bytes() > host.threshold(kNearBytes);
    return true;
  }

  // The first bad index, once `select` has met one.
  Status failure() const {
    if (const Status status = left.check(host); status.failed()) return status;
    const Status status = right.check(host);
    return {status.failed() ? Problem::kBadSourceIndex : Problem::kInputChanged, status.position,
            status.value};
  }

  // Each left row belongs to one thread, which calls start(low, high) on it, and then loop(pairs)
  // on its entries in order. If the loop adds to a table of `sums`, it does so in runs.
  template <class Start, class Loop>
  Status by_left_rows(const Pairs& tables, Byte* sums, Start start, Loop loop) const {
    if (width == 0) return {};
    RunStore store;
    Byte* lengths = nullptr;
    if (sums && left.listed && count > kRunLength) {
      store.reserve(host, count, row_bytes());
      if (!(lengths = host.scratch<Byte>(left.count))) return host.shortage();
      __builtin_memset(lengths, 0, left.count);
    }
    const Outcome outcome = left.divide(host, row_bytes(), bytes(3), [&](Id low, Id high) {
      alignas(kCacheLine) Id ids[3][kBlock];
      Pairs pairs = tables;
      pairs.left_rows = ids[0], pairs.right_rows = ids[1];
      Runs runs(host.loops, store, lengths, type, {sums, row_bytes()});
      if (left.listed) start(low, high);
      const size_t end = left.listed ? count : high;
      for (size_t at = left.listed ? 0 : low; at < end; at += kBlock) {
        const size_t length = min(kBlock, end - at);
        if (!left.listed) start(at, at + length);
        if (!select(at, length, low, high, pairs, ids[2])) return Outcome::kBadIndex;
        const auto add = [&](size_t first, size_t entries) {
          Pairs some = pairs;
          some.left_rows += first, some.right_rows += first, some.count = entries;
          loop(some);
        };
        lengths ? runs.in_stretches(pairs.left_rows, pairs.count, add) : add(0, pairs.count);
      }
      runs.finish();
      return Outcome::kDone;
    });
    return outcome == Outcome::kDone ? Status{} : failure();
  }

  void fill(Byte* table, Id low, Id high, double value) const {
    Byte item[8];
    type == Type::kF32 ? store(item, float(value)) : store(item, value);
    host.loops.fill(table + low * row_bytes(), (high - low) * width, item, size_of(type));
  }

  Host& host;
  const Type type;
  const size_t count, width;
  const Rows left, right;
};

// Of int64 or uint64. Returns the place of the first that does not fit, or else their number.
size_t integer_dots(Type type, const Pairs& pairs, size_t heads, Byte* out) {
  for (size_t n = 0; n < pairs.count * heads; ++n) {
    const size_t bytes = pairs.row_bytes / heads, offset = n % heads * bytes;
    const Byte* const a = pairs.left[0] + pairs.left_rows[n / heads] * pairs.row_bytes + offset;
    const Byte* const b = pairs.right[0] + pairs.right_rows[n / heads] * pairs.row_bytes + offset;
    Exact total = {};
    for (size_t at = 0; at < bytes; at += 8) {
      Exact term = Exact::of(load<uint64_t>(a + at), is_signed(type));
      term.multiply(load<uint64_t>(b + at), is_signed(type));
      total.add(term);
    }
    if (!total.fits(type)) return n;
    store(out + 8 * n, total.words[0]);
  }
  return pairs.count * heads;
}

}  // namespace

Status row_dots(Host& host, Arguments& arguments) {
  const Entries entries(host, arguments);
  const size_t heads = arguments.size(), item = size_of(entries.type), out_row = heads * item;
  const Pairs tables = {{arguments.array(), nullptr}, {arguments.array(), nullptr}};
  Byte* const out = arguments.array<Byte>();
  Flag is_bad;
  uint64_t overflow = ~uint64_t{0};
  host.parallel_ranges(entries.count, entries.bytes(2), [&](size_t at, size_t end) {
    alignas(kCacheLine) Id ids[3][kBlock];
    Pairs pairs = tables;
    pairs.left_rows = ids[0], pairs.right_rows = ids[1];
    for (; at < end; at += kBlock) {
      const size_t length = min(kBlock, end - at);
      Byte* const first = out + at * out_row;
      if (!entries.select(at, length, 0, entries.width ? entries.left.count : 0, pairs, ids[2])) {
        return is_bad.raise();
      }
      if (pairs.count && !is_integer(entries.type)) {
        host.loops.dots(entries.type, pairs, heads, first);
      } else if (const size_t n = integer_dots(entries.type, pairs, heads, first);
                 n < pairs.count * heads) {
        const uint64_t position = (at + ids[2][n / heads]) * heads + n % heads;
        uint64_t least = __atomic_load_n(&overflow, __ATOMIC_RELAXED);
        while (position < least &&
               !__atomic_compare_exchange_n(&overflow, &least, position, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED)) {
        }
      }
      // The results lie side by side. Move them apart, from the last, to make room for zeros.
      constexpr Byte kZero[8] = {};
      for (size_t done = pairs.count, place = length; place > done;) {
        Byte* const row = first + --place * out_row;
        if (done && ids[2][done - 1] == place) {
          host.loops.copy(row, first + --done * out_row, out_row);
        } else {
          host.loops.fill(row, heads, kZero, item);
        }
      }
    }
  });
  if (is_bad.raised()) return entries.failure();
  return int64_t(overflow) < 0 ? Status{} : Status{Problem::kOverflow, int64_t(overflow)};
}

Status count_winners(Host& host, Arguments& arguments) {
  const Entries entries(host, arguments);
  const bool largest = arguments.next<bool>();
  const Byte* const data = arguments.array();
  Byte *const best = arguments.array<Byte>(), *const ties = arguments.array<Byte>();
  const auto start = [&](Id low, Id high) {
    entries.fill(best, low, high, largest ? -infinity<double>() : infinity<double>());
    entries.fill(ties, low, high, 0);
  };
  return entries.by_left_rows(
      {{best, ties}, {data, nullptr}}, nullptr, start,
      [&](const Pairs& pairs) { host.loops.count_winners(entries.type, pairs, largest); });
}

Status sum_matches(Host& host, Arguments& arguments) {
  const Entries entries(host, arguments);
  const Byte *const left_keys = arguments.array(), *const right_keys = arguments.array();
  const Byte* const values = arguments.array();
  Byte* const out = arguments.array<Byte>();
  return entries.by_left_rows(
      {{left_keys, out}, {right_keys, values}}, out,
      [&](Id low, Id high) { entries.fill(out, low, high, 0); },
      [&](const Pairs& pairs) { host.loops.add_matches(entries.type, pairs); });
}

}  // namespace strew
