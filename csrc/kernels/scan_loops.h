// The loops of a scan: one for each reduction and type, over a block of rows.
#pragma once

#include "exact.h"
#include "numbers.h"

namespace strew {

// Row i of `values` goes into row `ids[i] - low` of `states`, and row i of `out` gets the result.
struct ScanBlock {
  Byte *states, *out;
  const Id* ids;
  Id low;
  size_t rows;  // Of the states. A row with any other id gets `dropped`.
  size_t count, columns;
  size_t stride;  // From one row of the values, the mask or the output to the next, in elements.
  const Byte *values, *masked, *dropped;
  double decay;
  size_t level_bytes;  // From the state of a float sum to the one that sums the totals of its runs.
  Flag* wrapped;       // Raised if an integer total may not fit.
  bool exclusive, reverse, skip_nan;
  bool far;  // The states are not in cache.
  // The indices that are read next. Prefetching a step of them with each row hides their latency.
  const Byte* upcoming;
  size_t upcoming_step;
};

struct Scanner {
  size_t state_bytes;
  void (*start)(Byte* states, size_t count, const Byte* nothing);
  void (*scan)(const ScanBlock&);  // Null if there is no such scan.
  bool has_runs;
};

namespace scans {

struct Time {
  int64_t ticks;
};
constexpr Time kNotATime = {INT64_MIN};

template <class T>
STREW_INLINE bool is_missing(T x) {
  if constexpr (kSame<T, Time>) return x.ticks == kNotATime.ticks;
  if constexpr (kIsComplex<T>) return x.real != x.real || x.imag != x.imag;
  if constexpr (kIsHalf<T>) return is_missing(to_float(x));
  if constexpr (kIsFloat<T>) return x != x;
  return false;
}

// 16-bit floats are combined as floats.
template <class T>
using Wide = Either<kIsHalf<T>, float, T>;

// Each rule has a State, which starts as the result with nothing so far, and takes in values.
template <class T, bool kProduct>
struct Total {
  using In = T;
  using Out = T;
  using State = Wide<T>;
  static STREW_INLINE State start(Out nothing) { return number_cast<State>(nothing); }
  static STREW_INLINE Out result(State total) { return number_cast<Out>(total); }
  static STREW_INLINE State take(State total, T value) {
    const State x = number_cast<State>(value);
    if constexpr (kSame<T, Time>) {
      const Time sum = {int64_t(uint64_t(total.ticks) + uint64_t(x.ticks))};
      return is_missing(total) || is_missing(x) ? kNotATime : sum;
    } else if constexpr (kSame<T, Bool>) {
      return {kProduct ? total.bits && x.bits : total.bits || x.bits};
    } else if constexpr (kIsInteger<T>) {
      return T(kProduct ? uint64_t(total) * uint64_t(x) : uint64_t(total) + uint64_t(x));
    } else {
      return kProduct ? total * x : total + x;
    }
  }
  // It may err on the safe side.
  static STREW_INLINE bool wraps(State total, T x)
    requires(kIsInteger<T>)
  {
    if constexpr (kSame<T, Time>) {
      int64_t sum;
      const bool spills = __builtin_add_overflow(total.ticks, x.ticks, &sum);
      return (spills || sum == kNotATime.ticks) && !is_missing(total) && !is_missing(x);
    } else if constexpr (kProduct) {
      return __builtin_fabs(double(total) * double(x)) > 0.49 * double(Bits<T>(-1));
    } else {
      return __builtin_add_overflow(total, x, &total);
    }
  }
};

// A float sum: that of the earlier runs, which is itself such a running sum, plus the latest run.
template <class T>
struct SumInRuns {
  using In = T;
  using Out = T;
  struct State {
    Wide<T> before, run;
    uint32_t length;  // Of the run, plus twice kRunLength if it is not the first.
  };
  static STREW_INLINE State start(Out) { return {}; }
  static STREW_INLINE Out result(State sum) { return number_cast<Out>(sum.before + sum.run); }
  static STREW_INLINE State take(State sum, T x) {
    return {sum.before, sum.run + number_cast<Wide<T>>(x), sum.length + 1};
  }
  static STREW_INLINE bool is_full(State sum) { return sum.length & kRunLength; }
  // Starts the next run, for the state that lives at `home`.
  static __attribute__((noinline)) State next_run(State sum, Byte* home, size_t level_bytes) {
    State upper = sum.length == kRunLength ? State{} : load<State>(home + level_bytes);
    if (is_full(upper)) upper = next_run(upper, home + level_bytes, level_bytes);
    upper = {upper.before, upper.run + sum.run, upper.length + 1};
    store(home + level_bytes, upper);
    return {upper.before + upper.run, {}, 2 * kRunLength};
  }
};

// A sum that fades before each entry.
struct FadingSum {
  using In = double;
  using Out = double;
  using State = double;
  static STREW_INLINE State start(Out) { return 0; }
  static STREW_INLINE Out result(State total) { return total; }
  static STREW_INLINE State take(State total, double x) { return total + x; }
  // A decay of 0 forgets even an infinity.
  static STREW_INLINE State fade(State total, double decay) { return decay ? total * decay : 0; }
};

// In place of each integer total, whether its true value does not fit.
template <class T, bool kProduct>
struct Overflows {
  using In = T;
  using Out = Bits<T>;
  using Integer = Either<kSame<T, Time>, int64_t, T>;
  static constexpr bool kSigned = Integer(-1) < Integer(0);
  struct State {
    Exact total;
    bool is_unknown;
  };
  static STREW_INLINE State start(Out) { return {Exact::of(kProduct, false), false}; }
  static STREW_INLINE Out result(State state) {
    const Type type = Type(int(kSigned ? Type::kI8 : Type::kU8) + __builtin_ctz(sizeof(T)));
    const bool is_nat = kSame<T, Time> && state.total.words[0] == uint64_t(kNotATime.ticks);
    return !state.is_unknown && (is_nat || !state.total.fits(type));
  }
  static STREW_INLINE State take(State state, T x) {
    const uint64_t bits = uint64_t(bit_cast<Integer>(x));
    kProduct ? state.total.multiply(bits, kSigned) : state.total.add(Exact::of(bits, kSigned));
    return {state.total, state.is_unknown || is_missing(x)};
  }
};

template <class T, bool kLargest>
struct Extreme {
  using In = T;
  using Out = T;
  struct State {
    T best;
    Bits<T> is_set;
  };
  static STREW_INLINE State start(Out nothing) { return {nothing, 0}; }
  static STREW_INLINE Out result(State state) { return state.best; }
  static STREW_INLINE State take(State state, T x) {
    if constexpr (kSame<T, Bool>) x.bits = x.bits != 0;
    const bool beats = kLargest ? rank(state.best) < rank(x) : rank(x) < rank(state.best);
    const bool is_open = !is_missing(state.best), spoils = is_missing(x);
    const bool wins = (state.is_set == 0) | (is_open & (beats | spoils));
    using U = Bits<T>;
    const U chosen = U(-U(wins));  // A branch here could not be predicted in short segments.
    return {bit_cast<T>(U((bit_cast<U>(x) & chosen) | (bit_cast<U>(state.best) & ~chosen))), 1};
  }

