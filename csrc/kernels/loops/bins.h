// Finding the bins of values, with no search.
#pragma once

#include "loops.h"
#include "vector.h"

namespace strew::STREW_TARGET {
namespace {

template <size_t kCount>
struct BinLanes {
  using Doubles = Vector<double, 8 * kCount>;
  using Integers = Vector<int32_t, 4 * kCount>;

  static STREW_INLINE Integers find(const BinRule& rule, const double* values) {
    const Doubles zero = {};
    // Moved up by 1, so that rounding toward zero is rounding down.
    Doubles place = (load<Doubles>(values) - rule.low) * rule.scale + 1;
    place = place > 0.5 ? place : zero + 0.5;
    place = place < rule.places + 1.5 ? place : zero + (rule.places + 1.5);
    const Integers whole = __builtin_convertvector(place, Integers);
    if (rule.table) return whole;
    const Doubles rest = place - __builtin_convertvector(whole, Doubles);
    Doubles bin = place < rule.places + 1 ? place - rest - 1 : zero - 1;
    bin = ((rest > rule.margin) & (rest < 1 - rule.margin)) ? bin : zero + double(kUnsureBin);
    return __builtin_convertvector(bin, Integers);
  }
};

bool find_bins(const BinRule& given, const double* values, size_t count, int32_t* bins) {
  constexpr size_t kCount = kVectorBytes / 8;
  const BinRule rule = given;
  size_t i = 0;
  for (; i + kCount <= count; i += kCount) {
    hint(values + i, kStreamAhead);
    store(bins + i, BinLanes<kCount>::find(rule, values + i));
  }
  for (; i < count; ++i) {
    const double one[2] = {values[i], 0};
    bins[i] = BinLanes<2>::find(rule, one)[0];
  }
  if (rule.table) {
#pragma GCC unroll 4
    for (i = 0; i < count; ++i) bins[i] = rule.table[bins[i]];
  }
  int32_t least = 0;
  for (i = 0; i < count; ++i) least = min(least, bins[i]);
  return least == kUnsureBin;
}

}  // namespace
}  // namespace strew::STREW_TARGET
