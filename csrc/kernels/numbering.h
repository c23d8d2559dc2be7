// What the tables that number keys in order of first appearance have in common.
#pragma once

#include "host.h"

namespace strew {

constexpr int64_t kAbsent = -1;

// The hash is keyed by a secret that the caller draws at random, so that nobody can prepare keys
// that collide. No result depends on it.
struct Hash {
  uint64_t salt, odd;

  explicit Hash(Arguments& arguments)
      : salt(arguments.next<uint64_t>()), odd(arguments.next<uint64_t>() | 1) {}

  STREW_INLINE uint64_t operator()(uint64_t key) const {
    key = (key ^ salt) * 0x9E3779B97F4A7C15;
    return (key ^ key >> 32) * odd;
  }
};

// What looking up one key in a hash table costs, as bytes streamed.
constexpr uint64_t kProbeBytes = 48;

// The outputs of Unique. `counts` may be null.
struct Numbering {
  int64_t *inverse, *firsts, *counts;

  explicit Numbering(Arguments& arguments)
      : inverse(arguments.array<int64_t>()),
        firsts(arguments.array<int64_t>()),
        counts(arguments.array<int64_t>()) {}
};

// Numbers `length` keys, each of which costs `key_bytes` to look up. The table has:
//   size                                   How many keys it holds.
//   add(begin, end, numbers, only_absent)  Numbers a block of keys, and adds those that are new.
//                                          With `only_absent` it may skip those that `find` has
//                                          numbered. Returns false if there is no memory.
//   find(begin, end, numbers)              Numbers a block without changing the table, with kAbsent
//                                          for a new key. Returns whether there was none.
//
// Only one thread can add keys in order. But once most are known, all threads can look a round of
// them up, and leave it just the new ones.
template <class Table>
Status number_keys(Host& host, Table& table, size_t length, uint64_t key_bytes, Numbering out) {
  bool* const complete = host.scratch<bool>(length / kBlock + 1);
  if (!complete) return host.shortage();
  bool mostly_known = false;
  for (size_t begin = 0, end; begin < length; begin = end) {
    const size_t round = max(host.threshold(mostly_known ? 16 << 10 : 1 << 10), begin / 8);
    end = begin + min(round, length - begin);
    const size_t before = table.size, blocks = divide_up(end - begin, kBlock);
    const auto edge = [=](size_t block) { return min(begin + block * kBlock, end); };
    if (mostly_known) {
      host.parallel_ranges(blocks, (end - begin) * key_bytes, [&](size_t block, size_t last) {
        for (; block < last; ++block) {
          complete[block] = table.find(edge(block), edge(block + 1), out.inverse);
        }
      });
    }
    for (size_t block = 0; block < blocks; ++block) {
      if (mostly_known && complete[block]) continue;
      if (!table.add(edge(block), edge(block + 1), out.inverse, mostly_known)) {
        return host.shortage();
      }
    }
    // Sorted keys are few, but all new to their round. A sample of the round's numbers shows that.
    size_t sampled = 0, recent = 0;
    for (size_t i = begin; i < end; i += (end - begin) / 32 + 1, ++sampled) {
      recent += size_t(out.inverse[i]) >= before;
    }
    mostly_known = (table.size - before) * 3 < end - begin && recent * 2 < sampled;
  }
  if (out.counts) {
    for (size_t i = 0; i < table.size; ++i) out.counts[i] = 0;
    for (size_t i = 0; i < length; ++i) ++out.counts[out.inverse[i]];
  }
  return success(table.size);
}

// Lists the places in a block where wanted(i) holds, with no branch, and gives how many there are.
template <class Wanted>
STREW_INLINE size_t list_places(size_t count, uint16_t* places, Wanted wanted) {
  size_t listed = 0, i = 0;
  // Some processors make a load wait until the address of every earlier store is known.
  for (; i + 4 <= count; i += 4) {
    const bool found[] = {wanted(i), wanted(i + 1), wanted(i + 2), wanted(i + 3)};
    for (size_t j = 0; j < 4; listed += found[j++]) places[listed] = uint16_t(i + j);
  }
  for (; i < count; listed += wanted(i++)) places[listed] = uint16_t(i);
  return listed;
}

STREW_INLINE size_t list_absent(const int64_t* numbers, size_t count, uint16_t* places) {
  return list_places(count, places, [=](size_t i) STREW_LAMBDA { return numbers[i] == kAbsent; });
}

STREW_INLINE bool none_absent(const int64_t* numbers, size_t count) {
  int64_t signs = 0;
  for (size_t i = 0; i < count; ++i) signs |= numbers[i];
  return signs >= 0;
}

STREW_INLINE void replace_absent(int64_t* numbers, size_t count, int64_t value) {
  for (size_t i = 0; value != kAbsent && i < count; ++i) {
    numbers[i] ^= (numbers[i] ^ value) & numbers[i] >> 63;
  }
}

}  // namespace strew
