// Loops that only move bytes, and so depend on sizes and not on types.
#pragma once

#include "walk.h"

namespace strew::STREW_TARGET {
namespace {

STREW_INLINE void copy_short(Byte* to, const Byte* from, size_t bytes) {
  for_each_piece<kCacheLine, 1>(bytes, [&](auto size, size_t at) STREW_LAMBDA {
    Piece<uint8_t, size.value>(from + at).write(to + at);
  });
}

void copy(Byte* to, const Byte* from, size_t bytes) {
  size_t at = 0;
  for (; at + kCacheLine <= bytes; at += kCacheLine) {
    prefetch(to, at + kStreamAhead);
    prefetch(from, at + kStreamAhead);
    Piece<uint8_t, kCacheLine>(from + at).write(to + at);
  }
  copy_short(to + at, from + at, bytes - at);
}

// A cache line full of one item.
struct Pattern {
  alignas(kCacheLine) Byte bytes[kCacheLine];

  STREW_INLINE Pattern(const Byte* item, size_t item_bytes) {
    using Words = Vector<uint64_t>;
    const uint64_t low = item_bytes == 1   ? *item * uint64_t{0x0101010101010101}
                         : item_bytes == 2 ? load<uint16_t>(item) * uint64_t{0x0001000100010001}
                         : item_bytes == 4 ? load<uint32_t>(item) * uint64_t{0x0000000100000001}
                                           : load<uint64_t>(item);
    Words words = Words{} + low;
    if (item_bytes == 16) {
      for (size_t i = 1; i < kVectorBytes / 8; i += 2) words[i] = load<uint64_t>(item + 8);
    }
    for (size_t at = 0; at < kCacheLine; at += kVectorBytes) store(bytes + at, words);
  }
};

void fill(Byte* to, size_t count, const Byte* item, size_t item_bytes) {
  const Pattern pattern(item, item_bytes);
  const Piece<uint8_t, kCacheLine> line(pattern.bytes);
  const size_t bytes = count * item_bytes;
  size_t at = 0;
  for (; at + kCacheLine <= bytes; at += kCacheLine) {
    prefetch(to, at + kStreamAhead);
    line.write(to + at);
  }
  copy_short(to + at, pattern.bytes, bytes - at);
}

template <class Word>
bool contains_word(const Byte* items, size_t count, Word word) {
  Word found = 0;
  for (size_t i = 0; i < count; ++i) found |= load<Word>(items + i * sizeof(Word)) == word;
  return found;
}

bool contains(const Byte* items, size_t count, const Byte* item, size_t item_bytes) {
  if (item_bytes == 1) return contains_word(items, count, *item);
  if (item_bytes == 2) return contains_word(items, count, load<uint16_t>(item));
  return item_bytes == 4 ? contains_word(items, count, load<uint32_t>(item))
                         : contains_word(items, count, load<uint64_t>(item));
}

template <class Word>
void replace_word(Byte* items, size_t count, Word word, Word by) {
  for (size_t i = 0; i < count; ++i) {
    const Word own = load<Word>(items + i * sizeof(Word));
    store(items + i * sizeof(Word), own ^ ((word ^ by) & -Word(own == word)));
  }
}

void replace(Byte* items, size_t count, const Byte* item, const Byte* by, size_t item_bytes) {
  if (item_bytes == 4) return replace_word(items, count, load<uint32_t>(item), load<uint32_t>(by));
  replace_word(items, count, load<uint64_t>(item), load<uint64_t>(by));
}

// Blends whole vectors of values and padding, so that no branch depends on a row's length. A row
// spills into the next, so this stops short of the end of the values and of the output.
size_t pad(const Padding& padding) {
  const Padding p = padding;
  const size_t row_bytes = p.length * p.value_bytes,
               span = divide_up(row_bytes, kVectorBytes) * kVectorBytes;
  if (row_bytes > 64) return 0;
  using Bytes = Vector<int8_t>;
  const Bytes filler = load<Bytes>(Pattern(p.item, p.item_bytes).bytes);
  Bytes lanes;
  for (size_t lane = 0; lane < kVectorBytes; ++lane) lanes[lane] = int8_t(lane);

  size_t row = 0;
  for (; (p.rows - row) * row_bytes >= span; ++row) {
    const size_t start = p.start(row), kept = p.kept(row, start) * p.value_bytes;
    if ((p.value_count - start) * p.value_bytes < span) break;
    const Byte* from = p.values + start * p.value_bytes;
    Byte* to = p.out + row * row_bytes;
    prefetch(to, kStreamAhead);
    for (size_t at = 0; at < span; at += kVectorBytes) {
      store(to + at, Bytes(lanes < int8_t(kept - at) ? load<Bytes>(from + at) : filler));
    }
  }
  return row;
}

template <size_t kBytes>
void move_items(const Transfer& transfer) {
  walk_items<kBytes, true>(transfer, [](Byte* to, const Byte* from)
                                         STREW_LAMBDA { __builtin_memcpy(to, from, kBytes); });
}

// Whole pieces, of which the last overlaps the one before: fewer branches than halving the rest.
template <size_t kPiece>
void move_pieces(const Transfer& transfer) {
  const size_t last = transfer.row_bytes - kPiece;
  walk_rows<true>(transfer, [=](Byte* to, const Byte* from) STREW_LAMBDA {
    size_t at = 0;
    do {
      Piece<uint8_t, kPiece>(from + at).write(to + at);
    } while ((at += kPiece) < last);
    Piece<uint8_t, kPiece>(from + last).write(to + last);
  });
}

void move(const Transfer& transfer) {
  const size_t bytes = transfer.row_bytes;
  switch (bytes) {
    case 1: return move_items<1>(transfer);
    case 2: return move_items<2>(transfer);
    case 4: return move_items<4>(transfer);
    case 8: return move_items<8>(transfer);
    case 12: return move_items<12>(transfer);
    case 16: return move_items<16>(transfer);
    case 32: return move_items<32>(transfer);
  }
  if (bytes > kStreamAhead) {
    return walk_rows(transfer, [=](Byte* to, const Byte* from) { copy(to, from, bytes); });
  }
  if (bytes >= 256) return move_pieces<64>(transfer);
  if (bytes > 32) return move_pieces<32>(transfer);
  if (bytes > 16) return move_pieces<16>(transfer);
  walk_rows(transfer,
            [=](Byte* to, const Byte* from) STREW_LAMBDA { copy_short(to, from, bytes); });
}

template <class Word>
void interleave_words(Byte* bytes, const Byte* __restrict from, size_t stride, size_t count) {
  Word* __restrict to = reinterpret_cast<Word*>(bytes);
  constexpr size_t kLine = kCacheLine / sizeof(Word);
  const auto copy_columns = [&](size_t first, size_t columns) STREW_LAMBDA {
#pragma GCC unroll 1
    for (size_t i = 0; i < columns; ++i) {
#pragma GCC unroll 8
      for (size_t row = 0; row < kInterleaved; ++row) {
        to[(first + i) * kInterleaved + row] =
            load<Word>(from + row * stride + (first + i) * sizeof(Word));
      }
    }
  };
  size_t first = 0;
  for (; first + kLine <= count; first += kLine) {
    for (size_t row = 0; row < kInterleaved; ++row) {
      hint(from + row * stride + first * sizeof(Word), kStreamAhead / 4);
    }
    copy_columns(first, kLine);
  }
  for (; first < count; ++first) copy_columns(first, 1);
}

void interleave(Byte* to, const Byte* from, size_t stride, size_t count, size_t item_bytes) {
  switch (item_bytes) {
    case 1: return interleave_words<uint8_t>(to, from, stride, count);
    case 2: return interleave_words<uint16_t>(to, from, stride, count);
    case 4: return interleave_words<uint32_t>(to, from, stride, count);
    default: return interleave_words<uint64_t>(to, from, stride, count);
  }
}

}  // namespace
}  // namespace strew::STREW_TARGET
