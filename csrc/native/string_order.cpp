// Strings are sorted by a few bytes at a time, as integers. Only those that tie are read further.
#include "string_order.h"

#include <algorithm>
#include <vector>

namespace strew {
namespace {

constexpr size_t kDigitBytes = 7;

struct Item {
  uint64_t digit;  // Some bytes of the string, and then how many it has from there on, up to 8.
  size_t row;

  bool goes_on() const { return (digit & 0xFF) > kDigitBytes; }
};

// Items whose strings share their first `depth` bytes.
struct Tie {
  Item *begin, *end;
  size_t depth;
};

uint64_t digit_of(const Byte* bytes, size_t size) {
  uint64_t digit = min(size, kDigitBytes + 1);
  for (size_t i = 0; i < min(size, kDigitBytes); ++i) digit |= uint64_t{bytes[i]} << (56 - 8 * i);
  return digit;
}

}  // namespace

bool order_strings(const StringColumn& column, int64_t* order) {
  std::vector<StringColumn::String> strings(column.rows);
  std::vector<Item> items(column.rows);
  const auto note = [&](size_t row, StringColumn::String text) {
    strings[row] = text;
    items[row].row = row;
  };
  if (!column.each(column.rows, [](size_t row) { return row; }, note)) return false;

  const auto by_digit = [](const Item& a, const Item& b) { return a.digit < b.digit; };
  for (std::vector<Tie> ties = {{items.data(), items.data() + items.size(), 0}}; !ties.empty();) {
    const auto [begin, end, depth] = ties.back();
    ties.pop_back();
    for (Item* item = begin; item != end; ++item) {
      const StringColumn::String& text = strings[item->row];
      item->digit = digit_of(column.at(text.address + depth), size_t(text.size) - depth);
    }
    if (!std::is_sorted(begin, end, by_digit)) std::sort(begin, end, by_digit);
    for (Item *first = begin, *last = begin; first != end; first = last) {
      while (last != end && last->digit == first->digit) ++last;
      if (last - first > 1 && first->goes_on()) ties.push_back({first, last, depth + kDigitBytes});
    }
  }
  for (size_t i = 0; i < items.size(); ++i) order[i] = int64_t(items[i].row);
  return true;
}

}  // namespace strew
