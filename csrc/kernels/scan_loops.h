// The loops of a scan: one for each reduction and type, over a block of rows.
#pragma once

#include "numbers.h"

namespace strew {

// Row i of `values` goes into row `ids[i] - low` of `states`, and row i of `out` gets the result.
struct ScanBlock {
  Byte *states, *out;
  const Id* ids;
  Id low;
  size_t rows;  // Of the states. A row with any other id gets `nothing`.
  size_t count, columns;
  size_t stride;  // From one row of the values, the mask or the output to the next, in elements.
  const Byte *values, *masked, *nothing;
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

// One element's step. With kPlain, nothing is skipped and the scan is inclusive.
template <class Rule, bool kPlain>
STREW_INLINE void advance(const ScanBlock& b, typename Rule::State& state, size_t at) {
  const auto x = reinterpret_cast<const typename Rule::In*>(b.values)[at];
  auto& out = reinterpret_cast<typename Rule::Out*>(b.out)[at];
  if constexpr (kPlain) {
    out = Rule::result(state = Rule::take(state, x));
  } else {
    // Indexing makes the choices, since no branch predictor knows where values are missing.
    const typename Rule::State both[] = {Rule::take(state, x), state};
    const bool is_masked = b.masked && b.masked[at], is_nan = is_missing(x);
    const bool skips = is_masked | (b.skip_nan & is_nan);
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
  const auto nothing = load<typename Rule::Out>(b.nothing);
  const auto scan_one = [&](size_t i) STREW_LAMBDA {
    const size_t row = b.ids[i] - b.low;
    if (__builtin_expect(row < b.rows, 1)) return advance<Rule, kPlain>(b, states[row], i);
    reinterpret_cast<typename Rule::Out*>(b.out)[i] = nothing;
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
    for (size_t n = 0; n < owned; ++n) advance<Rule, kPlain>(b, state, own[n]);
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
  const auto nothing = load<typename Rule::Out>(b.nothing);
  const auto nth = [&](size_t n) STREW_LAMBDA { return b.reverse ? b.count - 1 - n : n; };
  const auto warm = [&](size_t n) STREW_LAMBDA {
    hint(table, (b.ids[nth(n)] - b.low) * b.columns * sizeof *table);
  };
  pipeline(b.count, b.far ? 16 : 0, warm, [&](size_t n) STREW_LAMBDA {
    const size_t row = b.ids[nth(n)] - b.low, at = nth(n) * b.stride;
    if (row < b.rows) {
      auto* const states = table + row * b.columns;
      for (size_t j = 0; j < b.columns; ++j) advance<Rule, kPlain>(b, states[j], at + j);
    } else {
      auto* const out = reinterpret_cast<typename Rule::Out*>(b.out) + at;
      for (size_t j = 0; j < b.columns; ++j) out[j] = nothing;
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

template <class Rule>
constexpr Scanner kScanner = {sizeof(typename Rule::State), start<Rule>, scan<Rule>};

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
  // Only a comparison needs an integer's sign, so the other loops are shared.
  using U = typename WithoutSign<T>::type;
  if (reduce == Reduce::kSum) return kScanner<Total<U, false>>;
  if (reduce == Reduce::kLast) return kScanner<Last<U>>;
  if (reduce == Reduce::kCount) return kScanner<Count<U>>;
  if constexpr (!kSame<T, Time>) {
    if (reduce == Reduce::kProd) return kScanner<Total<U, true>>;
  }
  if constexpr (!kIsComplex<T>) {
    if (reduce == Reduce::kMin) return kScanner<Extreme<T, false>>;
    if (reduce == Reduce::kMax) return kScanner<Extreme<T, true>>;
  }
  return {};
}

}  // namespace scans

STREW_INLINE Scanner choose_scanner(Reduce reduce, Type type, bool times) {
  if (times) return scans::scanner_of<scans::Time>(reduce);
  return visit(type, [=](auto tag) { return scans::scanner_of<decltype(tag)>(reduce); });
}

}  // namespace strew
