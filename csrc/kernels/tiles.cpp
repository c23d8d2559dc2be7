#include "tiles.h"

namespace strew {

bool looks_ordered(const Indexing& targets, size_t unit) {
  constexpr size_t kSamples = 16;
  size_t last = 0, seen = 0;
  for (size_t sample = 0; sample < 2 * kSamples; ++sample) {
    const Id id = targets.probe(share(targets.count - 1, sample / 2, kSamples) + sample % 2);
    if (id == kDropped) continue;
    if (id / unit < last) return false;
    last = id / unit;
    ++seen;
  }
  return seen > 0;
}

Id next_id(const Indexing& targets, size_t position, size_t end) {
  if (const Id id = targets.probe(position); id != kDropped) return id;
  constexpr size_t kStep = 64;
  Id ids[kStep];
  // A long stretch of dropped ids is taken for padding at the end.
  for (end = min(end, position + 4 * kStep); position < end; position += kStep) {
    const size_t length = min(kStep, end - position);
    if (targets.decode(position, length, ids) == Decoded::kBadIndex) break;
    for (size_t i = 0; i < length; ++i) {
      if (ids[i] != kDropped) return ids[i];
    }
  }
  return kDropped;
}

size_t first_reaching(const Indexing& targets, size_t begin, size_t end, Id cell) {
  const size_t limit = end;
  for (size_t step = 64; step < end - begin; step *= 2) {
    if (next_id(targets, begin + step, limit) >= cell) {
      end = begin + step;
      break;
    }
    begin += step;
  }
  while (begin < end) {
    const size_t middle = begin + (end - begin) / 2;
    if (next_id(targets, middle, limit) >= cell) {
      end = middle;
    } else {
      begin = middle + 1;
    }
  }
  return begin;
}

void sort(Id* ids, size_t count) {
  for (size_t i = 1; i < count; ++i) {
    const Id id = ids[i];
    size_t j = i;
    for (; j > 0 && ids[j - 1] > id; --j) ids[j] = ids[j - 1];
    ids[j] = id;
  }
}

}  // namespace strew
