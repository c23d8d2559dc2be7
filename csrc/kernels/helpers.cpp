// The helper kernels, which src/strew/_backends/reference/helpers.py describes. These take only
// good input. For anything else they answer kUnsure, and the NumPy version words the error.
#include "indexing.h"
#include "kernels.h"
#include "numbers.h"

namespace strew {
namespace {

constexpr Status kUnsure = {Problem::kUnsure};
// The most elements that a result may have.
constexpr uint64_t kMostElements = uint64_t{1} << 61;

STREW_INLINE bool is_finite(double x) { return x - x == 0; }

// Each i is a place in a row of `ragged_range`, as a double.
template <class T>
uint64_t count_floats(double first, double limit, double step) {
  const auto reaches_limit = [=](double i) {
    const double value = number_cast<double>(number_cast<T>(first + i * step));
    return step > 0 ? value >= limit : value <= limit;
  };
  const double count = max(__builtin_ceil((limit - first) / step), 0.0);
  if (!(count < 0x1p53)) return kMostElements;
  // Rounding can carry the last values onto the limit, so bisect for the first such.
  uint64_t high = uint64_t(count), low = high && reaches_limit(count - 1) ? 0 : high;
  while (low < high) {
    const uint64_t middle = low + (high - low) / 2;
    reaches_limit(double(middle)) ? high = middle : low = middle + 1;
  }
  return high;
}

template <class Wide>
uint64_t count_integers(Wide first, Wide limit, int64_t step) {
  const Wide low = step > 0 ? first : limit, high = step > 0 ? limit : first;
  const uint64_t stride = step > 0 ? uint64_t(step) : -uint64_t(step);
  return high > low ? min((uint64_t(high) - uint64_t(low) - 1) / stride + 1, kMostElements) : 0;
}

}  // namespace

// A value fits an integer type if it equals its cast, and a float type if it stays finite.
Status check_cast(Host& host, Arguments& arguments) {
  const Type to = arguments.next<Type>(), from = arguments.next<Type>();
  const size_t count = arguments.size(), parts = is_complex(from) ? 2 : 1;
  const Byte* values = arguments.array();
  if (is_complex(from) && !is_complex(to)) return kUnsure;
  const Type source = real_type(from), target = real_type(to);
  const ConvertLoop cast = converter(host.loops, target, source),
                    widen_given = converter(host.loops, Type::kF64, source),
                    widen_cast = converter(host.loops, Type::kF64, target);
  // For the first that changes, it gives the position, and the value as the bits of a float64.
  const auto check = [&](size_t begin, size_t end) -> Status {
    double given[kBlock], made[kBlock];
    Byte stage[8 * kBlock];
    for (; begin < end; begin += kBlock) {
      const size_t length = min(kBlock, end - begin);
      cast(stage, values + begin * size_of(source), length);
      widen_given(reinterpret_cast<Byte*>(given), values + begin * size_of(source), length);
      widen_cast(reinterpret_cast<Byte*>(made), stage, length);
      const auto changes = [&](size_t i) STREW_LAMBDA {
        return target >= Type::kF16 ? is_finite(given[i]) > is_finite(made[i])
                                    : given[i] != made[i];
      };
      bool changed = false;
      for (size_t i = 0; i < length; ++i) changed |= changes(i);
      for (size_t i = 0; changed; ++i) {
        if (changes(i))
          return {Problem::kUnsure, int64_t((begin + i) / parts), bit_cast<int64_t>(given[i])};
      }
    }
    return {};
  };
  Flag misfit;
  host.parallel_ranges(count * parts, uint64_t{count} * 32, [&](size_t begin, size_t end) {
    if (check(begin, end).failed()) misfit.raise();
  });
  return misfit.raised() ? check(0, count * parts) : Status{};
}

Status count_ids(Host& host, Arguments& arguments) {
  const Type type = arguments.next<Type>();
  const size_t count = arguments.size();
  const Byte* ids = arguments.array();
  uint64_t most = 0;
  host.parallel_ranges(count, uint64_t{count} * size_of(type), [&](size_t begin, size_t end) {
    const uint64_t own = host.loops.count_ids(type, ids + begin * size_of(type), end - begin);
    uint64_t seen = __atomic_load_n(&most, __ATOMIC_RELAXED);
    while (own > seen && !__atomic_compare_exchange_n(&most, &seen, own, false, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
    }
  });
  return most > INT64_MAX ? kUnsure : Status{Problem::kNone, 0, int64_t(most)};
}

// Whether any integer or bool has these bits. If it must have none, the first is a fault.
Status find(Host& host, Arguments& arguments) {
  const size_t item = arguments.size(), count = arguments.size();
  const Byte *const value = arguments.constant(), *const items = arguments.array();
  const bool refuses = arguments.next<bool>();
  Flag found;
  host.parallel_ranges(count, uint64_t{count} * item, [&](size_t begin, size_t end) {
    if (host.loops.contains(items + begin * item, end - begin, value, item)) found.raise();
  });
  for (size_t i = 0; refuses && found.raised() && i < count; ++i) {
    if (host.loops.contains(items + i * item, 1, value, item)) {
      return {Problem::kNoValue, int64_t(i)};
    }
  }
  return success(found.raised());
}

// Each label must be below the depth, or be the -1 that stands for no class.
Status check_labels(Host& host, Arguments& arguments) {
  const Type type = arguments.next<Type>();
  const size_t count = arguments.size();
  const uint64_t shift = is_signed(type), bound = arguments.next<uint64_t>() + shift;
  const Byte* const labels = arguments.array();
  return visit_integer(type, [&](auto tag) -> Status {
    Flag is_bad;
    host.parallel_ranges(count, uint64_t{count} * sizeof tag, [&](size_t begin, size_t end) {
      uint64_t most = 0;
      for (size_t i = begin; i < end; ++i) {
        most = max(most, uint64_t(load<decltype(tag)>(labels + i * sizeof tag)) + shift);
      }
      if (begin < end && most >= bound) is_bad.raise();
    });
    for (size_t i = 0; is_bad.raised() && i < count; ++i) {
      const auto label = load<decltype(tag)>(labels + i * sizeof tag);
      if (uint64_t(label) + shift >= bound) return {Problem::kBadIndex, int64_t(i), int64_t(label)};
    }
    return {};
  });
}

// With a place for a copy, it is the copy that is checked. A total of -1 allows any.
Status check_splits(Host& host, Arguments& arguments) {
  const Type type = arguments.next<Type>();
  const size_t count = arguments.size();
  const int64_t total = arguments.next<int64_t>();
  const Byte* splits = arguments.array();
  if (Byte* copy = arguments.array<Byte>()) {
    converter(host.loops, Type::kI64, type)(copy, splits, count);
    splits = copy;
  }
  const int64_t last = load<int64_t>(splits + (count - 1) * 8);
  const int64_t longest =
      host.loops.longest_row(reinterpret_cast<const int64_t*>(splits), count - 1);
  const bool good = load<int64_t>(splits) == 0 && longest >= 0 && (total < 0 || last == total);
  return good ? Status{Problem::kNone, 0, longest} : kUnsure;
}

// The splits are the user's, and may have changed since they were checked.
Status select_rows(Host& host, Arguments& arguments) {
  const Indexing rows(host.loops, arguments);
  const uint64_t size = arguments.next<uint64_t>();
  const uint64_t* splits = arguments.array<const uint64_t>();
  uint64_t *starts = arguments.array<uint64_t>(), *new_splits = arguments.array<uint64_t>();
  uint64_t total = new_splits[0] = 0;
  Id ids[kBlock];
  for (size_t begin = 0; begin < rows.count; begin += kBlock) {
    const size_t length = min(kBlock, rows.count - begin);
    if (rows.decode(begin, length, ids) != Decoded::kAll) return kUnsure;
    for (size_t i = 0; i < length; ++i) {
      if (ids[i] >= rows.cells) return kUnsure;
      const uint64_t start = read_once(splits + ids[i]), end = read_once(splits + ids[i] + 1);
      if (start > end || end > size || (total += end - start) >= kMostElements) return kUnsure;
      starts[begin + i] = start;
      new_splits[begin + i + 1] = total;
    }
  }
  return {Problem::kNone, 0, int64_t(total)};
}

// Each input comes with its step, which is 0 for a scalar. The deltas of integers are int64.
Status range_splits(Host&, Arguments& arguments) {
  const size_t rows = arguments.size();
  const Type type = arguments.next<Type>();
  const struct {
    const Byte* values;
    size_t step;
  } starts = {arguments.array(), arguments.size()}, limits = {arguments.array(), arguments.size()},
    deltas = {arguments.array(), arguments.size()};
  Byte *firsts = arguments.array<Byte>(), *steps = arguments.array<Byte>();
  uint64_t* splits = arguments.array<uint64_t>();
  // With no rows, a bad scalar would go unseen.
  if (rows == 0) return kUnsure;

  const auto measure = [&](auto given, auto wide, auto delta, auto wide_delta, auto count) {
    const auto read = [](const auto& input, size_t row, auto tag) {
      return load<decltype(tag)>(input.values + row * input.step * sizeof tag);
    };
    using Wide = decltype(wide);
    uint64_t total = splits[0] = 0;
    for (size_t row = 0; row < rows; ++row) {
      const Wide first = number_cast<Wide>(read(starts, row, given));
      const Wide limit = number_cast<Wide>(read(limits, row, given));
      const auto step = number_cast<decltype(wide_delta)>(read(deltas, row, delta));
      const bool finite =
          is_finite(double(first)) && is_finite(double(limit)) && is_finite(double(step));
      if (!finite || step == 0 || (total += count(first, limit, step)) >= kMostElements)
        return kUnsure;
      store(firsts + row * 8, first);
      store(steps + row * 8, step);
      splits[row + 1] = total;
    }
    return Status{Problem::kNone, 0, int64_t(total)};
  };
  return visit(type, [&](auto tag) {
    using T = decltype(tag);
    if constexpr (kIsFloat<T> || kIsHalf<T>) {
      return measure(tag, double{}, tag, double{}, count_floats<T>);
    } else if constexpr (kSame<T, uint64_t>) {
      return measure(tag, tag, int64_t{}, int64_t{}, count_integers<uint64_t>);
    } else if constexpr (kIsInteger<T>) {
      return measure(tag, int64_t{}, int64_t{}, int64_t{}, count_integers<int64_t>);
    } else {
      return kUnsure;
    }
  });
}

// With no place for the kept entries, the types are the same. Otherwise both are integers.
Status comparable(Host&, Arguments& arguments) {
  const Type to = arguments.next<Type>(), from = arguments.next<Type>();
  const size_t count = arguments.size(), item = size_of(to);
  const Byte* entries = arguments.array();
  Byte* kept = arguments.array<Byte>();
  int64_t* positions = arguments.array<int64_t>();
  if (!kept) {
    for (size_t i = 0; i < count; ++i) positions[i] = int64_t(i);
    return success(count);
  }
  const uint64_t highest = ~uint64_t{0} >> (64 - 8 * item + is_signed(to));
  return visit_integer(from, [&](auto tag) {
    size_t found = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t entry = uint64_t(load<decltype(tag)>(entries + i * sizeof tag));
      const uint64_t padded[] = {entry, 0};
      const bool negative = is_signed(from) && int64_t(entry) < 0;
      // All targets are little-endian, so the low bytes come first.
      copy_item(kept + found * item, reinterpret_cast<const Byte*>(padded), item);
      positions[found] = int64_t(i);
      found += negative ? is_signed(to) && ~entry <= highest : entry <= highest;
    }
    return success(found);
  });
}

}  // namespace strew
