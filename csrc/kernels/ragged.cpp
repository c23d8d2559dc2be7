// Kernels over the rows of ragged arrays. Except in `Padding`, their starts and splits are the
// op's own, checked copies.
#include "indexing.h"
#include "kernels.h"
#include "numbers.h"

namespace strew {
namespace {

// Rows are padded this many bytes at a time, then overwritten while still in the first-level cache.
constexpr size_t kPadBytes = 8 << 10;

// Calls body(row, first, last) for the part of each row that lies in a piece of the output.
// Pieces are even shares of the output, so one long row is shared like many short ones.
template <class Body>
void for_each_row(Host& host, const int64_t* splits, size_t rows, size_t item_bytes, Body body) {
  const size_t total = size_t(splits[rows]);
  host.parallel_ranges(total, uint64_t{total} * item_bytes * 2, [&](size_t begin, size_t end) {
    size_t row = 0;
    for (size_t above = rows; above - row > 1;) {
      const size_t middle = row + (above - row) / 2;
      (size_t(splits[middle]) <= begin ? row : above) = middle;
    }
    for (; begin < end; ++row) {
      const size_t last = min(size_t(splits[row + 1]), end);
      body(row, begin, last);
      begin = last;
    }
  });
}

}  // namespace

Status ragged_to_dense(Host& host, Arguments& arguments) {
  Padding all;
  all.rows = arguments.size();
  all.length = arguments.size();
  all.value_count = arguments.size();
  const size_t width = arguments.size();
  all.item_bytes = arguments.size();
  all.value_bytes = width * all.item_bytes;
  all.item = arguments.constant();
  all.values = arguments.array();
  all.starts = arguments.array<const int64_t>();
  all.ends = arguments.array<const int64_t>();
  all.out = arguments.array<Byte>();

  const Loops& loops = host.loops;
  const size_t row_bytes = all.length * all.value_bytes,
               step = max<size_t>(1, kPadBytes / row_bytes);
  host.parallel_ranges(all.rows, uint64_t{all.rows} * row_bytes * 2, [&](size_t begin, size_t end) {
    Padding p = all;
    p.out += begin * row_bytes;
    p.starts += begin;
    p.ends += begin;
    p.rows = end - begin;
    const auto fill = [&](Byte* to, size_t values) {
      loops.fill(to, values * width, p.item, p.item_bytes);
    };
    for (size_t row = loops.pad(p); row < p.rows;) {
      const size_t stop = row + min(step, p.rows - row);
      if (step > 1) fill(p.out + row * row_bytes, (stop - row) * p.length);
      for (; row < stop; ++row) {
        const size_t start = p.start(row), kept = p.kept(row, start);
        Byte* to = p.out + row * row_bytes;
        loops.copy(to, p.values + start * p.value_bytes, kept * p.value_bytes);
        if (step == 1) fill(to + kept * p.value_bytes, p.length - kept);
      }
    }
  });
  return {};
}

Status ragged_gather(Host& host, Arguments& arguments) {
  const size_t rows = arguments.size(), bytes = arguments.size();
  const Byte* values = arguments.array();
  const int64_t* starts = arguments.array<const int64_t>();
  const int64_t* splits = arguments.array<const int64_t>();
  Byte* out = arguments.array<Byte>();
  if (bytes == 0) return {};
  for_each_row(host, splits, rows, bytes, [&](size_t row, size_t first, size_t last) {
    prefetch(values, size_t(starts[min(row + 8, rows - 1)]) * bytes);
    const size_t from = size_t(starts[row]) + (first - size_t(splits[row]));
    host.loops.copy(out + first * bytes, values + from * bytes, (last - first) * bytes);
  });
  return {};
}

// The starts and deltas are float64 for floats. Otherwise they are int64, and wrap into any
// integer.
Status ragged_range(Host& host, Arguments& arguments) {
  const size_t rows = arguments.size();
  const Type type = arguments.next<Type>();
  const Byte *starts = arguments.array(), *deltas = arguments.array();
  const int64_t* splits = arguments.array<const int64_t>();
  Byte* out = arguments.array<Byte>();

  const auto write = [&](auto result, auto wide) {
    using Wide = decltype(wide);
    auto* const values = reinterpret_cast<decltype(result)*>(out);
    for_each_row(host, splits, rows, sizeof result, [&](size_t row, size_t first, size_t last) {
      const Wide start = load<Wide>(starts + row * 8), delta = load<Wide>(deltas + row * 8);
      for (int64_t i = int64_t(first) - splits[row]; first < last; ++first, ++i) {
        values[first] = number_cast<decltype(result)>(start + Wide(i) * delta);
      }
    });
  };
  visit(type, [&](auto tag) {
    using T = decltype(tag);
    if constexpr (kIsInteger<T>) write(Bits<T>{}, uint64_t{});
    if constexpr (kIsFloat<T> || kIsHalf<T>) write(tag, double{});
  });
  return {};
}

Status multi_hot(Host& host, Arguments& arguments) {
  const Loops& loops = host.loops;
  const Indexing columns(loops, arguments);
  const size_t rows = arguments.size(), item = arguments.size(), depth = columns.cells;
  const Byte* on = arguments.constant();
  const int64_t* splits = arguments.array<const int64_t>();
  Byte* out = arguments.array<Byte>();
  if (rows == 0 || depth == 0) return columns.check(host);

  const size_t row_bytes = depth * item, step = max<size_t>(1, 8 * kPadBytes / row_bytes);
  Flag bad;
  host.parallel_ranges(rows, uint64_t{rows} * row_bytes + columns.bytes(),
                       [&](size_t low, size_t end) {
                         const Byte zero = 0;
                         Id ids[kBlock];
                         for (size_t high; low < end; low = high) {
                           high = low + min(step, end - low);
                           loops.fill(out + low * row_bytes, (high - low) * row_bytes, &zero, 1);
                           size_t row = low;
                           for (size_t at = size_t(splits[low]), stop = size_t(splits[high]);
                                at < stop; at += kBlock) {
                             const size_t length = min(kBlock, stop - at);
                             if (columns.decode(at, length, ids) == Decoded::kBadIndex)
                               return bad.raise();
                             for (size_t i = 0; i < length; ++i) {
                               while (size_t(splits[row + 1]) <= at + i) ++row;
                               if (ids[i] < depth)
                                 copy_item(out + row * row_bytes + ids[i] * item, on, item);
                             }
                           }
                         }
                       });
  return bad.raised() ? columns.failure(host) : Status{};
}

}  // namespace strew
