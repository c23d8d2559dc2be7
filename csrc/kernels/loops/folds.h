// The statistics, each as the state that one output element keeps while its values go by. A state
// begins as zero bytes. `term` does all that can be done to a value before its state is known,
// `add` takes that term in, and `finish` gives the result in 64-bit form.
//
// T is float, double, a complex type or int64_t. With kCount lanes, a state is that of so many
// neighbouring elements. src/strew/_backends/reference/statistics.py does the same arithmetic.
#pragma once

#include "../elementary.h"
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

  STREW_INLINE auto one() const { return or_zero(counts, splat<kCount>(Weight<T>(1))); }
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
};

// Sums, means and counts.
template <class T, size_t kCount>
struct Total : PlainFold {
  static constexpr bool kMerges = kIsInteger<T>;
  Lanes<T, kCount> sum;
  Lanes<Weight<T>, kCount> count;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    return Term{or_zero(e.counts, e.x), e.one()};
  }
  STREW_INLINE void add(const FoldRule&, const auto& term) {
    if constexpr (kCount == 1 && kSame<T, double>) {
      using Pair = Vector<double, 16>;
      const Pair both = Sum::apply<T>(Pair{sum, count}, Pair{term.value, term.extra});
      sum = both[0], count = both[1];
    } else {
      sum = plus<T>(sum, term.value);
      count += term.extra;
    }
  }
  STREW_INLINE void merge(const Total& other) {
    sum = plus<T>(sum, other.sum);
    count += other.count;
  }
  STREW_INLINE auto total(const FoldRule& rule) const {
    if constexpr (!kIsInteger<T>) {
      if (rule.reduce == Reduce::kMean) {
        return lanes_as<Wide<T>>(sum / lanes_as<typename RealOf<T>::type>(count));
      }
    }
    return lanes_as<Wide<T>>(sum);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    if (rule.reduce == Reduce::kCount) {
      return write_result<int64_t, kCount>(rule, to, mask(count == 0), lanes_as<int64_t>(count));
    }
    write_result<Wide<T>, kCount>(rule, to, mask(count == 0), total(rule));
  }
};

// The same where a float32 mean may be of a long segment, which is summed in float64.
template <class T, size_t kCount, class Count>
struct TwoTotals : PlainFold {
  Lanes<Wide<T>, kCount> wide_sum;
  Lanes<T, kCount> sum;
  Lanes<Count, kCount> count;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    return Term{or_zero(e.counts, e.x), lanes_as<Count>(e.counts)};
  }
  STREW_INLINE void add(const FoldRule&, const auto& term) {
    wide_sum = plus<Wide<T>>(wide_sum, lanes_as<Wide<T>>(term.value));
    sum = plus<T>(sum, term.value);
    count -= term.extra;
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    const auto size = lanes_as<double>(count);
    const Total<T, kCount> narrow = {{}, sum, size};
    if (rule.reduce != Reduce::kMean) return narrow.finish(rule, to);
    const Total<Wide<T>, kCount> wide = {{}, wide_sum, size};
    write_result<Wide<T>, kCount>(
        rule, to, mask(size == 0),
        pick(mask(size > double{kLongSegment}), wide.total(rule), narrow.total(rule)));
  }
};
template <class T, size_t kCount>
using LongTotal = TwoTotals<T, kCount, int32_t>;
template <class T, size_t kCount>
using HugeTotal = TwoTotals<T, kCount, int64_t>;

// A sum of timedeltas that does not skip NaT.
template <class T, size_t kCount>
struct Duration : Total<T, kCount> {
  static constexpr bool kMerges = false;
  Lanes<int64_t, kCount> unknown;

  STREW_INLINE void add(const FoldRule& rule, const auto& term) {
    Total<T, kCount>::add(rule, term);
    unknown |= is_missing<T>(term.value);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    write_result<T, kCount>(rule, to, mask(this->count == 0),
                            pick(unknown, splat<kCount>(T{INT64_MIN}), this->sum));
  }
};

// Each product is rounded to T, so the bits are those of a sum of `data * weights`.
template <class T, size_t kCount>
struct WeightedSum : Total<T, kCount> {
  static constexpr bool kWeighted = true;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    return Term{or_zero(e.counts, product<T>(e.x, lanes_as<T>(e.weight))), e.one()};
  }
};

template <class T, size_t kCount>
struct WeightedMean : Total<Wide<T>, kCount> {
  static constexpr bool kWeighted = true;

  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    return Term{or_zero(e.counts, lanes_as<Wide<T>>(e.x) * e.weight), or_zero(e.counts, e.weight)};
  }
};

