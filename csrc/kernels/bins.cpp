// The cell of a grid that each point falls in, as an int32, or -1.
#include "kernels.h"

namespace strew {
namespace {

// One coordinate of the points, and the edges along it.
class Axis {
 public:
  // Gives false if there is no memory for its table.
  bool read(Host& host, Arguments& arguments, size_t count) {
    type_ = arguments.next<Type>();
    exact_ = arguments.next<bool>();
    times_ = arguments.next<bool>();
    right_ = arguments.next<bool>();
    closed_ = arguments.next<bool>();
    bins = arguments.size();
    values_ = arguments.array();
    edges_ = arguments.array();

    // Infinite edges are beyond every place, and so share one with whatever else is.
    size_t first = 0, last = bins;
    while (first < last && edge(first) - edge(first) != 0) ++first;
    while (first < last && edge(last) - edge(last) != 0) --last;
    const auto lay_out = [&](size_t places) {
      const double scale = double(places) / (edge(last) - edge(first));
      const bool is_usable = scale > 0 && scale - scale == 0;
      rule_ = {is_usable ? edge(first) : 0, is_usable ? scale : 1, double(places), 0, nullptr};
    };
    lay_out(bins);
    for (size_t n = 0; n <= bins; ++n) {
      rule_.margin = max(rule_.margin, __builtin_fabs(place(n) - double(n + 1)));
    }
    if (rule_.margin < 0.01) return true;

    const size_t places =
        min<size_t>(max<size_t>(64 * bins, 4096), min<size_t>(count, 1 << 20)) + 1;
    lay_out(places);
    int32_t* const table = host.scratch<int32_t>(places + 2);
    for (size_t whole = 0, n = 0; table && whole < places + 2; ++whole) {
      const size_t before = n;
      while (n <= bins && (whole > places || place(n) < double(whole + 1))) ++n;
      table[whole] = n > before ? kUnsureBin : n > bins ? -1 : int32_t(n) - 1;
    }
    rule_.table = table;
    return table != nullptr;
  }

  void find(const Loops& loops, size_t first, size_t count, int32_t* found) const {
    alignas(kCacheLine) double converted[kBlock];
    const Byte* const own = values_ + first * size_of(type_);
    const double* values = reinterpret_cast<const double*>(own);
    if (type_ != Type::kF64) {
      converter(loops, Type::kF64, type_)(reinterpret_cast<Byte*>(converted), own, count);
      values = converted;
    }
    if (!loops.find_bins(rule_, values, count, found)) return;
    uint16_t unsure[kBlock + 1];
    size_t listed = 0;
    for (size_t i = 0; i < count; ++i)
      unsure[listed] = uint16_t(i), listed += found[i] == kUnsureBin;
    for (size_t n = 0; n < listed; ++n) {
      const size_t i = unsure[n];
      const int64_t whole = exact_ ? load<int64_t>(own + 8 * i) : 0;
      found[i] = times_ && whole == INT64_MIN ? -1 : exact_ ? search(whole) : search(values[i]);
    }
  }

  size_t bins;

 private:
  double edge(size_t n) const {
    return exact_ ? double(load<int64_t>(edges_ + 8 * n)) : load<double>(edges_ + 8 * n);
  }
  double place(size_t n) const { return (edge(n) - rule_.low) * rule_.scale + 1; }

  template <class T>
  int32_t search(T x) const {
    const T* const edges = reinterpret_cast<const T*>(edges_);
    if (!(x >= edges[0] && x <= edges[bins])) return -1;
    if (x == edges[right_ ? 0 : bins]) return !closed_ ? -1 : right_ ? 0 : int32_t(bins - 1);
    size_t low = 0;
    for (size_t left = bins, half; (half = left / 2) > 0; left -= half) {
      const T middle = edges[low + half];
      low += half & -size_t((middle < x) | (!right_ & (middle == x)));
    }
    return int32_t(low);
  }

  Type type_;
  bool exact_;  // The values and the edges are int64. Otherwise both compare as float64.
  bool times_, right_;
  bool closed_;  // The outermost edge that would be open belongs to its bin.
  const Byte *values_, *edges_;
  BinRule rule_;
};

}  // namespace

Status bin_ids(Host& host, Arguments& arguments) {
  const size_t count = arguments.size(), rank = arguments.size();
  Axis* const axes = host.scratch<Axis>(rank);
  for (size_t n = 0; n < rank; ++n) {
    if (!axes || !axes[n].read(host, arguments, count)) return host.shortage();
  }
  int32_t* const ids = arguments.array<int32_t>();
  Flag drops;
  host.parallel_ranges(count, uint64_t{count} * rank * 16, [&](size_t at, size_t end) {
    alignas(kCacheLine) int32_t found[kBlock];
    for (; at < end; at += kBlock) {
      const size_t length = min(kBlock, end - at);
      int32_t* const cells = ids + at;
      axes[0].find(host.loops, at, length, cells);
      for (size_t n = 1; n < rank; ++n) {
        axes[n].find(host.loops, at, length, found);
        const uint32_t bins = uint32_t(axes[n].bins);
        for (size_t i = 0; i < length; ++i) {
          cells[i] =
              int32_t(uint32_t(cells[i]) * bins + uint32_t(found[i])) | (cells[i] | found[i]) >> 31;
        }
      }
      constexpr int32_t kOutside = -1;
      const Byte* const outside = reinterpret_cast<const Byte*>(&kOutside);
      if (!drops.raised() &&
          host.loops.contains(reinterpret_cast<Byte*>(cells), length, outside, 4))
        drops.raise();
    }
  });
  return success(drops.raised());
}

}  // namespace strew
