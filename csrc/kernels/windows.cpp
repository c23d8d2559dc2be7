// Ranks and rolling reductions, which walk each segment's entries in an order that a sort has
// found. They have the bits of the composites in src/strew/_ops/rank.py and rolling_steps.py.
#include "kernels.h"
#include "scan_loops.h"

namespace strew {
namespace {

// The positions of each segment's entries, from the sort. Nothing else can change them.
struct Walk {
  explicit Walk(Arguments& arguments)
      : segments(arguments.size()),
        entries(arguments.size()),
        order(arguments.array<const int64_t>()),
        splits(arguments.array<const int64_t>()),
        type(arguments.next<Type>()),
        values(arguments.array()) {}

  size_t kept() const { return size_t(splits[segments]); }

  // Calls body(begin, end, worker) on each segment's stretch of the order.
  template <class Body>
  void each_segment(Host& host, size_t workers, Body body) const {
    const size_t tasks = Host::tasks_for(workers);
    const auto first_from = [&](size_t place) {
      size_t low = 0;
      for (size_t high = segments; low < high;) {
        const size_t middle = low + (high - low) / 2;
        size_t(splits[middle]) < place ? low = middle + 1 : high = middle;
      }
      return low;
    };
    host.parallel(tasks, workers, [&](size_t task, size_t worker) {
      const size_t last = first_from(share(kept(), task + 1, tasks));
      for (size_t s = first_from(share(kept(), task, tasks)); s < last; ++s) {
        body(size_t(splits[s]), size_t(splits[s + 1]), worker);
      }
    });
  }

  STREW_INLINE size_t ahead(size_t i) const { return size_t(order[min(i + 24, kept() - 1)]); }

  const size_t segments, entries;
  const int64_t *const order, *const splits;
  const Type type;
  const Byte* const values;
};

enum class Ties : int64_t { kAverage, kMin, kMax, kFirst, kDense };

template <class T>
void rank_segment(const Walk& walk, size_t begin, size_t end, bool times, Ties ties, double* out) {
  const T* const values = reinterpret_cast<const T*>(walk.values);
  size_t distinct = 0;
  for (size_t first = begin, last; first < end; first = last) {
    const T x = values[walk.order[first]];
    last = first;
    do {
      hint(values + walk.ahead(last), 0);
      hint(out + walk.ahead(last), 0);
    } while (++last < end && ties != Ties::kFirst && values[walk.order[last]] == x);
    const size_t low = first - begin + 1, high = last - begin;
    ++distinct;
    const size_t twice = ties == Ties::kAverage ? low + high
                                                : 2 * (ties == Ties::kDense ? distinct
                                                       : ties == Ties::kMax ? high
                                                                            : low);
    const bool is_missing = x != x || (times && x == T(INT64_MIN));
    const double rank = is_missing ? __builtin_nan("") : double(int64_t(twice)) / 2;
    for (size_t i = first; i < last; ++i) out[walk.order[i]] = rank;
  }
}

// A running sum in runs, as that of a scan.
class RunningSum {
 public:
  STREW_INLINE void clear() { state_ = {}; }
  STREW_INLINE double value() const { return Rule::result(state_); }
  STREW_INLINE void add(double x, Byte* levels) {
    if (__builtin_expect(Rule::is_full(state_), 0))
      state_ = Rule::next_run(state_, levels, sizeof state_);
    state_ = Rule::take(state_, x);
  }

  using Rule = scans::SumInRuns<double>;
  static constexpr size_t kLevelBytes = 11 * sizeof(Rule::State);

 private:
  Rule::State state_ = {};
};

// What is known of some neighbouring values.
struct Summary {
  double count, total, squares,
      origin;  // For a variance, the sums are of distances from the origin.
};

template <Reduce kReduce>
class Summarizer {
 public:
  static constexpr bool kIsExtreme = kReduce == Reduce::kMin || kReduce == Reduce::kMax;
  static constexpr double kStart = !kIsExtreme               ? 0
                                   : kReduce == Reduce::kMin ? __builtin_inf()
                                                             : -__builtin_inf();
  static constexpr Summary kNothing = {0, kStart, 0, 0};