// Products, and the first or the last value.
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
struct Seen : PlainFold {
  Lanes<int64_t, kCount> seen;
};

// Variances, in one pass that measures from the segment's first value, so that a large mean swamps
// nothing. Where that value lies so far out that over five bits cancel, a second pass measures from
// the mean. It gives the other segments the same bits as the first.
template <class T, size_t kCount, bool kHasWeights>
struct AnySpread : Either<kHasWeights, Seen<kCount>, PlainFold> {
  static constexpr bool kWeighted = kHasWeights, kRepeats = true, kPredicts = true;
  using Reals = Lanes<double, kCount>;
  Lanes<Wide<T>, kCount> origin, sum;
  Reals squares, weight;

  // A value that does not count has the weight 0. As in a mean, 0 times infinity is NaN.
  static STREW_INLINE auto term(const FoldRule&, const Entry<T, kCount>& e) {
    const auto x = lanes_as<Wide<T>>(e.x);
    return Term{x, kWeighted ? or_zero(e.counts, e.weight + dot(x - x, x - x)) : e.one()};
  }
  STREW_INLINE auto is_new() const {
    if constexpr (kWeighted) {
      return ~this->seen;
    } else {
      return mask(bit_cast<Lanes<int64_t, kCount>>(weight) == 0);
    }
  }
  STREW_INLINE void measure(Lanes<Wide<T>, kCount> distance, Reals own) {
    const auto weighted = kWeighted ? distance * own : distance;
    sum = sum + weighted;
    squares += dot(weighted, distance);
    weight += own;
  }
  STREW_INLINE void add(const FoldRule& rule, const auto& term) {
    const auto counts = mask(term.extra != 0);
    origin = pick(counts & is_new() & -int64_t(!rule.again), term.value, origin);
    if constexpr (kWeighted) this->seen |= counts;
    measure(or_zero(counts, term.value - origin), term.extra);
  }
  STREW_INLINE void add_rarely(const FoldRule& rule, const auto& term) {
    if (__builtin_expect(is_new(), 0)) return add(rule, term);
    const auto distance = term.value - origin;
    measure(rule.all_count ? distance : or_zero(mask(term.extra != 0), distance), term.extra);
  }
  STREW_INLINE Reals about_mean() const { return squares - dot(sum, sum / weight); }
  // Readies the state for a second pass, and gives a mask of whether it needs one.
  STREW_INLINE auto restart() {
    const auto sound = mask(squares * 0x1p-5 <= about_mean()) & mask(squares < infinity<double>());
    const auto needs = ~sound & ~is_missing<Wide<T>>(sum) & mask(weight != 0);
    origin = pick(needs, origin + sum / weight, origin);
    sum = decltype(sum){};
    squares = weight = Reals{};
    return needs;
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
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
  static constexpr bool kRepeats = true, kReadsTop = true;
  Lanes<T, kCount> top, sum;
  Lanes<double, kCount> wide_sum;
  Lanes<int64_t, kCount> count;

  static STREW_INLINE auto term(const FoldRule& rule, const Entry<T, kCount>& e) {
    if (!rule.again) return Term{pick(e.counts, e.x, splat<kCount>(-infinity<T>())), e.counts};
    const auto all = each_lane(e.x - e.top, [](T x) STREW_LAMBDA { return exp_nonpositive(x); });
    return Term{or_zero(e.counts, all), e.counts};
  }
  STREW_INLINE void add(const FoldRule& rule, const auto& term) {
    const auto x = term.value;
    if (rule.again) {
      sum += x;
      wide_sum += lanes_as<double>(x);
    } else {
      top = pick(mask(count == 0) | mask(x > top) | is_missing<T>(x), x, top);
      count -= term.extra;
    }
  }
  STREW_INLINE auto restart() { return mask(count != 0); }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    const auto is_long = mask(count > int64_t{kLongSegment});
    const auto wide_top = lanes_as<double>(top);
    const auto log = each_lane(pick(is_long, wide_sum, lanes_as<double>(sum)),
                               [](double x) STREW_LAMBDA { return log_of_sum(x); });
    const auto result = pick(is_long, wide_top + log, lanes_as<double>(top + lanes_as<T>(log)));
    write_result<double, kCount>(rule, to, mask(count == 0),
                                 pick(mask(top - top == 0), result, wide_top));
  }
};

}  // namespace
}  // namespace strew::STREW_TARGET
