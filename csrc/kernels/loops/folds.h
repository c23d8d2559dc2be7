// The statistics, each as the state that one output element keeps while its values go by. A state
// begins as zero bytes. `term` does all that can be done to a value before its state is known,
// `add` takes that term in, and `finish` gives the result in 64-bit form.
//
// T is float, double, a complex type or int64_t. With kCount lanes, a state is that of so many
// neighbouring elements. src/strew/_backends/reference/statistics.py does the same arithmetic.
#pragma once

#include "../elementary.h"
#include "../exact.h"
#include "lanes.h"
#include "loops.h"
#include "sum.h"

namespace strew::STREW_TARGET {
namespace {

template <class T>
using Wide = Either<kIsInteger<T>, T, typename WidestOf<T>::type>;
template <class T>
using Weight = Either<kIsInteger<T>, T, double>;

template <class T, size_t kCount>
struct Entry {
  Lanes<T, kCount> x;
  Lanes<int64_t, kCount> counts;  // A mask: the value is not skipped.
  Lanes<Weight<T>, kCount> weight;
  Lanes<int64_t, kCount> position;
  Lanes<T, kCount> top;  // For the second pass of LogSumExp.
};

template <class A, class B>
struct Term {
  A value;
  B extra;
};
template <class A, class B>
Term(A, B) -> Term<A, B>;

// Writes `value`, or the default where `empty`.
template <class T, size_t kCount, class Mask>
STREW_INLINE void write_result(const FoldRule& rule, Byte* to, Mask empty, Lanes<T, kCount> value) {
  store(to, pick(empty, splat<kCount>(load<T>(rule.default_value)), value));
}

// Integers wrap, so their arithmetic is unsigned.
template <class T, class V>
STREW_INLINE V plus(V a, V b) {
  if constexpr (kIsInteger<T>) {
    return lanes_as<T>(lanes_as<uint64_t>(a) + lanes_as<uint64_t>(b));
  } else if constexpr (kIsVector<V> && sizeof(V) < 16) {
    return a + b;
  } else {
    return Sum::apply<T>(a, b);
  }
}

template <class T, class V>
STREW_INLINE V product(V a, V b) {
  if constexpr (kIsInteger<T>) {
    return lanes_as<T>(lanes_as<uint64_t>(a) * lanes_as<uint64_t>(b));
  } else {
    return a * b;
  }
}

// What `Folds` asks of every state. Those that need more replace these.
struct PlainFold {
  static constexpr bool kWeighted = false, kMerges = false, kRepeats = false, kReadsTop = false;
  // It has `add_rarely`, with a branch that is easy to predict where segments are long.
  static constexpr bool kPredicts = false;
  // It sums floats in runs, and has their `count`, `each_sum`, and `counts` to say what is a term.
  static constexpr bool kHasRuns = false;
  static constexpr bool kHasVectors = true;
};

// Sums, means and counts of floats.
template <class T, size_t kCount>
struct Total : PlainFold {
  static constexpr bool kHasRuns = true;
  Lanes<T, kCount> sum;
  Lanes<int64_t, kCount> count;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    return Term{or_zero(e.counts, e.x), e.counts};
  }
  static STREW_INLINE auto counts(const auto& term) { return term.extra; }
  STREW_INLINE void each_sum(Total& other, auto body) { body(sum, other.sum); }
  STREW_INLINE void add(const FoldRule&, const auto& term) {
    sum = plus<T>(sum, term.value);
    count -= term.extra;
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    if (rule.reduce == Reduce::kCount) {
      return write_result<int64_t, kCount>(rule, to, mask(count == 0), count);
    }
    const auto total = lanes_as<Wide<T>>(sum);
    write_result<Wide<T>, kCount>(
        rule, to, mask(count == 0),
        rule.reduce == Reduce::kMean ? total / lanes_as<double>(count) : total);
  }
};

// Each product is rounded to T, so the bits are those of a sum of `data * weights`. But a weight of
// 0 hides even an infinity.
template <class T, size_t kCount>
struct WeightedSum : Total<T, kCount> {
  static constexpr bool kWeighted = true;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    const auto weighted = product<T>(e.x, lanes_as<T>(e.weight));
    return Term{or_zero(e.counts & mask(e.weight != 0), weighted), e.counts};
  }
};

