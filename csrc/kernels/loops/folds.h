// The statistics, each as the state that one output element keeps while its values go by. A state
// begins as zero bytes, takes each value with `add`, and gives its result in 64-bit form.
//
// T is float, double, a complex type or int64_t. With kCount lanes, a state is that of so many
// neighbouring elements. src/strew/_backends/reference/statistics.py does the same arithmetic.
#pragma once

#include "../elementary.h"
#include "combine.h"
#include "lanes.h"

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
  int64_t position;
};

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

// What `Folder` asks of every state. Those that need more replace these.
struct PlainFold {
  static constexpr bool kWeighted = false, kMerges = false, kRepeats = false;
};

// Sums, means and counts.
template <class T, size_t kCount>
struct Total : PlainFold {
  static constexpr bool kMerges = kIsInteger<T>;
  Lanes<T, kCount> sum;
  Lanes<int64_t, kCount> count;

  STREW_INLINE void add(const FoldRule&, const Entry<T, kCount>& e) {
    sum = plus<T>(sum, or_zero(e.counts, e.x));
    count -= e.counts;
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
      return write_result<int64_t, kCount>(rule, to, mask(count == 0), count);
    }
    write_result<Wide<T>, kCount>(rule, to, mask(count == 0), total(rule));
  }
};

// The same where a float32 mean may be of a long segment.
template <class T, size_t kCount>
struct LongTotal : PlainFold {
  Total<T, kCount> narrow;
  Lanes<Wide<T>, kCount> sum;

  STREW_INLINE void add(const FoldRule& rule, const Entry<T, kCount>& e) {
    narrow.add(rule, e);
    sum = sum + lanes_as<Wide<T>>(or_zero(e.counts, e.x));
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    if (rule.reduce != Reduce::kMean) return narrow.finish(rule, to);
    const auto count = narrow.count;
    const auto is_long = mask(count > int64_t{kLongSegment});
    write_result<Wide<T>, kCount>(rule, to, mask(count == 0),
                                  pick(is_long, sum / lanes_as<double>(count), narrow.total(rule)));
  }
};

// A sum of timedeltas that does not skip NaT.
template <class T, size_t kCount>
struct Duration : PlainFold {
  Total<T, kCount> total;
  Lanes<int64_t, kCount> unknown;

  STREW_INLINE void add(const FoldRule& rule, const Entry<T, kCount>& e) {
    total.add(rule, e);
    unknown |= e.counts & is_missing<T>(e.x);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    write_result<T, kCount>(rule, to, mask(total.count == 0),
                            pick(unknown, splat<kCount>(T{INT64_MIN}), total.sum));
  }
};

// Each product is rounded to T, so the bits are those of a sum of `data * weights`.
template <class T, size_t kCount>
struct WeightedSum : Total<T, kCount> {
  static constexpr bool kWeighted = true;

  STREW_INLINE void add(const FoldRule& rule, Entry<T, kCount> e) {
    e.x = product<T>(e.x, lanes_as<T>(e.weight));
    Total<T, kCount>::add(rule, e);
  }
};

template <class T, size_t kCount>
struct WeightedMean : PlainFold {
  static constexpr bool kWeighted = true;
  Lanes<Wide<T>, kCount> sum;
  Lanes<double, kCount> weight;

  STREW_INLINE void add(const FoldRule&, const Entry<T, kCount>& e) {
    sum = sum + or_zero(e.counts, lanes_as<Wide<T>>(e.x) * e.weight);
    weight += or_zero(e.counts, e.weight);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    write_result<Wide<T>, kCount>(rule, to, mask(weight == 0), sum / weight);
  }
};

// Products, and the first or the last value.
template <class T, size_t kCount>
struct Running : PlainFold {
  Lanes<T, kCount> value;
  Lanes<int64_t, kCount> seen;

  STREW_INLINE void add(const FoldRule& rule, const Entry<T, kCount>& e) {
    if (rule.reduce == Reduce::kProd) {
      const auto before = pick(seen, value, splat<kCount>(number_cast<T>(1)));
      value = pick(e.counts, product<T>(before, e.x), value);
    } else {
      value = pick(rule.reduce == Reduce::kLast ? e.counts : e.counts & ~seen, e.x, value);
    }
    seen |= e.counts;
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    write_result<Wide<T>, kCount>(rule, to, ~seen, lanes_as<Wide<T>>(value));
  }
};

