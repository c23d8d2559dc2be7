// A stable sort of items by the low bits of their `key()`.
#pragma once

#include "host.h"

namespace strew {

template <class Item>
class RadixSort {
 public:
  // Check `host.shortage()` before sorting.
  RadixSort(Host& host, size_t count)
      : host_(host), count_(count), workers_(min(host.workers(uint64_t{count} * 64), kMostChunks)) {
    while (top_bits_ < kMostTopBits && count >> top_bits_ > host.threshold(4096)) ++top_bits_;
    items = host.scratch<Item>(count);
    spare_ = host.scratch<Item>(count);
    cursors_ = host.scratch<size_t>(workers_ + 1, (size_t{1} << top_bits_) + 1);
  }

  Item* items;

  // Sorts by bits [low, high). One pass deals the items into buckets that fit in cache, by their
  // top bits, and each bucket is then sorted from its lowest digit up.
  void sort(unsigned low, unsigned high) {
    const unsigned bits = min(top_bits_, high - low), shift = high - bits;
    if (bits == 0) return sort_bucket(items, spare_, count_, low, high);
    const size_t buckets = size_t{1} << bits, mask = buckets - 1, chunks = workers_;
    const auto each_chunk = [&](auto body) {
      host_.parallel(chunks, workers_, [&](size_t chunk, size_t) {
        size_t* const cursors = cursors_ + chunk * buckets;
        const Item* const end = items + share(count_, chunk + 1, chunks);
        for (const Item* item = items + share(count_, chunk, chunks); item != end; ++item) {
          body(cursors[item->key() >> shift & mask], *item);
        }
      });
    };
    for (size_t i = 0; i < chunks * buckets; ++i) cursors_[i] = 0;
    each_chunk([](size_t& cursor, Item) { ++cursor; });
    size_t* const starts = cursors_ + chunks * buckets;
    for (size_t bucket = 0, total = 0; bucket < buckets; ++bucket) {
      starts[bucket] = total;
      for (size_t chunk = 0; chunk < chunks; ++chunk) {
        const size_t size = cursors_[chunk * buckets + bucket];
        cursors_[chunk * buckets + bucket] = total;
        total += size;
      }
    }
    starts[buckets] = count_;
    each_chunk([to = spare_](size_t& cursor, Item item) {
      prefetch(to + cursor, kCacheLine);
      to[cursor++] = item;
    });

    Item* const dealt = spare_;
    spare_ = items;
    items = dealt;
    const size_t tasks = min(buckets, 4 * Host::tasks_for(workers_));
    host_.parallel(tasks, workers_, [&](size_t task, size_t) {
      const size_t first = share(buckets, task, tasks), last = share(buckets, task + 1, tasks);
      for (size_t b = first; b < last; ++b) {
        // The task's buckets share one stretch of spare memory, which so stays in cache.
        sort_bucket(items + starts[b], spare_ + starts[first], starts[b + 1] - starts[b], low,
                    shift);
      }
    });
  }

 private:
  static constexpr unsigned kMostTopBits = 11, kMostDigitBits = 9;
  static constexpr size_t kMostChunks = 64, kFew = 32;

  static void sort_bucket(Item* const home, Item* to, size_t count, unsigned low, unsigned high) {
    if (low == high) return;
    if (count <= kFew) {
      for (size_t i = 1; i < count; ++i) {
        const Item item = home[i];
        size_t j = i;
        for (; j > 0 && home[j - 1].key() > item.key(); --j) home[j] = home[j - 1];
        home[j] = item;
      }
      return;
    }
    Item* from = home;
    for (size_t passes = divide_up(high - low, kMostDigitBits); passes > 0; --passes) {
      const unsigned bits = unsigned(divide_up(high - low, passes)), shift = low;
      const size_t mask = (size_t{1} << bits) - 1;
      low += bits;
      size_t cursors[size_t{1} << kMostDigitBits];
      for (size_t digit = 0; digit <= mask; ++digit) cursors[digit] = 0;
      for (size_t i = 0; i < count; ++i) ++cursors[from[i].key() >> shift & mask];
      if (cursors[from[0].key() >> shift & mask] == count) continue;
      for (size_t digit = 0, total = 0; digit <= mask; ++digit) {
        const size_t size = cursors[digit];
        cursors[digit] = total;
        total += size;
      }
      for (size_t i = 0; i < count; ++i) {
        const Item item = from[i];
        to[cursors[item.key() >> shift & mask]++] = item;
      }
      Item* const sorted = to;
      to = from;
      from = sorted;
    }
    if (from != home) __builtin_memcpy(home, from, count * sizeof(Item));
  }

  Host& host_;
  const size_t count_, workers_;
  unsigned top_bits_ = 0;
  Item* spare_;
  size_t* cursors_;
};

}  // namespace strew