  static STREW_INLINE double extreme(double a, double b) {
    using Rule = scans::Extreme<double, kReduce == Reduce::kMax>;
    return Rule::take({a, 1}, b).best;
  }

  explicit Summarizer(Byte* levels) : levels_(levels) {}
  STREW_INLINE void clear() { now = kNothing, totals_.clear(), squares_.clear(); }
  STREW_INLINE void add(double x) {
    if (kReduce == Reduce::kVar && now.count == 0) now.origin = x;
    now.count += 1;
    if constexpr (kIsExtreme) {
      now.total = extreme(now.total, x);
    } else {
      if constexpr (kReduce == Reduce::kVar) {
        x -= now.origin;
        squares_.add(x * x, levels_ + RunningSum::kLevelBytes);
        now.squares = squares_.value();
      }
      totals_.add(x, levels_);
      now.total = totals_.value();
    }
  }

  Summary now = kNothing;

 private:
  RunningSum totals_, squares_;
  Byte* const levels_;
};

// A window is the end of one block of entries and the start of the next. The ends are summarised
// backward when the block is complete, so nothing is ever taken out of a total.
class Rolling {
 public:
  explicit Rolling(Arguments& arguments)
      : walk_(arguments),
        outer_(arguments.size()),
        width_(arguments.size()),
        reduce_(arguments.next<Reduce>()),
        window_(arguments.next<uint64_t>()),
        least_(double(arguments.next<int64_t>())),
        skip_nan_(arguments.next<bool>()),
        ddof_(load<double>(arguments.words(1))),
        default_(load<double>(arguments.words(1))),
        by_floats_(arguments.next<bool>()),
        by_(arguments.array()),
        out_(arguments.array<Byte>()) {}

  Status run(Host& host) {
    size_t longest = 0;
    for (size_t s = 0; s < walk_.segments; ++s)
      longest = max(longest, size_t(walk_.splits[s + 1] - walk_.splits[s]));
    const size_t workers = host.workers(uint64_t{walk_.entries} * outer_ * width_ * 32);
    const size_t room = (by_ ? longest : size_t(min<uint64_t>(longest, window_))) + 8;
    Summary* const ends = host.scratch<Summary>(uint64_t{workers} * room);
    if (!ends) return host.shortage();
    const auto loop = walk_.type == Type::kF32 ? choose<float>() : choose<double>();
    walk_.each_segment(host, workers, [&](size_t begin, size_t end, size_t worker) {
      for (size_t n = 0; begin < end && n < outer_ * width_; ++n) {
        (this->*loop)(begin, end, n / width_ * walk_.entries * width_ + n % width_,
                      ends + worker * room, room);
      }
    });
    return is_disordered_.raised() ? Status{Problem::kUnsure} : Status{};
  }

 private:
  template <class T>
  auto choose() const -> void (Rolling::*)(size_t, size_t, size_t, Summary*, size_t) {
    if (reduce_ == Reduce::kMin) return &Rolling::roll<T, Reduce::kMin>;
    if (reduce_ == Reduce::kMax) return &Rolling::roll<T, Reduce::kMax>;
    const bool spreads = reduce_ == Reduce::kVar || reduce_ == Reduce::kStd;
    return spreads ? &Rolling::roll<T, Reduce::kVar> : &Rolling::roll<T, Reduce::kSum>;
  }

  // Where entry i's window starts, given where that of the one before did.
  template <class By>
  STREW_INLINE size_t start_of_span(size_t begin, size_t start, size_t i) {
    const By* const by = reinterpret_cast<const By*>(by_);
    const By own = by[walk_.order[i]];
    hint(by + walk_.ahead(i), 0);
    if (!(own >= by[walk_.order[i - (i > begin)]]) || (kSame<By, int64_t> && own == By(INT64_MIN)))
      is_disordered_.raise();
    const auto has_left = [&](By earlier) {
      if constexpr (kSame<By, double>)
        return !(earlier > own - bit_cast<double>(window_));
      else
        return uint64_t(own) - uint64_t(earlier) >= window_;
    };
    while (start < i && has_left(by[walk_.order[start]])) ++start;
    return start;
  }

