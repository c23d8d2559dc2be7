// The values that an argmin or an argmax has picked. `reference/torch_scatter.py` says more.
#include "kernels.h"

namespace strew {

// The data is [outer, entries, width], and the other arrays are [outer, cells, width].
Status take_winners(Host& host, Arguments& arguments) {
  const size_t outer = arguments.size(), entries = arguments.size(), cells = arguments.size();
  const size_t width = arguments.size(), inner = arguments.size(), length = arguments.size();
  const size_t item = arguments.size();
  const Byte* const data = arguments.array();
  const int64_t* const picks = arguments.array<const int64_t>();
  Byte* const values = arguments.array<Byte>();
  int64_t* const positions = arguments.array<int64_t>();
  if (cells == 0) return {};
  const uint64_t bytes = uint64_t{outer} * cells * width * (16 + 2 * item);
  host.parallel_ranges(outer * cells, bytes, [=](size_t row, size_t end) {
    static constexpr Byte kZero[16] = {};
    for (size_t block = row / cells; row < end; ++row) {
      if (row == (block + 1) * cells) ++block;
      for (size_t column = 0, at = row * width; column < width; ++column, ++at) {
        const bool found = uint64_t(picks[at]) < entries;
        const size_t pick = size_t(picks[at]), source = (block * entries + pick) * width + column;
        copy_item(values + at * item, found ? data + source * item : kZero, item);
        positions[at] = int64_t(!found ? length : entries == length ? pick : pick / inner % length);
      }
    }
  });
  return {};
}

}  // namespace strew
