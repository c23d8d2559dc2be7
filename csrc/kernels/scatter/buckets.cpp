#include "buckets.h"

namespace strew {
namespace {

constexpr size_t kBucketBytes = 256 << 10;
// The line that each bucket is writing must stay in cache too.
constexpr size_t kMostBuckets = 512;

}  // namespace

Buckets::Buckets(Host& host, const Indexing& targets, const Byte* rows, size_t row_bytes,
                 size_t cell_bytes, size_t workers)
    : host_(host), targets_(targets), rows_(rows), workers_(workers) {
  switch (row_bytes) {
    case 0: deal_share_ = &Buckets::deal_share<0>; break;
    case 4: deal_share_ = &Buckets::deal_share<4>; break;
    case 8: deal_share_ = &Buckets::deal_share<8>; break;
    case 12: deal_share_ = &Buckets::deal_share<12>; break;
    default: return;
  }
  if (uint64_t{targets.cells} >> 32) return;
  while ((cell_bytes << shift_) * 2 <= host.threshold(kBucketBytes) ||
         (targets.cells - 1) >> shift_ >= kMostBuckets) {
    ++shift_;
  }
  count_ = ((targets.cells - 1) >> shift_) + 1;
  per_page_ = max<size_t>(host.threshold(kBlock), 3);
  page_bytes_ = sizeof(Page) + divide_up(per_page_ * (4 + row_bytes), kCacheLine) * kCacheLine;
  // Each task leaves a page of each bucket unfinished, so more tasks than this would be wasteful.
  const size_t most_tasks = max(targets.count / (count_ * per_page_), workers);
  tasks_ = min(workers == 1 ? 1 : 4 * workers, most_tasks);
  pages_per_task_ = divide_up(targets.count, tasks_) / per_page_ + count_ + 1;
  pages_ = host.spare<Byte>(uint64_t{tasks_} * pages_per_task_, page_bytes_);
  if (pages_) piles_ = host.spare<Pile>(tasks_, count_);
}

bool Buckets::deal() {
  Flag bad;
  host_.parallel(tasks_, workers_, [&](size_t task, size_t) {
    if (!bad.raised() && !(this->*deal_share_)(task)) bad.raise();
  });
  if (bad.raised()) return false;
  for (size_t task = 1; task < tasks_; ++task) {
    for (size_t bucket = 0; bucket < count_; ++bucket) {
      piles_[bucket].append(piles_[task * count_ + bucket]);
    }
  }
  return true;
}

template <size_t kRowBytes>
bool Buckets::deal_share(size_t task) {
  constexpr size_t kRecordBytes = 4 + kRowBytes;
  Pile* const piles = piles_ + task * count_;
  Byte* unused = pages_ + task * pages_per_task_ * page_bytes_;
  struct Cursor {
    Byte *at, *end;
  } cursors[kMostBuckets];
  for (size_t bucket = 0; bucket < count_; ++bucket) {
    piles[bucket] = {};
    cursors[bucket] = {nullptr, nullptr};
  }
  const auto turn_page = [&](size_t bucket) {
    Page* const page = reinterpret_cast<Page*>(unused);
    unused += page_bytes_;
    *page = {nullptr, nullptr, per_page_};
    piles[bucket].append({page, page});
    prefetch(page->records(), kCacheLine);
    return Cursor{page->records(), page->records() + per_page_ * kRecordBytes};
  };

  alignas(kCacheLine) Id ids[kBlock];
  const size_t end = share(targets_.count, task + 1, tasks_), cells = targets_.cells;
  const size_t index_step = targets_.list_bytes();
  const unsigned shift = shift_;
  for (size_t begin = share(targets_.count, task, tasks_); begin < end; begin += kBlock) {
    const size_t length = min(kBlock, end - begin);
    if (targets_.decode(begin, length, ids) == Decoded::kBadIndex) return false;
    const Byte* const rows = rows_ + begin * kRowBytes;
    const Byte* const upcoming = targets_.address(begin + length);
    for (size_t i = 0; i < length; ++i) {
      const Id id = ids[i];
      if (__builtin_expect(id >= cells, 0)) continue;
      Cursor& cursor = cursors[id >> shift];
      if (__builtin_expect(cursor.at == cursor.end, 0)) cursor = turn_page(id >> shift);
      Byte* const record = cursor.at;
      cursor.at = record + kRecordBytes;
      hint(upcoming, i * index_step);
      hint(rows, i * kRowBytes + kStreamAhead);
      hint(record, 2 * kCacheLine);
      store(record, uint32_t(id));
      __builtin_memcpy(record + 4, rows + i * kRowBytes, kRowBytes);
    }
  }
  for (size_t bucket = 0; bucket < count_; ++bucket) {
    if (Page* const page = piles[bucket].last) {
      page->count = size_t(cursors[bucket].at - page->records()) / kRecordBytes;
    }
  }
  return true;
}

}  // namespace strew