template <class T, size_t kCount>
struct WeightedMean : PlainFold {
  static constexpr bool kWeighted = true, kHasRuns = true;
  Lanes<Wide<T>, kCount> sum;
  Lanes<double, kCount> weight;
  Lanes<int64_t, kCount> count;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    const auto counts = e.counts & mask(e.weight != 0);
    return Term{or_zero(counts, lanes_as<Wide<T>>(e.x) * e.weight), or_zero(counts, e.weight)};
  }
  static STREW_INLINE auto counts(const auto& term) { return mask(term.extra != 0); }
  STREW_INLINE void each_sum(WeightedMean& other, auto body) {
    body(sum, other.sum);
    body(weight, other.weight);
  }
  STREW_INLINE void add(const FoldRule&, const auto& term) {
    sum = plus<Wide<T>>(sum, term.value);
    weight += term.extra;
    count -= counts(term);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    write_result<Wide<T>, kCount>(rule, to, mask(weight == 0), sum / weight);
  }
};

// Sums and counts of integers, in 128 bits.
template <class T, size_t kCount>
struct IntegerTotal : PlainFold {
  static constexpr bool kMerges = true;
  using Words = Lanes<uint64_t, kCount>;
  Words low;
  Lanes<int64_t, kCount> high, count;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    return Term{e.x & e.counts, e.counts};
  }
  STREW_INLINE void add_words(Words own_low, Lanes<int64_t, kCount> own_high) {
    low += own_low;
    high += own_high - mask(low < own_low);
  }
  STREW_INLINE void add(const FoldRule& rule, const auto& term) {
    add_words(lanes_as<uint64_t>(term.value), (term.value >> 63) & -int64_t(rule.is_signed));
    count -= term.extra;
  }
  STREW_INLINE void merge(const IntegerTotal& other) {
    add_words(other.low, other.high);
    count += other.count;
  }
  STREW_INLINE auto overflows(const FoldRule& rule) const {
    const uint64_t span = ~uint64_t{0} >> (64 - 8 * size_of(rule.out_type));
    IntegerTotal above_least = *this;
    // The lowest int64 is NaT, and so no duration.
    const Words offset = splat<kCount>(rule.is_signed ? span / 2 + 1 - rule.times : uint64_t{0});
    above_least.add_words(offset, splat<kCount>(int64_t{0}));
    return mask(above_least.high != 0) | mask(above_least.low > span - rule.times);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    if (rule.judges) return store(to, overflows(rule));
    write_result<T, kCount>(rule, to, mask(count == 0),
                            rule.reduce == Reduce::kCount ? count : lanes_as<T>(low));
  }
};

// A sum of timedeltas that does not skip NaT.
template <class T, size_t kCount>
struct Duration : IntegerTotal<T, kCount> {
  static constexpr bool kMerges = false;
  Lanes<int64_t, kCount> unknown;

  STREW_INLINE void add(const FoldRule& rule, const auto& term) {
    IntegerTotal<T, kCount>::add(rule, term);
    unknown |= is_missing<T>(term.value);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    if (rule.judges) return store(to, this->overflows(rule) & ~unknown);
    write_result<T, kCount>(rule, to, mask(this->count == 0),
                            pick(unknown, splat<kCount>(T{INT64_MIN}), lanes_as<T>(this->low)));
  }
};

// Products of integers, and their weighted sums.
template <bool kHasWeights>
struct AnyExactTotal : PlainFold {
  static constexpr bool kWeighted = kHasWeights, kHasVectors = false;
  Exact total;
  int64_t seen;

