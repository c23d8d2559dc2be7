// Dealing narrow updates into buckets, each of which has so few cells that they fit in cache.
#pragma once

#include "../indexing.h"

namespace strew {

// Up to kBlock records, in input order. A record is a 32-bit id and then the update's row.
struct alignas(kCacheLine) Page {
  Page *previous, *next;
  size_t count;

  const Byte* records() const { return reinterpret_cast<const Byte*>(this + 1); }
  Byte* records() { return reinterpret_cast<Byte*>(this + 1); }
};

// The pages of one bucket.
struct Pile {
  Page *first = nullptr, *last = nullptr;

  void append(Pile more) {
    if (!more.first) return;
    more.first->previous = last;
    (last ? last->next : first) = more.first;
    last = more.last;
  }
};

class Buckets {
 public:
  static constexpr size_t kWidestRow = 12;

  // `row_bytes` is 0 if every update is the same, and `cell_bytes` is the size of a total.
  Buckets(Host& host, const Indexing& targets, const Byte* rows, size_t row_bytes,
          size_t cell_bytes, size_t workers);

  // False if there is no loop for such rows, or no memory for their copies.
  bool ready() const { return piles_ != nullptr; }
  // Reads each update once. Returns false if an index is bad.
  bool deal();

  size_t count() const { return count_; }
  Id low(size_t bucket) const { return bucket == count_ ? targets_.cells : bucket << shift_; }
  Pile pile(size_t bucket) const { return piles_[bucket]; }

 private:
  template <size_t kRowBytes>
  bool deal_share(size_t task);

  Host& host_;
  const Indexing& targets_;
  const Byte* const rows_;
  const size_t workers_;
  bool (Buckets::*deal_share_)(size_t) = nullptr;
  unsigned shift_ = 0;
  size_t count_ = 0, tasks_ = 0, per_page_ = 0, page_bytes_ = 0, pages_per_task_ = 0;
  Byte* pages_ = nullptr;
  Pile* piles_ = nullptr;  // [tasks, buckets]
};

}  // namespace strew
