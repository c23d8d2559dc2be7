// Reductions that a scatter cannot do: positions, variances, logsumexp, and any that skips NaN.
// Each is one or two passes over the data, with a little state for every output element.
#include "elementary.h"
#include "indexing.h"
#include "kernels.h"

namespace strew {
namespace {

constexpr size_t kStageBytes = 8 << 10;

struct Request {
  Request(const Loops& loops, Arguments& arguments) : segments(loops, arguments) {
    width = arguments.size();
    group = segments.group();
    statistic = arguments.next<Reduce>();
    source_type = arguments.next<Type>();
    cast_type = arguments.next<Type>();
    compute_type = arguments.next<Type>();
    out_type = arguments.next<Type>();
    skip_nan = arguments.next<bool>();
    ddof = load<double>(arguments.words(1));
    default_value = arguments.constant();
    source = arguments.array();
    out = arguments.array<Byte>();
  }

  Indexing segments;
  size_t width, group;
  Reduce statistic;
  Type source_type, cast_type, compute_type, out_type;
  bool skip_nan;
  double ddof;
  const Byte *default_value, *source;
  Byte* out;
};

// One thread's view of the data: the rows of its own segments, in order, as the compute type.
class Reader {
 public:
  Reader(const Loops& loops, const Request& request, Id low, Id high, Byte* stages,
         size_t stage_bytes)
      : loops_(loops),
        r_(request),
        low_(low),
        high_(high),
        stages_(stages),
        stage_bytes_(stage_bytes) {}

  // Moves on to the next few rows. After the last it gives false, and starts again.
  bool next() {
    taken_ += count;
    while (taken_ == kept_) {
      first += length_;
      taken_ = kept_ = count = 0;
      length_ = min(kBlock, r_.segments.count - first);
      if (length_ && r_.segments.decode(first, length_, ids_) == Decoded::kBadIndex) bad = true;
      if (length_ == 0 || bad) {
        first = length_ = 0;
        return false;
      }
      kept_ = loops_.select(ids_, length_, low_, high_, positions_);
    }
    count = min(kept_ - taken_, stage_bytes_ / (16 * r_.width));
    ids = ids_ + taken_;
    positions = positions_ + taken_;

    const size_t row = r_.width * size_of(r_.source_type);
    values = r_.source + (first + positions[0]) * row;
    size_t stage = 0;
    if (positions[count - 1] - positions[0] != count - 1) {
      loops_.move({stages_, nullptr, r_.source + first * row, positions, count, row, row, true});
      values = stages_ + stage++ * stage_bytes_;
    }
    const Type types[] = {r_.source_type, r_.cast_type, r_.compute_type};
    for (size_t i = 0; i < 2; ++i) {
      if (types[i] == types[i + 1]) continue;
      Byte* to = stages_ + stage++ % 2 * stage_bytes_;
      converter(loops_, types[i + 1], types[i])(to, values, count * r_.width);
      values = to;
    }
    return true;
  }

  // A buffer that does not hold `values`.
  Byte* spare() const { return values == stages_ ? stages_ + stage_bytes_ : stages_; }

  const Id *ids = nullptr, *positions = nullptr;  // Row i is number first + positions[i].
  const Byte* values = nullptr;
  size_t first = 0, count = 0;
  bool bad = false;