  static STREW_INLINE auto term(const FoldRule&, const Entry<int64_t, 1>& e) { return e; }
  STREW_INLINE void add(const FoldRule& rule, const Entry<int64_t, 1>& e) {
    if (!e.counts) return;
    Exact own = Exact::of(uint64_t(e.x), rule.is_signed);
    if constexpr (kWeighted) {
      own.multiply(uint64_t(e.weight), rule.is_signed);
      total.add(own);
    } else {
      seen ? total.multiply(uint64_t(e.x), rule.is_signed) : void(total = own);
    }
    seen = -1;
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    if (rule.judges) return store(to, int64_t{!total.fits(rule.out_type)});
    write_result<int64_t, 1>(rule, to, ~seen, int64_t(total.words[0]));
  }
};
template <class, size_t>
using ExactProduct = AnyExactTotal<false>;
template <class, size_t>
using ExactWeightedSum = AnyExactTotal<true>;

// Products of floats, and the first or the last value.
template <class T, size_t kCount>
struct Running : PlainFold {
  Lanes<T, kCount> value;
  Lanes<int64_t, kCount> seen;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    return Term{e.x, e.counts};
  }
  STREW_INLINE void add(const FoldRule& rule, const auto& term) {
    const auto [x, counts] = term;
    if (rule.reduce == Reduce::kProd) {
      const auto before = pick(seen, value, splat<kCount>(number_cast<T>(1)));
      value = pick(counts, product<T>(before, x), value);
    } else {
      value = pick(rule.reduce == Reduce::kLast ? counts : counts & ~seen, x, value);
    }
    seen |= counts;
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    write_result<Wide<T>, kCount>(rule, to, ~seen, lanes_as<Wide<T>>(value));
  }
};

// Minima, maxima and their positions. Each value becomes an int64 key, and the highest key wins.
template <class T, size_t kCount>
struct Best : PlainFold {
  static constexpr bool kMerges = true, kPredicts = true;
  using Keys = Lanes<int64_t, kCount>;
  // The key is kept with its top bit flipped, so that it begins as the lowest.
  Lanes<uint64_t, kCount> key;
  Keys after;  // One more than the winner's position.

  // The bits of a double as an int64 of the same order, and back.
  static STREW_INLINE Keys ordered(Keys bits) { return bits ^ (mask(bits < 0) & INT64_MAX); }

  static STREW_INLINE auto term(const FoldRule& rule, const Entry<T, kCount>& e) {
    Keys own;
    if constexpr (kIsFloat<T>) {
      const auto x = lanes_as<double>(e.x) + rule.zero;
      own = ordered(bit_cast<Keys>(x)) ^ rule.flip;
      if constexpr (kCount == 1) {
        // A skipped NaN needs no key, and any other is rare enough for a branch.
        if (__builtin_expect_with_probability((x != x) & (e.counts != 0), 0, 1.0)) own = INT64_MAX;
      } else {
        own = pick(mask(x != x), splat<kCount>(int64_t{INT64_MAX}), own);
      }
    } else {
      own = plus<T>(e.x, splat<kCount>(rule.bias)) ^ rule.flip;
    }
    return Term{lanes_as<uint64_t>((own ^ INT64_MIN) & e.counts), (e.position + 1) & e.counts};
  }
  // Only an integer can have the lowest key.
  STREW_INLINE auto loses_to(const auto& term) const {
    return kIsFloat<T> ? mask(term.value > key) : mask(term.value > key) | mask(after == 0);
  }
  STREW_INLINE void add(const FoldRule&, const auto& term) {
    const Keys wins = loses_to(term);
    if constexpr (kCount == 1) {
      key = max(key, term.value);  // Fewer steps, which a repeated id must wait for.
    } else {
      key = pick(wins, term.value, key);
    }
    after = pick(wins, term.extra, after);
  }
  STREW_INLINE void add_rarely(const FoldRule&, const auto& term) {
    if (__builtin_expect(loses_to(term), 0)) key = term.value, after = term.extra;
  }
  STREW_INLINE void merge(const Best& other) {
    const Keys earlier = mask(other.key == key) & mask(other.after < after);
    const Keys wins = mask(other.after != 0) & (mask(other.key > key) | mask(after == 0) | earlier);
    key = pick(wins, other.key, key);
    after = pick(wins, other.after, after);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    Keys result = after - 1;
    if (!rule.is_position()) {
      constexpr int64_t kNan = 0x7FF8000000000000;
      const Keys own = lanes_as<int64_t>(key) ^ INT64_MIN;
      result = kIsFloat<T>
                   ? pick(mask(own == INT64_MAX), splat<kCount>(kNan), ordered(own ^ rule.flip))
                   : plus<int64_t>(own ^ rule.flip, splat<kCount>(int64_t(-uint64_t(rule.bias))));
    }
    write_result<int64_t, kCount>(rule, to, mask(after == 0), result);
  }
};