  template <class T, Reduce kReduce>
  void roll(size_t begin, size_t end, size_t offset, Summary* ends, size_t room) {
    using Own = Summarizer<kReduce>;
    const T* const values = reinterpret_cast<const T*>(walk_.values) + offset;
    T* const out = reinterpret_cast<T*>(out_) + offset;
    const size_t width = width_;
    alignas(16) Byte levels[2 * RunningSum::kLevelBytes];
    Own sums(levels);
    const auto take = [&](size_t i) STREW_LAMBDA {
      const double x = values[size_t(walk_.order[i]) * width];
      if (!(skip_nan_ && x != x)) sums.add(x);
    };
    for (size_t i = begin, start = begin, block = begin; i < end; ++i) {
      hint(values + walk_.ahead(i) * width, 0);
      hint(out + walk_.ahead(i) * width, 0);
      start = !by_         ? start + (i - start >= window_)
              : by_floats_ ? start_of_span<double>(begin, start, i)
                           : start_of_span<int64_t>(begin, start, i);
      if (start > block) {
        sums.clear();
        for (size_t n = 0; n < min(i - start, room); ++n) take(i - 1 - n), ends[n] = sums.now;
        sums.clear();
        block = i;
      }
      take(i);
      const T result =
          T(combine<kReduce>(start < block ? ends[block - 1 - start] : Own::kNothing, sums.now));
      out[size_t(walk_.order[i]) * width] = result != result ? T(__builtin_nan("")) : result;
    }
  }

  template <Reduce kReduce>
  STREW_INLINE double combine(const Summary& a, const Summary& b) const {
    const double count = a.count + b.count;
    if (count < least_ || (count == 0 && reduce_ != Reduce::kSum)) return default_;
    if constexpr (Summarizer<kReduce>::kIsExtreme) {
      return Summarizer<kReduce>::extreme(a.total, b.total);
    } else if constexpr (kReduce == Reduce::kSum) {
      return reduce_ == Reduce::kMean ? (a.total + b.total) / count : a.total + b.total;
    } else {
      const double shift = a.count > 0 && b.count > 0 ? a.origin - b.origin : 0;
      const double total = (a.total + a.count * shift) + b.total;
      const double squares = (a.squares + shift * (2 * a.total + a.count * shift)) + b.squares;
      const double spread = squares - total * (total / count);
      const double variance = (spread < 0 ? 0 : spread) / (count > ddof_ ? count - ddof_ : 0);
      return reduce_ == Reduce::kStd ? __builtin_sqrt(variance) : variance;
    }
  }

  const Walk walk_;
  const size_t outer_, width_;
  const Reduce reduce_;
  const uint64_t window_;  // A number of entries, or a span of `by` in the bits of its type.
  const double least_;
  const bool skip_nan_;
  const double ddof_, default_;
  const bool by_floats_;
  const Byte* const by_;
  Byte* const out_;
  Flag is_disordered_;
};

}  // namespace

// The values are float32, float64 or 64-bit integers. An entry that is not in the order is left
// alone.
Status ranks(Host& host, Arguments& arguments) {
  const Walk walk(arguments);
  const bool times = arguments.next<bool>();
  const Ties ties = arguments.next<Ties>();
  double* const out = arguments.array<double>();
  const auto loop = walk.type == Type::kF32   ? rank_segment<float>
                    : walk.type == Type::kF64 ? rank_segment<double>
                                              : rank_segment<int64_t>;
  walk.each_segment(
      host, host.workers(uint64_t{walk.entries} * 32),
      [&](size_t begin, size_t end, size_t) { loop(walk, begin, end, times, ties, out); });
  return {};
}

// The values and the results are both float32 or both float64.
Status rolling(Host& host, Arguments& arguments) { return Rolling(arguments).run(host); }

}  // namespace strew
