// Requests for the kernels that scan and sort within segments.
#pragma once

#include "request.h"

namespace strew::fuzz::order {

inline void segment_scan(Request& r) {
  Choices& c = r.choices;
  const auto segments =
      r.indexing(r.count(), c.flip() ? Request::Shape::kRepeated : Request::Shape::kPlain);
  const size_t row = segments.count > 3000 ? 1 : c.among<size_t>({1, 1, 1, 0, 3, 70}),
               size = segments.count * row;
  const Type type = r.type();
  // Some of these have no loops, which the kernel must say.
  const Reduce reduce = c.among({Reduce::kSum, Reduce::kProd, Reduce::kMin, Reduce::kMax,
                                 Reduce::kLast, Reduce::kCount, Reduce::kMean});
  const bool widens =
      type < Type::kF16 && (reduce == Reduce::kSum || reduce == Reduce::kProd) && c.flip();
  const Type out = reduce == Reduce::kCount ? Type::kI64 : widens ? widest_integer(type) : type;
  const double decay = type == Type::kF64 && reduce == Reduce::kSum ? c.among({1.0, 0.5}) : 1;
  r.put(row, reduce, type, out, type == Type::kI64 && c.flip(), c.flip(), c.flip(), c.flip());
  r.put(bit_cast<int64_t>(decay), 0, 0, 1, 0);
  r.values(size, type);
  c.below(3) == 0 ? r.values(size, Type::kBool) : r.put(0);
  r.output(size * size_of(out));
}

inline void segment_sort(Request& r) {
  Choices& c = r.choices;
  const size_t goal = c.below(6), k = c.among<size_t>({0, 1, 3, 40});
  const bool orders = goal == 0, flat = goal < 2, interpolates = goal == 2 || goal == 3;
  const auto segments =
      r.indexing(r.count(), flat ? Request::Shape::kPlain : Request::Shape::kRepeated);
  const size_t row = flat || segments.count > 1000 ? 1 : c.among<size_t>({1, 1, 0, 3});
  const size_t size = segments.count * row;
  const Type type = goal < 4 ? Type(c.below(13)) : r.type();
  const Type out = !interpolates ? Type::kI64 : type >= Type::kF16 ? type : Type::kF64;
  r.put(row, goal, type, !interpolates && type == Type::kI64 && c.flip(), flat && c.flip(),
        c.flip(), k, bit_cast<int64_t>(c.among({0.0, 0.3, 0.5, 1.0})), out, 1, 0);
  if (orders && c.below(4) == 0) {
    r.put(0);
  } else {
    // Any bits, with some of them cleared so that values tie or share their top digits.
    Byte* const data = r.array(size * size_of(type));
    const size_t bits = c.among<size_t>({0xFF, 0x81, 0x03, 0});
    for (size_t i = 0; i < size * size_of(type); ++i) data[i] = Byte(c.noise() & bits);
  }
  c.below(3) == 0 ? r.values(size, Type::kBool) : r.put(0);
  is_complex(type) ? r.values(size, Type::kI64) : r.put(0);
  const bool is_listed = goal == 3 && k > 0 && c.flip();
  r.output((orders ? size
                   : segments.cells * (flat        ? k
                                       : is_listed ? k * row
                                                   : row)) *
           size_of(out));
  orders ? r.output((segments.cells + 1) * 8) : r.put(0);
  if (!is_listed) return r.put(0);
  Byte* const fractions = r.array(8 * k);
  for (size_t n = 0; n < k; ++n) store(fractions + 8 * n, c.among({0.0, 0.3, 0.5, 1.0}));
}

inline void bin_ids(Request& r) {
  Choices& c = r.choices;
  const size_t count = r.count(), bins = 1 + c.below(40);
  const bool exact = c.flip(), is_even = c.flip();
  const Type type = exact ? Type::kI64 : Type(c.below(13));
  r.put(count, 1, type, exact, exact && c.flip(), c.flip(), c.flip(), bins);
  r.values(count, type);
  Byte* const edges = r.array(8 * (bins + 1));
  int64_t edge = -9;
  for (size_t n = 0; n <= bins; ++n, edge += is_even ? 3 : int64_t(c.below(9))) {
    exact ? store(edges + 8 * n, edge) : store(edges + 8 * n, double(edge));
  }
  r.output(4 * count);
}

// The kernels that walk a segment's entries in a given order.
inline void walk(Request& r, bool ranks) {
  Choices& c = r.choices;
  const size_t count = r.count(), segments = 1 + c.below(9);
  std::vector<int64_t> order(count);
  for (size_t i = 0; i < count; ++i) order[i] = int64_t(count - 1 - i);
  const Type type = c.among({Type::kF32, Type::kF64});
  r.put(segments, count);
  r.integers(order);
  r.integers(r.splits(segments, count));
  r.put(type);
  r.values(count, type);
  if (ranks) return r.put(false, c.below(5)), r.output(8 * count);
  r.put(1, 1, c.among({Reduce::kSum, Reduce::kMean, Reduce::kMin, Reduce::kMax, Reduce::kStd}));
  r.put(c.among<size_t>({1, 3, 200}), c.below(3), c.flip(), 0, 0, 0, 0);
  r.output(size_of(type) * count);
}

inline void shift_or_covariance(Request& r, bool shifts) {
  Choices& c = r.choices;
  const auto segments =
      r.indexing(r.count(), c.flip() ? Request::Shape::kRepeated : Request::Shape::kPlain);
  if (shifts) {
    const size_t width = c.below(4), item = size_t{1} << c.below(5);
    r.put(width, item, 1 + c.below(5), c.flip(), 0, 0);
    r.array(segments.count * width * item);
    return r.output(segments.count * width * item);
  }
  const Type x = Type(c.below(13)), y = Type(c.below(13));
  r.put(c.flip(), c.flip(), 0, 0, x, y, Type::kF64);
  r.values(segments.count, x);
  r.values(segments.count, y);
  r.output(8 * segments.cells);
}

// Writes a whole request, the kernel's number included.
inline void any_request(Request& r) {
  const Kernel kernel =
      r.choices.among({Kernel::kSegmentScan, Kernel::kSegmentSort, Kernel::kBinIds, Kernel::kRanks,
                       Kernel::kRolling, Kernel::kShift, Kernel::kCovariance, Kernel::kSegmentScan,
                       Kernel::kSegmentSort});
  r.put(kernel);
  if (kernel == Kernel::kShift || kernel == Kernel::kCovariance)
    return shift_or_covariance(r, kernel == Kernel::kShift);
  if (kernel == Kernel::kBinIds) return bin_ids(r);
  if (kernel == Kernel::kRanks || kernel == Kernel::kRolling)
    return walk(r, kernel == Kernel::kRanks);
  kernel == Kernel::kSegmentScan ? segment_scan(r) : segment_sort(r);
}

}  // namespace strew::fuzz::order