// The position of a float32 extreme, in one word: its key, and below that the position counted
// down. The highest word is then the first of the best.
template <class T, size_t kCount>
struct PackedBest : PlainFold {
  static constexpr bool kMerges = true;
  using Words = Lanes<uint64_t, kCount>;
  Words word;

  static STREW_INLINE auto term(const FoldRule& rule, const Entry<T, kCount>& e) {
    const auto x = e.x + T(0);  // So that -0 ties with 0.
    const auto bits = bit_cast<Lanes<int32_t, kCount>>(x);
    const auto key = (bits ^ ((bits >> 31) | INT32_MIN) ^ int32_t(rule.flip)) | -(x != x ? 1 : 0);
    const Words high = lanes_as<uint64_t>(lanes_as<int64_t>(key)) << 32;
    return Term{(high | lanes_as<uint64_t>(INT32_MAX - e.position)) & e.counts, e.counts};
  }
  STREW_INLINE void take(Words other) { word = other > word ? other : word; }
  STREW_INLINE void add(const FoldRule&, const auto& term) { take(term.value); }
  STREW_INLINE void merge(const PackedBest& other) { take(other.word); }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    const auto position = INT32_MAX - lanes_as<int64_t>(word & UINT32_MAX);
    write_result<int64_t, kCount>(rule, to, mask(word == 0), position);
  }
};

template <size_t kCount>
struct SumOfWeights : PlainFold {
  Lanes<double, kCount> weights;
};

// Variances, in one pass that measures from the segment's first value, so that a large mean swamps
// nothing. Where that value lies so far out that over five bits cancel, a second pass measures from
// the mean. It gives the other segments the same bits as the first.
template <class T, size_t kCount, bool kHasWeights>
struct AnySpread : Either<kHasWeights, SumOfWeights<kCount>, PlainFold> {
  static constexpr bool kWeighted = kHasWeights, kRepeats = true, kPredicts = true, kHasRuns = true;
  using Reals = Lanes<double, kCount>;
  Lanes<Wide<T>, kCount> origin, sum;
  Reals squares;
  Lanes<int64_t, kCount> count;

