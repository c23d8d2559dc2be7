#include "integer_rows.h"

namespace strew {
namespace {

// Unsigned, and in the same order. Differences stay as they were.
template <class T>
STREW_INLINE uint64_t ordered(T value) {
  return uint64_t(value) + (T(-1) < T(0) ? uint64_t{1} << 63 : 0);
}

// Calls body(step). A step that is known to be 1 lets the compiler use vectors.
template <class Body>
STREW_INLINE void with_step(size_t step, Body body) {
  step == 1 ? body(1) : body(step);
}

}  // namespace

template <class Body>
void IntegerRows::with_type(Body body) const {
  switch (type_) {
    case Type::kI8: return body(int8_t{});
    case Type::kI16: return body(int16_t{});
    case Type::kI32: return body(int32_t{});
    case Type::kI64: return body(int64_t{});
    case Type::kU8: return body(uint8_t{});
    case Type::kU16: return body(uint16_t{});
    case Type::kU32: return body(uint32_t{});
    default: return body(uint64_t{});
  }
}

template <class T>
const T* IntegerRows::column(size_t number, size_t row) const {
  return reinterpret_cast<const T*>(data_) + (number / inner_ * length_ + row) * inner_ +
         number % inner_;
}

void IntegerRows::widen(Range* ranges, size_t begin, size_t end) const {
  with_type([&]<class T>(T) {
    for (size_t count; begin < end; begin += count) {
      count = min(kBlock, end - begin);
      for (size_t c = 0; c < outer_ * inner_; ++c) {
        const T* const values = column<T>(c, begin);
        T low = values[0], high = low;
        with_step(inner_, [&](size_t step) STREW_LAMBDA {
          for (size_t i = 0; i < count; ++i) {
            // Each column's pass fetches its share of the next block.
            if (step > 1) hint(values, ((kBlock * step + c % step * kBlock) + i) * sizeof(T));
            low = min(low, values[i * step]);
            high = max(high, values[i * step]);
          }
        });
        ranges[c] = {min(ranges[c].low, ordered(low)), max(ranges[c].high, ordered(high))};
      }
    }
  });
}

bool IntegerRows::adopt(const Range* ranges, uint64_t most) {
  span = 1;
  lowest_ = 0;
  for (size_t c = 0; c < outer_ * inner_; ++c) {
    if (ranges[c].high - ranges[c].low >= most / span) return false;
    span *= bases_[c] = ranges[c].high - ranges[c].low + 1;
    lowest_ = lowest_ * bases_[c] + ranges[c].low + (is_signed(type_) ? uint64_t{1} << 63 : 0);
  }
  return true;
}

bool IntegerRows::measure(Host& host, uint64_t most) {
  const bool integers = type_ >= Type::kI8 && type_ <= Type::kU64;
  if (!integers || !length_ || !outer_ || !inner_ || outer_ > kMostColumns / inner_) return false;
  const size_t columns = outer_ * inner_;
  Range all[kMostColumns];
  if (columns == 1 && size_of(type_) <= 2) {  // The type's own range may be narrow enough.
    const uint64_t values = uint64_t{1} << 8 * size_of(type_);
    const uint64_t low = is_signed(type_) ? ordered(-int64_t(values / 2)) : 0;
    all[0] = {low, low + values - 1};
    if (adopt(all, min<uint64_t>(most, length_))) return true;
  }
  // The first few rows rule out most keys that are far apart.
  for (size_t c = 0; c < columns; ++c) all[c] = {~uint64_t{0}, 0};
  const size_t head = min<size_t>(length_, 32), rest = length_ - head;
  widen(all, 0, head);
  if (!adopt(all, most)) return false;

  constexpr size_t kMostTasks = 32;
  const size_t workers = host.workers(uint64_t{rest} * columns * size_of(type_));
  const size_t tasks = min(Host::tasks_for(workers), kMostTasks);
  Range parts[kMostTasks][kMostColumns];
  host.parallel(tasks, workers, [&](size_t task, size_t) {
    for (size_t c = 0; c < columns; ++c) parts[task][c] = all[c];
    widen(parts[task], head + share(rest, task, tasks), head + share(rest, task + 1, tasks));
  });
  for (size_t task = 0; task < tasks; ++task) {
    for (size_t c = 0; c < columns; ++c) {
      all[c] = {min(all[c].low, parts[task][c].low), max(all[c].high, parts[task][c].high)};
    }
  }
  return adopt(all, most);
}

// The arithmetic wraps, so the lowest row's number can be taken off once, at the end.
void IntegerRows::pack(size_t first, size_t count, uint64_t* __restrict numbers) const {
  with_type([&]<class T>(T) {
    const uint64_t lowest = lowest_;
    const auto short_rows = [&](size_t columns) STREW_LAMBDA {
      const T* row = column<T>(0, first);
      for (size_t i = 0; i < count; ++i, row += columns) {
        if (columns > 1) hint(row, kBlock * columns * sizeof(T));
        uint64_t number = uint64_t(row[0]);
        for (size_t c = 1; c < columns; ++c) number = number * bases_[c] + uint64_t(row[c]);
        numbers[i] = number - lowest;
      }
    };
    switch (outer_ == 1 ? inner_ : 0) {
      case 1: return short_rows(1);
      case 2: return short_rows(2);
      case 3: return short_rows(3);
      case 4: return short_rows(4);
    }
    for (size_t i = 0; i < count; ++i) numbers[i] = 0;
    for (size_t c = 0; c < outer_ * inner_; ++c) {
      const T* const values = column<T>(c, first);
      const uint64_t base = bases_[c];
      const size_t step = inner_;
      for (size_t i = 0; i < count; ++i)
        numbers[i] = numbers[i] * base + uint64_t(values[i * step]);
    }
    for (size_t i = 0; i < count; ++i) numbers[i] -= lowest;
  });
}

}  // namespace strew