 private:
  const Loops& loops_;
  const Request& r_;
  const Id low_, high_;
  Byte* const stages_;
  const size_t stage_bytes_;
  size_t length_ = 0, kept_ = 0, taken_ = 0;
  Id ids_[kBlock], positions_[kBlock];
};

template <class T>
STREW_INLINE bool is_nan(T x) {
  if constexpr (kIsComplex<T>) {
    return x.real != x.real || x.imag != x.imag;
  } else {
    return x != x;
  }
}

// Only times are integers that skip anything: NaT, which is the lowest int64.
template <class T>
STREW_INLINE bool is_missing(T x) {
  if constexpr (kSame<T, int64_t>) return x == INT64_MIN;
  return is_nan(x);
}

// For numbers that are not NaN, with -0 below +0.
template <class T>
STREW_INLINE bool below(T a, T b) {
  return a < b || (a == b && bit_cast<Bits<T>>(a) > bit_cast<Bits<T>>(b));
}

// The arrays of state, each with one entry for every output element.
struct State {
  Byte* totals;     // Of the compute type.
  int64_t* counts;  // Or, for positions, one more than the best position so far.
  Byte* seconds;    // The second pass's totals.
  Byte* origins;    // For variances, the first value.
  Byte* wides;      // The same totals in 64 bits, if a segment may be long enough to need them.
};

template <class T>
class Passes {
 public:
  Passes(const Loops& loops, const Request& r, const State& state, Reader& reader, size_t begin,
         size_t end)
      : loops_(loops),
        r_(r),
        reader_(reader),
        totals_(reinterpret_cast<T*>(state.totals)),
        counts_(state.counts),
        seconds_(state.seconds),
        origins_(reinterpret_cast<T*>(state.origins)),
        wides_(reinterpret_cast<Wide*>(state.wides)),
        begin_(begin),
        end_(end) {}

  // Leaves the results in `totals`, except that counts and variances stay in their own arrays.
  void run() {
    const Reduce s = r_.statistic;
    if (s == Reduce::kFirst || s == Reduce::kLast || s == Reduce::kCount) {
      return keep(s == Reduce::kLast);
    }
    if constexpr (!kIsComplex<T>) {
      if (s == Reduce::kArgMin) return find([](T x, T best) { return x < best; });
      if (s == Reduce::kArgMax) return find([](T x, T best) { return x > best; });
    }
    if constexpr (kIsFloat<T>) {
      if (s == Reduce::kMin)
        return fold(infinity<T>(), [](T a, T x) { return below(x, a) ? x : a; });
      if (s == Reduce::kMax || s == Reduce::kLogSumExp) {
        fold(-infinity<T>(), [](T a, T x) { return is_nan(x) || below(a, x) ? x : a; });
        if (s == Reduce::kLogSumExp) log_sum_exp();
        return;
      }
    }
    if constexpr (!kIsInteger<T>) {
      if (s == Reduce::kProd) return fold(number_cast<T>(1), [](T a, T x) { return a * x; });
      if constexpr (sizeof(Real) == 8) {
        if (s == Reduce::kVar || s == Reduce::kStd) return variance();
      }
      fold(T{}, [](T a, T x) { return a + x; });
      if (s == Reduce::kMean) average();
      if (wides_) average_long_segments();
    }
  }

 private:
  using Real = typename RealOf<T>::type;
  using Wide = typename WidestOf<T>::type;

  // Calls body(output element, value, row number) on each value that is not skipped.
  template <class Body>
  STREW_INLINE void each_of_block(Body body) {
    const T* values = reinterpret_cast<const T*>(reader_.values);
    const size_t width = r_.width, first = reader_.first, count = reader_.count;
    const Id *const ids = reader_.ids, *const positions = reader_.positions;
    const bool skip_nan = r_.skip_nan;
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < width; ++j) {
        const T x = values[i * width + j];
        if (!(skip_nan && is_missing(x)))
          body(ids[i] * width + j, x, first + positions[i], i * width + j);
      }
    }
  }

  template <class Body>
  STREW_INLINE void each(Body body) {
    while (reader_.next()) each_of_block(body);
  }

  template <class Op>
  void fold(T start, Op op) {
    for (size_t at = begin_; at < end_; ++at) totals_[at] = start;
    each([totals = totals_, counts = counts_, op](size_t at, T x, size_t, size_t) {
      totals[at] = op(totals[at], x);
      ++counts[at];
    });
  }