  // With weights, `extra` is 0 for a value that does not count, and NaN for an infinite one.
  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    const auto x = lanes_as<Wide<T>>(e.x);
    if constexpr (kWeighted) {
      return Term{x, or_zero(e.counts & mask(e.weight != 0), e.weight + dot(x - x, x - x))};
    } else {
      return Term{x, e.counts};
    }
  }
  static STREW_INLINE auto counts(const auto& term) {
    if constexpr (kWeighted) {
      return mask(term.extra != 0);
    } else {
      return term.extra;
    }
  }
  STREW_INLINE void each_sum(AnySpread& other, auto body) {
    body(sum, other.sum);
    body(squares, other.squares);
    if constexpr (kWeighted) body(this->weights, other.weights);
  }
  STREW_INLINE Reals total_weight() const {
    if constexpr (kWeighted) {
      return this->weights;
    } else {
      return lanes_as<double>(count);
    }
  }
  STREW_INLINE void measure(Lanes<Wide<T>, kCount> distance, const auto& term) {
    auto weighted = distance;
    if constexpr (kWeighted) weighted = distance * term.extra, this->weights += term.extra;
    sum = sum + weighted;
    squares += dot(weighted, distance);
    count -= counts(term);
  }
  STREW_INLINE void add(const FoldRule& rule, const auto& term) {
    origin = pick(counts(term) & mask(count == 0) & -int64_t(!rule.again), term.value, origin);
    measure(or_zero(counts(term), term.value - origin), term);
  }
  STREW_INLINE void add_rarely(const FoldRule& rule, const auto& term) {
    if (__builtin_expect(count == 0, 0)) return add(rule, term);
    const auto distance = term.value - origin;
    measure(rule.all_count ? distance : or_zero(counts(term), distance), term);
  }
  STREW_INLINE Reals about_mean() const { return squares - dot(sum, sum / total_weight()); }
  // Readies the state for a second pass, and gives a mask of whether it needs one.
  STREW_INLINE auto restart() {
    const Reals weight = total_weight();
    const auto sound = mask(squares * 0x1p-5 <= about_mean()) & mask(squares < infinity<double>());
    const auto needs = ~sound & ~is_missing<Wide<T>>(sum) & mask(weight != 0);
    origin = pick(needs, origin + sum / weight, origin);
    each_sum(*this, [](auto& own, auto&) STREW_LAMBDA { own = decltype(own + own){}; });
    count = decltype(count){};
    return needs;
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    const Reals weight = total_weight();
    Reals total = about_mean(), divisor = weight - rule.ddof;
    total = or_zero(~(mask(total < 0) & mask(total >= squares * -0x1p-40)), total);
    total = pick(mask(squares == infinity<double>()) & ~is_missing<Wide<T>>(sum), squares, total);
    total /= rule.ddof == 0 ? divisor : or_zero(~mask(divisor < 0), divisor);
    if (rule.reduce == Reduce::kStd) {
      total = each_lane(total, [](double x) STREW_LAMBDA { return __builtin_sqrt(x); });
    }
    write_result<double, kCount>(rule, to, mask(weight == 0), total);
  }
};
template <class T, size_t kCount>
using Spread = AnySpread<T, kCount, false>;
template <class T, size_t kCount>
using WeightedSpread = AnySpread<T, kCount, true>;

// One pass for the maximum, and one for the exponentials.
template <class T, size_t kCount>
struct LogSumExp : PlainFold {
  static constexpr bool kRepeats = true, kReadsTop = true, kHasRuns = true;
  Lanes<T, kCount> top, sum;
  Lanes<int64_t, kCount> count;

  static STREW_INLINE auto term(const FoldRule& rule, const Entry<T, kCount>& e) {
    if (!rule.again) return Term{pick(e.counts, e.x, splat<kCount>(-infinity<T>())), e.counts};
    const auto all = each_lane(e.x - e.top, [](T x) STREW_LAMBDA { return exp_nonpositive(x); });
    return Term{or_zero(e.counts, all), e.counts};
  }
  static STREW_INLINE auto counts(const auto& term) { return term.extra; }
  STREW_INLINE void each_sum(LogSumExp& other, auto body) { body(sum, other.sum); }
  STREW_INLINE void add(const FoldRule& rule, const auto& term) {
    const auto x = term.value;
    if (rule.again) {
      sum += x;
    } else {
      top = pick(mask(count == 0) | mask(x > top) | is_missing<T>(x), x, top);
    }
    count -= term.extra;
  }
  STREW_INLINE auto restart() {
    const auto needs = mask(count != 0);
    count = decltype(count){};
    return needs;
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    const auto log =
        each_lane(lanes_as<double>(sum), [](double x) STREW_LAMBDA { return log_of_sum(x); });
    const auto wide_top = lanes_as<double>(top), result = lanes_as<double>(top + lanes_as<T>(log));
    write_result<double, kCount>(rule, to, mask(count == 0),
                                 pick(mask(top - top == 0), result, wide_top));
  }
};

}  // namespace
}  // namespace strew::STREW_TARGET
