// Loops that make and sift ids.
#pragma once

#include "loops.h"
#include "vector.h"

namespace strew::STREW_TARGET {
namespace {

// A kDepth of 0 means any depth. As unsigned, a negative coordinate is huge, so one comparison
// checks both bounds.
template <class Index, size_t kDepth>
bool ravel(const Byte* bytes, size_t count, const int64_t* __restrict dims, size_t any_depth,
           Id* __restrict ids) {
  const Index* __restrict coordinates = reinterpret_cast<const Index*>(bytes);
  const size_t depth = kDepth ? kDepth : any_depth;
  // Where ids have 32 bits, so can the comparison, which doubles the lanes of a vector.
  constexpr bool kNarrow = sizeof(Id) == 4 && kSame<Index, int32_t>;
  Id any_bad = 0;
  for (size_t i = 0; i < count; ++i) {
    Id id = 0, bad = 0;
    for (size_t axis = 0; axis < depth; ++axis) {
      const uint64_t coordinate = uint64_t(coordinates[i * depth + axis]),
                     size = uint64_t(dims[axis]);
      const bool outside =
          kNarrow ? Id(coordinate) >= Id(min(size, uint64_t{1} << 31)) : coordinate >= size;
      bad |= outside ? kDropped : 0;
      id = id * Id(dims[axis]) + Id(coordinate);
    }
    ids[i] = id | bad;
    any_bad |= bad;
  }
  return !any_bad;
}

RavelLoop choose_ravel(Type type, size_t depth) {
  return visit_integer(type, [&](auto tag) -> RavelLoop {
    using Index = decltype(tag);
    if constexpr (sizeof(Index) >= 4) {
      if (depth == 2) return ravel<Index, 2>;
      if (depth == 3) return ravel<Index, 3>;
    }
    return depth == 1 ? ravel<Index, 1> : ravel<Index, 0>;
  });
}

// Most indices that wrap lie within one size of the range, and need no division.
template <class Index>
bool bend(const Index* __restrict indices, size_t count, bool wraps, uint64_t size,
          Id* __restrict ids) {
  const int64_t bound = int64_t(size);
  const auto read = [=](size_t i) STREW_LAMBDA {
    return kSame<Index, uint64_t> ? int64_t(min<uint64_t>(uint64_t(indices[i]), INT64_MAX))
                                  : int64_t(indices[i]);
  };
  if (!wraps) {
    for (size_t i = 0; i < count; ++i) ids[i] = Id(min(max<int64_t>(read(i), 0), bound - 1));
    return true;
  }
  uint64_t outside = 0;
  for (size_t i = 0; i < count; ++i) {
    const int64_t index = read(i);
    const uint64_t id = uint64_t(index < 0        ? index + bound
                                 : index >= bound ? index - bound
                                                  : index);
    ids[i] = id < size ? Id(id) : kDropped;
    outside |= id >= size;
  }
  return !outside;
}

bool bend_any(Type type, const Byte* indices, size_t count, Mode mode, uint64_t size, Id* ids) {
  return visit_integer(type, [&](auto tag) {
    return bend(reinterpret_cast<const decltype(tag)*>(indices), count, mode == Mode::kWrap, size,
                ids);
  });
}

void offset(Id* ids, size_t count, Id first, Id step) {
  for (size_t i = 0; i < count; ++i, first += step) {
    ids[i] = (ids[i] + first) | (ids[i] == kDropped ? kDropped : 0);
  }
}

Survey survey(const Id* ids, size_t count, Id low, Id high) {
  Id outside = ids[0] - low >= high - low, repeats = 0;
  for (size_t i = 1; i < count; ++i) {
    outside |= ids[i] - low >= high - low;
    repeats += ids[i] == ids[i - 1];
  }
  return {!outside, repeats};
}

size_t unpack(const Byte* __restrict records, size_t record_bytes, size_t count,
              Id* __restrict ids) {
  if (record_bytes == 8) {
    // All targets are little-endian, and whole words need no shuffle.
    for (size_t i = 0; i < count; ++i) ids[i] = Id(load<uint64_t>(records + i * 8) & 0xFFFFFFFF);
  } else {
    for (size_t i = 0; i < count; ++i) ids[i] = load<uint32_t>(records + i * record_bytes);
  }
  return survey(ids, count, 0, 0).repeats;
}

// The largest of some values, which are at least `least`. Several maxima hide each one's latency.
template <class T, class Read>
STREW_INLINE T largest(size_t count, T least, Read read) {
  constexpr size_t kMaxima = 4 * kVectorBytes / sizeof(T);
  T most[kMaxima];
  for (T& lane : most) lane = least;
  size_t i = 0;
  for (; i + kMaxima <= count; i += kMaxima) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < kMaxima; ++lane) most[lane] = max(most[lane], read(i + lane));
  }
  for (; i < count; ++i) least = max(least, read(i));
  for (const T lane : most) least = max(least, lane);
  return least;
}

uint64_t count_ids(Type type, const Byte* bytes, size_t count) {
  return visit_integer(type, [=](auto tag) -> uint64_t {
    using Index = decltype(tag);
    const Index* ids = reinterpret_cast<const Index*>(bytes);
    const Index most = largest(count, ids[0], [=](size_t i) STREW_LAMBDA { return ids[i]; });
    return is_signed(type) && int64_t(most) < 0 ? 0 : min<uint64_t>(uint64_t(most), INT64_MAX) + 1;
  });
}

int64_t longest_row(const int64_t* splits, size_t rows) {
  uint64_t signs = 0, longest = 0;
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t end = uint64_t(splits[row + 1]), length = end - uint64_t(splits[row]);
    signs |= end | length;
    longest = max(longest, length);
  }
  return int64_t(signs) < 0 ? -1 : int64_t(longest);
}

// Without a branch: whether an id belongs to this thread is a coin toss.
size_t select(Id* ids, size_t count, Id low, Id high, Id* positions) {
  size_t kept = 0, i = 0;
#if defined(__AVX512F__)
  using Ids = Vector<Id>;
  for (Ids at = {0, 1, 2, 3, 4, 5, 6, 7}; i + 8 <= count; i += 8, at += 8) {
    const Ids block = load<Ids>(ids + i);
    const __mmask8 mine =
        _mm512_cmplt_epu64_mask(__m512i(block - low), __m512i(Ids{} + (high - low)));
    store(ids + kept, _mm512_maskz_compress_epi64(mine, __m512i(block)));
    store(positions + kept, _mm512_maskz_compress_epi64(mine, __m512i(at)));
    kept += size_t(__builtin_popcount(mine));
  }
#endif
  for (; i < count; ++i) {
    const Id id = ids[i];
    ids[kept] = id;
    positions[kept] = i;
    kept += id - low < high - low;
  }
  return kept;
}

}  // namespace
}  // namespace strew::STREW_TARGET