// Minima, maxima and their positions. Each value becomes an int64 key, and the highest key wins.
template <class T, size_t kCount>
struct Best : PlainFold {
  static constexpr bool kMerges = true;
  using Keys = Lanes<int64_t, kCount>;
  Keys key, after;  // `after` is one more than the winner's position.

  // The bits of a double as an int64 of the same order, and back.
  static STREW_INLINE Keys ordered(Keys bits) { return bits ^ (mask(bits < 0) & INT64_MAX); }

  STREW_INLINE void add(const FoldRule& rule, const Entry<T, kCount>& e) {
    Keys own;
    if constexpr (kIsFloat<T>) {
      own = ordered(bit_cast<Keys>(lanes_as<double>(e.x) + rule.zero)) ^ rule.flip;
      own = pick(is_missing<T>(e.x), splat<kCount>(int64_t{INT64_MAX}), own);
    } else {
      own = plus<T>(e.x, splat<kCount>(rule.bias)) ^ rule.flip;
    }
    const Keys wins = e.counts & (mask(own > key) | mask(after == 0));
    // In a long segment, a new winner is rare enough to predict.
    if constexpr (kCount == 1) {
      if (rule.crowded && __builtin_expect(!wins, 1)) return;
    }
    key = pick(wins, own, key);
    after = pick(wins, splat<kCount>(e.position + 1), after);
  }
  STREW_INLINE void merge(const Best& other) {
    const Keys earlier = mask(other.key == key) & mask(other.after < after);
    const Keys wins = mask(other.after != 0) & (mask(other.key > key) | mask(after == 0) | earlier);
    key = pick(wins, other.key, key);
    after = pick(wins, other.after, after);
  }
  STREW_INLINE void finish(const FoldRule& rule, Byte* to) const {
    Keys result = after - 1;
    if (rule.reduce == Reduce::kMin || rule.reduce == Reduce::kMax) {
      constexpr int64_t kNan = 0x7FF8000000000000;
      result = kIsFloat<T>
                   ? pick(mask(key == INT64_MAX), splat<kCount>(kNan), ordered(key ^ rule.flip))
                   : plus<int64_t>(key ^ rule.flip, splat<kCount>(int64_t(-uint64_t(rule.bias))));
    }
    write_result<int64_t, kCount>(rule, to, mask(after == 0), result);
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
  static constexpr bool kWeighted = kHasWeights, kRepeats = true;
  using Reals = Lanes<double, kCount>;
  Lanes<Wide<T>, kCount> origin, sum;
  Reals squares, weight;

  STREW_INLINE void add(const FoldRule& rule, const Entry<T, kCount>& e) {
    const auto x = lanes_as<Wide<T>>(e.x);
    auto counts = e.counts, first = counts & mask(weight == 0);
    if constexpr (kWeighted) {
      counts &= mask(e.weight != 0) | is_missing<Wide<T>>(x - x);
      first = counts & ~this->seen;
      this->seen |= counts;
    }
    if constexpr (kCount == 1) {
      if (!rule.crowded || __builtin_expect(first != 0, 0)) {
        origin = pick(rule.again ? 0 : first, x, origin);
      }
    } else if (!rule.again) {
      origin = pick(first, x, origin);
    }
    const auto distance = or_zero(counts, x - origin);
    const Reals own = or_zero(counts, kWeighted ? e.weight : splat<kCount>(1.0));
    const auto term = kWeighted ? distance * own : distance;
    sum = sum + term;
    squares += dot(term, distance);
    weight += own;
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
  static constexpr bool kRepeats = true;
  Lanes<T, kCount> top, sum;
  Lanes<double, kCount> wide_sum;
  Lanes<int64_t, kCount> count;

  STREW_INLINE void add(const FoldRule& rule, const Entry<T, kCount>& e) {
    if (!rule.again) {
      const auto higher = mask(count == 0) | mask(e.x > top) | is_missing<T>(e.x);
      top = pick(e.counts & higher, e.x, top);
      count -= e.counts;
      return;
    }
    const auto all = each_lane(e.x - top, [](T x) STREW_LAMBDA { return exp_nonpositive(x); });
    const auto term = or_zero(e.counts, all);
    sum += term;
    wide_sum += lanes_as<double>(term);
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
