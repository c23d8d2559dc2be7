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

  STREW_INLINE void write(size_t position, int64_t* coordinates) {
    if (rank_ == 0) return;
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

 private:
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
  host.parallel(chunks, host.workers(uint64_t{size} * max<size_t>(item, 4)),
                [&](size_t chunk, size_t) {
                  uint64_t keys[2 * kBlock];
                  uint16_t found[kBlock];
                  Odometer odometer(dims, rank);
                  size_t next = indices ? size_t(firsts[chunk]) : 0;
                  for (size_t at = share(size, chunk, chunks), end = share(size, chunk + 1, chunks);
                       at < end; at += kBlock) {
                    const size_t length = min(kBlock, end - at);
                    load_keys(type, dense + at * item, length, keys);
                    uint64_t any = 0;
                    if (type == Type::kC128) {
                      for (size_t i = 0; i < length; ++i)
                        any |= keys[i] = (keys[2 * i] ^ blank[0]) | (keys[2 * i + 1] ^ blank[1]);
                    } else {
                      for (size_t i = 0; i < length; ++i) any |= keys[i] ^= blank[0];
                    }
                    size_t count = 0;
                    for (size_t i = 0; any && i < length; ++i) {
                      found[count] = uint16_t(i);
                      count += keys[i] != 0;
                    }
                    if (indices && count > size_t(firsts[chunk + 1]) - next) return changed.raise();
                    for (size_t i = 0; indices && i < count; ++i) {
                      odometer.write(at + found[i], indices + (next + i) * rank);
                      copy_item(values + (next + i) * item, dense + (at + found[i]) * item, item);
                    }
                    next += count;
                  }
                  if (!indices) firsts[chunk + 1] = int64_t(next);
                  if (indices && next != size_t(firsts[chunk + 1])) changed.raise();
                });
  if (indices) return changed.raised() ? Status{Problem::kInputChanged} : Status{};
  firsts[0] = 0;
  for (size_t chunk = 0; chunk < chunks; ++chunk) firsts[chunk + 1] += firsts[chunk];
  return success(size_t(firsts[chunks]));
}

}  // namespace strew
