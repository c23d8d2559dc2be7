// DenseToSparse, in two calls. With no outputs it counts the entries of each chunk; the caller
// then allocates exactly that many, and calls again.
#include "kernels.h"
#include "keys.h"

namespace strew {
namespace {

// Follows ascending flat positions, and divides only when one leaves the current row.
class Odometer {
 public:
  Odometer(const int64_t* dims, size_t rank) : dims_(dims), rank_(rank) {}

  // The coordinates of `first + positions[i]` for each i.
  void write(size_t first, const Id* __restrict positions, size_t count, int64_t* __restrict to) {
    if (rank_ == 1) {
      for (size_t i = 0; i < count; ++i) to[i] = int64_t(first + positions[i]);
    } else if (rank_ == 2) {
      const size_t length = size_t(dims_[1]);
      size_t row = first / length, start = row * length;
      for (size_t i = 0; i < count; ++i) {
        const size_t position = first + positions[i];
        // In a dense matrix the row's end is hard to predict, so the next row takes no branch.
        const size_t next = position - start >= length;
        row += next, start += length & -next;
        if (position - start >= length) row = position / length, start = row * length;
        to[2 * i] = int64_t(row), to[2 * i + 1] = int64_t(position - start);
      }
    } else {
      for (size_t i = 0; rank_ && i < count; ++i) write(first + positions[i], to + i * rank_);
    }
  }

 private:
  STREW_INLINE void write(size_t position, int64_t* coordinates) {
    const size_t last = rank_ - 1, length = size_t(dims_[last]);
    if (position - row_start_ >= length) {
      size_t row = position - row_start_ - length < length ? row_ + 1 : position / length;
      row_ = row;
      row_start_ = row * length;
      for (size_t axis = last; axis-- > 1; row /= size_t(dims_[axis])) {
        leading_[axis] = int64_t(row % size_t(dims_[axis]));
      }
      leading_[0] = int64_t(row);
    }
    for (size_t axis = 0; axis < last; ++axis) coordinates[axis] = leading_[axis];
    coordinates[last] = int64_t(position - row_start_);
  }

  const int64_t* const dims_;
  const size_t rank_;
  size_t row_ = 0, row_start_ = 0;
  int64_t leading_[kMostAxes] = {};
};

}  // namespace

Status dense_to_sparse(Host& host, Arguments& arguments) {
  const Type type = arguments.next<Type>();
  const size_t size = arguments.size(), rank = arguments.size(), item = size_of(type);
  const int64_t* dims = arguments.words(rank);
  uint64_t blank[2] = {};
  load_keys(type, arguments.constant(), 1, blank);
  const Byte* dense = arguments.array();
  const size_t chunks = arguments.size();
  int64_t* firsts = arguments.array<int64_t>();  // Each chunk's first entry, and the total.
  int64_t* indices = arguments.array<int64_t>();
  Byte* values = arguments.array<Byte>();

  Flag changed;
  const auto run_chunk = [&](size_t chunk, size_t) {
    uint64_t keys[2 * kBlock];
    Id differs[kBlock], found[kBlock];
    Odometer odometer(dims, rank);
    const uint64_t low = blank[0], high = blank[1];
    size_t next = indices ? size_t(firsts[chunk]) : 0;
    const size_t end = share(size, chunk + 1, chunks);
    for (size_t at = share(size, chunk, chunks); at < end; at += kBlock) {
      const size_t length = min(kBlock, end - at);
      load_keys(type, dense + at * item, length, keys);
      for (size_t i = 0; type == Type::kC128 && i < length; ++i) {
        keys[i] = ((keys[2 * i] ^ low) | (keys[2 * i + 1] ^ high)) ^ low;
      }
      size_t count = 0;
      for (size_t i = 0; i < length; ++i) {
        const uint64_t bits = keys[i] ^ low;
        count += differs[i] = Id((bits | -bits) >> 63);  // As `bits != 0`, which SSE2 lacks.
      }
      if (indices && count > 0) {
        if (count > size_t(firsts[chunk + 1]) - next) return changed.raise();
        host.loops.select(differs, length, 1, 2, found);
        odometer.write(at, found, count, indices + next * rank);
        host.loops.move(
            {values + next * item, nullptr, dense + at * item, found, count, item, item, false});
      }
      next += count;
    }
    if (!indices) firsts[chunk + 1] = int64_t(next);
    if (indices && next != size_t(firsts[chunk + 1])) changed.raise();
  };
  host.parallel(chunks, host.workers(uint64_t{size} * max<size_t>(item, 4)), run_chunk);
  if (indices) return changed.raised() ? Status{Problem::kInputChanged} : Status{};
  firsts[0] = 0;
  for (size_t chunk = 0; chunk < chunks; ++chunk) firsts[chunk + 1] += firsts[chunk];
  return success(size_t(firsts[chunks]));
}

}  // namespace strew
