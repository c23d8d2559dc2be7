// Requests for the kernels that serve torch's gradients and `strew.torch_scatter`.
#pragma once

#include "request.h"

namespace strew::fuzz::torch {

// One side of a list of entries. Gives the number of rows in its table.
inline size_t rows(Request& r, size_t entries, bool listed) {
  const size_t word = r.words.size();
  r.put(entries, listed);
  if (listed) r.words[word] = int64_t(r.indexing(entries, Request::Shape::kPlain).cells);
  return size_t(r.words[word]);
}

inline void gradient_step(Request& r, Kernel kernel) {
  Choices& c = r.choices;
  const Type type =
      c.among({Type::kF32, Type::kF64, kernel == Kernel::kRowDots ? Type::kI64 : Type::kF32});
  const size_t count = r.count(), heads = 1 + c.below(3), item = size_of(type);
  const size_t width = heads * c.among<size_t>({1, 0, 3, 8, 21});
  r.put(type, count, width);
  const bool left_listed = kernel != Kernel::kSumMatches || c.flip();
  const size_t left = rows(r, count, left_listed) * width;
  const size_t right = rows(r, count, !left_listed || c.flip()) * width;
  if (kernel == Kernel::kCountWinners) {
    r.put(c.flip());
    r.values(right, type);
    r.output(left * item);
    return r.output(left * item);
  }
  if (kernel == Kernel::kRowDots) r.put(heads);
  r.values(left, type);
  r.values(right, type);
  if (kernel == Kernel::kRowDots) return r.output(count * heads * item);
  r.values(right, type);
  r.output(left * item);
}

inline void range_ids(Request& r) {
  Choices& c = r.choices;
  const size_t batches = c.below(3), width = 2 + c.below(300), length = r.count();
  std::vector<int64_t> pointers;
  for (size_t batch = 0; batch < batches; ++batch) {
    const std::vector<int64_t> splits = r.splits(width + 1, length);
    pointers.insert(pointers.end(), splits.begin() + 1, splits.end() - 1);
  }
  if (batches && c.flip())
    pointers[c.below(pointers.size())] = c.among<int64_t>({-1, 0, INT64_MAX});
  r.put(batches, width, length);
  r.integers(pointers);
  r.output(batches * length * 4);
}

inline void take_winners(Request& r) {
  Choices& c = r.choices;
  const size_t outer = c.below(3), length = c.below(90), inner = 1 + c.below(2);
  const size_t cells = c.below(90), width = c.below(4), size = outer * cells * width;
  const Type type = r.type();
  r.put(outer, length * inner, cells, width, inner, length, size_of(type));
  r.values(outer * length * inner * width, type);
  std::vector<int64_t> picks(size);
  for (int64_t& pick : picks) pick = int64_t(c.noise() % (length * inner + 2)) - 1;
  r.integers(picks);
  r.output(size * size_of(type));
  r.output(size * 8);
}

// Writes a whole request, the kernel's number included.
inline void any_request(Request& r) {
  const Kernel kernel = Kernel(size_t(Kernel::kRowDots) + r.choices.below(5));
  r.put(kernel);
  if (kernel == Kernel::kRangeIds) return range_ids(r);
  kernel == Kernel::kTakeWinners ? take_winners(r) : gradient_step(r, kernel);
}

}  // namespace strew::fuzz::torch