  void keep(bool last) {
    for (size_t at = begin_; at < end_; ++at) totals_[at] = T{};
    each([&](size_t at, T x, size_t, size_t) {
      if (!counts_[at]++ || last) totals_[at] = x;
    });
  }

  template <class Better>
  void find(Better better) {
    each([totals = totals_, counts = counts_, better, group = r_.group](size_t at, T x, size_t row,
                                                                        size_t) {
      if (!counts[at] || better(x, totals[at]) || (is_nan(x) && !is_nan(totals[at]))) {
        totals[at] = x;
        counts[at] = int64_t(row < group ? row : row % group) + 1;
      }
    });
  }

  void average() {
    for (size_t at = begin_; at < end_; ++at) {
      totals_[at] = totals_[at] / Real(max<int64_t>(counts_[at], 1));
    }
  }

  void average_long_segments() {
    for (size_t at = begin_; at < end_; ++at) wides_[at] = Wide{};
    each([wides = wides_](size_t at, T x, size_t, size_t) {
      wides[at] = wides[at] + number_cast<Wide>(x);
    });
    for (size_t at = begin_; at < end_; ++at) wides_[at] = wides_[at] / double(counts_[at]);
  }

  static STREW_INLINE T minus(T a, T b) {
    if constexpr (kIsComplex<T>) {
      return {a.real - b.real, a.imag - b.imag};
    } else {
      return a - b;
    }
  }

  // Two passes, both measuring from the segment's first value, so a large mean swamps neither.
  void variance() {
    double* const squares = reinterpret_cast<double*>(seconds_);
    for (size_t at = begin_; at < end_; ++at) {
      totals_[at] = origins_[at] = T{};
      squares[at] = 0;
    }
    each([sums = totals_, origins = origins_, counts = counts_](size_t at, T x, size_t, size_t) {
      if (!counts[at]++) origins[at] = x;
      sums[at] = sums[at] + minus(x, origins[at]);
    });
    average();
    each([squares, means = totals_, origins = origins_](size_t at, T x, size_t, size_t) {
      const T deviation = minus(minus(x, origins[at]), means[at]);
      if constexpr (kIsComplex<T>) {
        squares[at] += deviation.real * deviation.real + deviation.imag * deviation.imag;
      } else {
        squares[at] += deviation * deviation;
      }
    });
    for (size_t at = begin_; at < end_; ++at) {
      const double variance = squares[at] / max(double(counts_[at]) - r_.ddof, 0.0);
      squares[at] = r_.statistic == Reduce::kStd ? __builtin_sqrt(variance) : variance;
    }
  }

  void log_sum_exp() {
    T* const sums = reinterpret_cast<T*>(seconds_);
    double* const wides = wides_;
    for (size_t at = begin_; at < end_; ++at) sums[at] = 0;
    for (size_t at = begin_; wides && at < end_; ++at) wides[at] = 0;
    while (reader_.next()) {
      Byte* const terms = reader_.spare();
      const size_t row = r_.width * sizeof(T), count = reader_.count;
      loops_.move(
          {terms, nullptr, reinterpret_cast<Byte*>(totals_), reader_.ids, count, row, row, false});
      loops_.map(Step::kExpOfDifference, r_.compute_type, terms, reader_.values, terms,
                 count * r_.width);
      each_of_block([=](size_t at, T, size_t, size_t i) {
        sums[at] += reinterpret_cast<T*>(terms)[i];
        if (wides) wides[at] += reinterpret_cast<T*>(terms)[i];
      });
    }
    for (size_t at = begin_; at < end_; ++at) {
      const bool finite = totals_[at] - totals_[at] == 0;
      if (wides) wides[at] = finite ? totals_[at] + log_of_sum(wides[at]) : totals_[at];
      if (finite) totals_[at] += log_of_sum(sums[at]);
    }
  }

  const Loops& loops_;
  const Request& r_;
  Reader& reader_;
  T* const totals_;
  int64_t* const counts_;
  Byte* const seconds_;
  T* const origins_;
  Wide* const wides_;
  const size_t begin_, end_;
};

