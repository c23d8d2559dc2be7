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
  r.output((orders ? size : segments.cells * (flat ? k : row)) * size_of(out));
  orders ? r.output((segments.cells + 1) * 8) : r.put(0);
}

// Writes a whole request, the kernel's number included.
inline void any_request(Request& r) {
  const bool scans = r.choices.flip();
  r.put(scans ? Kernel::kSegmentScan : Kernel::kSegmentSort);
  scans ? segment_scan(r) : segment_sort(r);
}

}  // namespace strew::fuzz::order
