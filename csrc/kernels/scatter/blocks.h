// Reading a part's updates as blocks of checked ids.
#pragma once

#include "job.h"

namespace strew {

inline void reverse(Id* ids, size_t count) {
  for (size_t i = 0, j = count; i + 1 < j; ++i) {
    const Id id = ids[i];
    ids[i] = ids[--j];
    ids[j] = id;
  }
}

// Each change of id is a mispredicted branch, which narrow rows take longer to pay for.
inline bool ScatterJob::mostly_repeat(size_t count, size_t repeats) const {
  return (count - repeats) * (row_bytes() < kCacheLine ? 16 : 4) <= count;
}

template <class Body>
void ScatterJob::each_page(const Pile& pile, Body body) const {
  alignas(kCacheLine) Id ids[kBlock], positions[kBlock];
  const bool backwards = reduce == Reduce::kFirst;
  const size_t record_bytes = 4 + source_stride;
  for (const Page *page = backwards ? pile.last : pile.first, *after; page; page = after) {
    after = backwards ? page->previous : page->next;
    const Byte* const records = page->records();
    const size_t count = page->count;
    Block block = {ids, nullptr, nullptr, source, 0, 0, count};
    if (!scalar) {
      block.values = records + 4;
      block.stride = record_bytes;
    }
    if (after) {
      block.upcoming = reinterpret_cast<const Byte*>(after);
      block.upcoming_step = record_bytes;
    }
    block.repeats = mostly_repeat(count, loops.unpack(records, record_bytes, count, ids));
    if (backwards) {
      reverse(ids, count);
      for (size_t i = 0; i < count; ++i) positions[i] = count - 1 - i;
      block.positions = positions;
    }
    body(block);
  }
}

// Calls body(block) on the part's updates in order. For `first` it goes backwards, so that plain
// overwriting leaves the first update.
template <class Body>
Outcome ScatterJob::each_block(const Part& part, Body body) const {
  if (part.pile.first) {
    each_page(part.pile, body);
    return Outcome::kDone;
  }
  alignas(kCacheLine) Id ids[kBlock], positions[kBlock], listed[kBlock];
  const bool backwards = reduce == Reduce::kFirst;
  for (size_t done = 0, total = part.end - part.begin; done < total;) {
    const size_t length = min(kBlock, total - done);
    const size_t first = backwards ? part.end - done - length : part.begin + done;
    done += length;

    Decoded decoded = targets.decode(first, length, ids);
    if (rows.present() && decoded != Decoded::kBadIndex) {
      decoded = max(decoded, rows.decode(first, length, listed));
      if (decoded != Decoded::kBadIndex && !loops.survey(listed, length, 0, rows.cells).inside) {
        for (size_t i = 0; i < length; ++i) ids[i] = listed[i] < rows.cells ? ids[i] : kDropped;
      }
    }
    if (decoded == Decoded::kBadIndex) return Outcome::kBadIndex;

    Block block = {ids, nullptr, listed, source, source_stride, first, length};
    if (!rows.present()) {
      block.rows = nullptr;
      block.values += first * source_stride;
    }
    const Indexing& next = rows.present() ? rows : targets;
    if (!backwards && total - done >= kBlock) block.upcoming = next.address(first + length);
    Survey survey = {false, 0};
    if (part.exclusive) survey = loops.survey(ids, length, part.low, part.high);
    if (!survey.inside || backwards) {
      size_t dropped = 0;
      for (size_t i = 0; part.exclusive && i < length; ++i) dropped += ids[i] == kDropped;
      block.count = loops.select(ids, length, part.low, part.high, positions);
      if (part.exclusive && block.count + dropped != length) return Outcome::kStray;
      if (block.count == 0) continue;
      block.positions = positions;
      for (size_t i = 0; block.rows && i < block.count; ++i) listed[i] = listed[positions[i]];
      if (backwards) {
        reverse(ids, block.count);
        reverse(positions, block.count);
        if (block.rows) reverse(listed, block.count);
      }
      // Runs among a thread's share of unordered ids are too rare to look for in narrow rows.
      survey = part.exclusive || row_bytes() >= 32
                   ? loops.survey(ids, block.count, part.low, part.high)
                   : Survey{};
    }
    block.repeats = mostly_repeat(block.count, survey.repeats);
    if (block.upcoming) {
      const uint32_t bytes = uint32_t(kBlock * next.list_bytes());
      block.upcoming_step = min<size_t>(kCacheLine, bytes / uint32_t(block.count));
    }
    body(block);
  }
  return Outcome::kDone;
}

}  // namespace strew