void write_results(const Loops& loops, const Request& r, const State& state, size_t begin,
                   size_t end) {
  const size_t item = size_of(r.out_type);
  Byte* const out = r.out + begin * item;
  const Reduce s = r.statistic;
  if (s == Reduce::kCount || s == Reduce::kArgMin || s == Reduce::kArgMax) {
    for (size_t at = begin; at < end; ++at)
      store(r.out + at * 8, state.counts[at] - (s != Reduce::kCount));
  } else if (s == Reduce::kVar || s == Reduce::kStd) {
    converter(loops, r.out_type, Type::kF64)(out, state.seconds + begin * 8, end - begin);
  } else {
    const Byte* totals = state.totals + begin * size_of(r.compute_type);
    converter(loops, r.out_type, r.compute_type)(out, totals, end - begin);
  }
  for (size_t at = begin; at < end; ++at) {
    if (!state.counts[at]) copy_item(r.out + at * item, r.default_value, item);
    if (state.wides && state.counts[at] > int64_t{kLongSegment}) {
      const Type wide = widest_type(r.compute_type);
      converter(loops, r.out_type, wide)(r.out + at * item, state.wides + at * size_of(wide), 1);
    }
  }
}

}  // namespace

Status segment_statistic(Host& host, Arguments& arguments) {
  const Loops& loops = host.loops;
  const Request r(loops, arguments);
  if (r.statistic > Reduce::kLogSumExp ||
      (r.statistic >= Reduce::kRaise && r.statistic < Reduce::kCount)) {
    return {Problem::kUnknownReduction};
  }
  const size_t cells = r.segments.cells;
  if (cells == 0 || r.width == 0) return r.segments.check(host);

  // Each thread reads all the ids, and the rows of its own segments.
  const size_t workers = min(cells, host.workers(uint64_t{r.segments.count} * r.width * 16));
  const uint64_t stage_bytes = max<uint64_t>(kStageBytes, uint64_t{16} * r.width);
  Byte* const stages = host.scratch<Byte>(2 * workers, stage_bytes);
  const bool spread = r.statistic == Reduce::kVar || r.statistic == Reduce::kStd;
  const bool widens = (r.statistic == Reduce::kMean || r.statistic == Reduce::kLogSumExp) &&
                      real_type(r.compute_type) == Type::kF32 && r.segments.count > kLongSegment;
  const State state = {
      host.scratch<Byte>(uint64_t{cells} * r.width, size_of(r.compute_type)),
      host.scratch<int64_t>(cells, r.width),
      host.scratch<Byte>(uint64_t{cells} * r.width, r.statistic >= Reduce::kVar ? 8 : 0),
      host.scratch<Byte>(uint64_t{cells} * r.width, spread ? size_of(r.compute_type) : 0),
      widens ? host.scratch<Byte>(uint64_t{cells} * r.width, 2 * size_of(r.compute_type)) : nullptr,
  };
  if (host.shortage().failed()) return host.shortage();

  Flag bad;
  host.parallel(workers, workers, [&](size_t task, size_t) {
    const Id low = share(cells, task, workers), high = share(cells, task + 1, workers);
    const size_t begin = low * r.width, end = high * r.width;
    Reader reader(loops, r, low, high, stages + 2 * task * size_t(stage_bytes),
                  size_t(stage_bytes));
    for (size_t at = begin; at < end; ++at) state.counts[at] = 0;
    visit(r.compute_type, [&](auto tag) {
      using T = decltype(tag);
      if constexpr (kIsFloat<T> || sizeof(T) >= 8)
        Passes<T>(loops, r, state, reader, begin, end).run();
    });
    if (reader.bad) return bad.raise();
    write_results(loops, r, state, begin, end);
  });
  return bad.raised() ? r.segments.failure(host) : Status{};
}

}  // namespace strew