  // An integer that compares as the value does, with -0 below 0.
  static STREW_INLINE auto rank(T x) {
    if constexpr (kSame<T, Time>) {
      return x.ticks;
    } else if constexpr (kSame<T, Bool>) {
      return x.bits;
    } else if constexpr (kIsInteger<T>) {
      return x;
    } else {
      using U = Bits<T>;
      constexpr unsigned kSignBit = 8 * sizeof(T) - 1;
      const U bits = bit_cast<U>(x);
      return U(bits ^ (U(-U(bits >> kSignBit)) | U{1} << kSignBit));
    }
  }
};

template <class T>
struct Last {
  using In = T;
  using Out = T;
  using State = T;
  static STREW_INLINE State start(Out nothing) { return nothing; }
  static STREW_INLINE Out result(State last) { return last; }
  static STREW_INLINE State take(State, T x) { return x; }
};

template <class T>
struct Count {
  using In = T;
  using Out = int64_t;
  using State = int64_t;
  static STREW_INLINE State start(Out nothing) { return nothing; }
  static STREW_INLINE Out result(State count) { return count; }
  static STREW_INLINE State take(State count, T) { return count + 1; }
};

template <class Rule>
void start(Byte* bytes, size_t count, const Byte* nothing) {
  const auto first = Rule::start(load<typename Rule::Out>(nothing));
  auto* const states = reinterpret_cast<typename Rule::State*>(bytes);
  for (size_t i = 0; i < count; ++i) states[i] = first;
}

// One element's step, for a state that lives at `home` but may be a copy. With kPlain, nothing is
// skipped and the scan is inclusive.
template <class Rule, bool kPlain, class State>
STREW_INLINE void advance(const ScanBlock& b, State& state, State* home, size_t at) {
  const auto x = reinterpret_cast<const typename Rule::In*>(b.values)[at];
  auto& out = reinterpret_cast<typename Rule::Out*>(b.out)[at];
  const bool skips = !kPlain && ((b.masked && b.masked[at]) | (b.skip_nan & is_missing(x)));
  if constexpr (kPlain && requires { Rule::is_full(state); }) {
    if (__builtin_expect(Rule::is_full(state), 0)) {
      state = Rule::next_run(state, reinterpret_cast<Byte*>(home), b.level_bytes);
    }
    const State next = Rule::take(state, x);
    state.run = next.run, state.length = next.length;  // The rest has not changed.
    out = Rule::result(next);
    return;
  }
  State before = state;
  if constexpr (requires { Rule::is_full(before); }) {
    if (__builtin_expect(Rule::is_full(before), 0) && !skips) {
      before = Rule::next_run(before, reinterpret_cast<Byte*>(home), b.level_bytes);
    }
  } else if constexpr (requires { Rule::wraps(before, x); }) {
    if (__builtin_expect(Rule::wraps(before, x), 0)) b.wrapped->raise();
  } else if constexpr (kSame<Rule, FadingSum>) {
    before = Rule::fade(before, b.decay);
  }
  if constexpr (kPlain) {
    out = Rule::result(state = Rule::take(before, x));
  } else {
    // Indexing makes the choices, since no branch predictor knows where values are missing.
    const State both[] = {Rule::take(before, x), before};
    state = both[skips];
    out = Rule::result(both[skips | b.exclusive]);
  }
}

// Calls body(i) on each row in the order of the scan. For rows of one value, it prefetches what
// the next block will read and write.
template <class Rule, class Body>
STREW_INLINE void each_narrow_row(const ScanBlock& b, Body body) {
  const size_t step = b.reverse ? ~size_t{0} : 1;
  size_t i = b.reverse ? b.count - 1 : 0, done = 0;
  for (; done + 4 <= b.count; done += 4) {
    hint(b.values, (i + step * kBlock) * sizeof(typename Rule::In));
    hint(b.out, (i + step * kBlock) * sizeof(typename Rule::Out));
    hint(b.upcoming, done * b.upcoming_step);
#pragma GCC unroll 4
    for (size_t n = 0; n < 4; ++n, i += step) body(i);
  }
  for (; done < b.count; ++done, i += step) body(i);
}

// The row of the states that most of the block seems to go to, or else kDropped.
STREW_INLINE Id hot_row(const ScanBlock& b) {
  constexpr size_t kSamples = 8;
  const size_t gap = b.count / kSamples;
  const Id id = b.ids[0] == b.ids[gap] ? b.ids[0] : b.ids[2 * gap];
  size_t hits = 0;
  for (size_t n = 0; n < kSamples; ++n) hits += b.ids[n * gap] == id;
  return hits >= 6 && id - b.low < b.rows ? id - b.low : kDropped;
}

template <class Rule, bool kPlain>
void scan_values(const ScanBlock& block) {
  const ScanBlock b = block;
  auto* const states = reinterpret_cast<typename Rule::State*>(b.states);
  const auto dropped = load<typename Rule::Out>(b.dropped);
  const auto scan_one = [&](size_t i) STREW_LAMBDA {
    const size_t row = b.ids[i] - b.low;
    if (__builtin_expect(row < b.rows, 1))
      return advance<Rule, kPlain>(b, states[row], states + row, i);
    reinterpret_cast<typename Rule::Out*>(b.out)[i] = dropped;
  };
  if (const Id hot = hot_row(b); hot != kDropped) {
    // Its state stays in a register, where each step need not wait for the last one's store.
    uint16_t own[kBlock + 1], others[kBlock + 1];
    size_t owned = 0, left = 0;
    each_narrow_row<Rule>(b, [&](size_t i) STREW_LAMBDA {
      const bool is_hot = b.ids[i] - b.low == hot;
      own[owned] = others[left] = uint16_t(i);
      owned += is_hot, left += !is_hot;
    });
    typename Rule::State state = states[hot];
    for (size_t n = 0; n < owned; ++n) advance<Rule, kPlain>(b, state, states + hot, own[n]);
    states[hot] = state;
    for (size_t n = 0; n < left; ++n) scan_one(others[n]);
  } else if (b.far) {
    const size_t step = b.reverse ? ~size_t{0} : 1;
    each_narrow_row<Rule>(b, [&](size_t i) STREW_LAMBDA {
      const Id ahead = b.ids[min(i + 32 * step, b.count - 1)] - b.low;
      hint(states, ahead * sizeof *states);
      scan_one(i);
    });
  } else {
    each_narrow_row<Rule>(b, scan_one);
  }
}

template <class Rule, bool kPlain>
void scan_rows(const ScanBlock& block) {
  const ScanBlock b = block;
  auto* const table = reinterpret_cast<typename Rule::State*>(b.states);
  const auto dropped = load<typename Rule::Out>(b.dropped);
  const auto nth = [&](size_t n) STREW_LAMBDA { return b.reverse ? b.count - 1 - n : n; };
  const auto warm = [&](size_t n) STREW_LAMBDA {
    hint(table, (b.ids[nth(n)] - b.low) * b.columns * sizeof *table);
  };
  pipeline(b.count, b.far ? 16 : 0, warm, [&](size_t n) STREW_LAMBDA {
    const size_t row = b.ids[nth(n)] - b.low, at = nth(n) * b.stride;
    if (row < b.rows) {
      auto* const states = table + row * b.columns;
      for (size_t j = 0; j < b.columns; ++j)
        advance<Rule, kPlain>(b, states[j], states + j, at + j);
    } else {
      auto* const out = reinterpret_cast<typename Rule::Out*>(b.out) + at;
      for (size_t j = 0; j < b.columns; ++j) out[j] = dropped;
    }
  });
}

template <class Rule>
void scan(const ScanBlock& block) {
  if (block.exclusive || block.skip_nan || block.masked) {
    block.stride == 1 ? scan_values<Rule, false>(block) : scan_rows<Rule, false>(block);
  } else {
    block.stride == 1 ? scan_values<Rule, true>(block) : scan_rows<Rule, true>(block);
  }
}

template <class Rule, auto kLoop = scan<Rule>>
constexpr Scanner kScanner = {sizeof(typename Rule::State), start<Rule>, kLoop,
                              requires { &Rule::is_full; }};

template <class T>
struct WithoutSign {
  using type = T;
};
template <class T>
  requires(kIsInteger<T> && !kSame<T, Time>)
struct WithoutSign<T> {
  using type = Bits<T>;
};

template <class T>
Scanner scanner_of(Reduce reduce) {
  // These two do not need an integer's sign, so their loops are shared.
  using U = typename WithoutSign<T>::type;
  if (reduce == Reduce::kLast) return kScanner<Last<U>>;
  if (reduce == Reduce::kCount) return kScanner<Count<U>>;
  using Sum = Either<kIsInteger<T> || kSame<T, Bool>, Total<T, false>, SumInRuns<T>>;
  if (reduce == Reduce::kSum) return kScanner<Sum>;
  if constexpr (!kSame<T, Time>) {
    if (reduce == Reduce::kProd) return kScanner<Total<T, true>>;
  }
  if constexpr (!kIsComplex<T>) {
    if (reduce == Reduce::kMin) return kScanner<Extreme<T, false>>;
    if (reduce == Reduce::kMax) return kScanner<Extreme<T, true>>;
  }
  return {};
}

template <class T>
Scanner judge_of(Reduce reduce) {
  using Sum = Overflows<T, false>;
  using Product = Overflows<T, true>;
  return reduce == Reduce::kSum ? kScanner<Sum, scan_rows<Sum, false>>
                                : kScanner<Product, scan_rows<Product, false>>;
}

}  // namespace scans

// For a float sum in which no segment is longer than a run.
STREW_INLINE Scanner choose_short_sum(Type type) {
  if (type == Type::kF32) return scans::kScanner<scans::Total<float, false>>;
  return type == Type::kF64 ? scans::kScanner<scans::Total<double, false>> : Scanner{};
}

// For an integer total: the slow scan that finds which results do not fit.
STREW_INLINE Scanner choose_judge(Reduce reduce, Type type, bool times) {
  if (times) return scans::judge_of<scans::Time>(reduce);
  return visit_integer(type, [=](auto tag) { return scans::judge_of<decltype(tag)>(reduce); });
}

STREW_INLINE Scanner choose_scanner(Reduce reduce, Type type, bool times) {
  if (times) return scans::scanner_of<scans::Time>(reduce);
  return visit(type, [=](auto tag) { return scans::scanner_of<decltype(tag)>(reduce); });
}

}  // namespace strew
