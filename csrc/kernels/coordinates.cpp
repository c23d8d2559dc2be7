// Kernels on the coordinates of sparse arrays, whose dense size may be beyond any address.
// The indices are int32, int64 or uint64.
#include "indexing.h"
#include "kernels.h"
#include "record_sorter.h"

namespace strew {
namespace {

struct Coordinates {
  const Byte* data;
  const int64_t* dims;
  size_t rank;
  bool narrow;

  explicit Coordinates(const Indexing& indexing)
      : data(indexing.data()),
        dims(indexing.dims()),
        rank(indexing.depth()),
        narrow(indexing.type() == Type::kI32) {}

  STREW_INLINE uint64_t at(size_t entry, size_t axis) const { return at(entry, axis, rank); }
  STREW_INLINE uint64_t at(size_t entry, size_t axis, size_t known_rank) const {
    const size_t i = entry * known_rank + axis;
    return narrow ? uint64_t(read_once(reinterpret_cast<const int32_t*>(data) + i))
                  : read_once(reinterpret_cast<const uint64_t*>(data) + i);
  }
};

// The bits that hold any number below `size`.
unsigned bits_for(uint64_t size) { return size ? bit_width(size - 1) : 0; }

// A key and a position in one word, where they fit: half the memory to move.
struct Packed {
  uint64_t key;
  static Packed make(uint64_t key, size_t position, unsigned low) {
    return {key << low | position};
  }
  size_t position(unsigned low) const { return size_t(key & ((uint64_t{1} << low) - 1)); }
};

struct Pair {
  uint64_t key, place;
  static Pair make(uint64_t key, size_t position, unsigned) { return {key, position}; }
  size_t position(unsigned) const { return size_t(place); }
};

// A loop's own copy of the sizes and widths of a key's fields, which can stay in registers.
template <size_t kRank>
struct Fields {
  uint64_t size[kRank ? kRank : kMostAxes];
  unsigned bits[kRank ? kRank : kMostAxes];

  STREW_INLINE Fields(const Coordinates& coordinates, const unsigned* widths) {
    for (size_t axis = 0; axis < (kRank ? kRank : coordinates.rank); ++axis) {
      size[axis] = uint64_t(coordinates.dims[axis]);
      bits[axis] = widths[axis];
    }
  }
};

struct Sorted {
  int64_t *distinct, *order, *ranks;
};

// A key holds the coordinates as bit fields, which unpack without division. If they need more
// than 64 bits, the axes are sorted in groups, from the last group to the first.
// A kRank of 0 means any rank; any other also says that one group is enough.
template <class Item, size_t kRank>
Status sort_entries(Host& host, const Indexing& indexing, const unsigned* bits, unsigned low,
                    Sorted out) {
  const Coordinates coordinates(indexing);
  const size_t count = indexing.count, rank = kRank ? kRank : coordinates.rank;
  const RecordSorter<Item, size_t> sorter(host, host.workers(uint64_t{count} * 64), false, low);
  Item *records = host.scratch<Item>(count), *spare = host.scratch<Item>(count);
  if (host.shortage().failed()) return host.shortage();
  const uint64_t bytes = indexing.bytes() + uint64_t{count} * 32;

  size_t groups = 0, last = rank;
  do {
    size_t first = last;
    unsigned used = 0;
    while (first > 0 && used + bits[first - 1] <= 64) used += bits[--first];
    Flag bad, unsorted;
    host.parallel_ranges(count, bytes, [&, low](size_t begin, size_t end) {
      const Coordinates c = coordinates;
      const Fields<kRank> fields(c, bits);
      const size_t from = kRank ? 0 : first, to = kRank ? kRank : last;
      const bool again = !kRank && groups;
      Item* const items = records;
      bool outside = false, falls = false;
      uint64_t before = 0;
      for (size_t i = begin; i < end; ++i) {
        const size_t entry = again ? items[i].position(low) : i;
        if constexpr (kRank > 0) hint(c.data, i * kRank * (c.narrow ? 4 : 8) + kStreamAhead);
        hint(items + i, kStreamAhead);
        uint64_t key = 0;
        for (size_t axis = from; axis < to; ++axis) {
          const uint64_t value = c.at(entry, axis, kRank ? kRank : c.rank);
          outside |= value >= fields.size[axis];
          key = key << fields.bits[axis] | value;
        }
        falls |= key < before;
        before = key;
        items[i] = Item::make(key, entry, low);
      }
      if (outside) bad.raise();
      if (falls) unsorted.raise();
    });
    if (bad.raised()) return indexing.failure(host);
    // Each range ascends; if they also join up, there is nothing to sort.
    bool ascends = !unsorted.raised();
    for (size_t i = 1; ascends && i < count; ++i) ascends = records[i - 1].key <= records[i].key;
    if (!ascends && sorter.select(records, spare, count, 0, count) == spare) {
      Item* const sorted = spare;
      spare = records;
      records = sorted;
    }
    ++groups;
    last = first;
  } while (last > 0);

  const Item* const items = records;
  const bool whole_keys = groups == 1;
  constexpr size_t kMostTasks = 256;
  const size_t workers = host.workers(bytes), tasks = min(Host::tasks_for(workers), kMostTasks);
  size_t firsts[kMostTasks + 1] = {};
  const auto key_differs = [items, low](size_t i) STREW_LAMBDA {
    return i == 0 || (items[i].key ^ items[i - 1].key) >> low;
  };
  host.parallel(tasks, workers, [&](size_t task, size_t) {
    const auto differs = key_differs;
    size_t found = 0;
    for (size_t i = share(count, task, tasks), end = share(count, task + 1, tasks); i < end; ++i) {
      bool is_new = differs(i);
      if (!kRank && !whole_keys) {
        for (size_t axis = 0; axis < rank && !is_new; ++axis) {
          is_new = coordinates.at(items[i].position(low), axis) !=
                   coordinates.at(items[i - 1].position(low), axis);
        }
        out.ranks[i] = is_new;
      }
      found += is_new;
    }
    firsts[task + 1] = found;
  });
  for (size_t task = 0; task < tasks; ++task) firsts[task + 1] += firsts[task];
  host.parallel(tasks, workers, [&](size_t task, size_t) {
    const auto differs = key_differs;
    const Fields<kRank> fields(coordinates, bits);
    const Sorted to = out;
    const Item* const sorted = items;
    const size_t axes = kRank ? kRank : rank;
    const unsigned shift = low;
    const bool whole = kRank || whole_keys;
    size_t next = firsts[task];
    for (size_t i = share(count, task, tasks), end = share(count, task + 1, tasks); i < end; ++i) {
      const size_t entry = sorted[i].position(shift);
      hint(sorted + i, kStreamAhead);
      hint(to.distinct + next * axes, kStreamAhead);
      hint(to.order + i, kStreamAhead);
      hint(to.ranks + i, kStreamAhead);
      if (whole ? differs(i) : to.ranks[i]) {
        uint64_t key = sorted[i].key >> shift;
        for (size_t axis = axes; axis-- > 0; key >>= fields.bits[axis]) {
          const uint64_t field = key & ((uint64_t{1} << fields.bits[axis]) - 1);
          to.distinct[next * axes + axis] = int64_t(whole ? field : coordinates.at(entry, axis));
        }
        ++next;
      }
      to.order[i] = int64_t(entry);
      to.ranks[i] = int64_t(next - 1);
    }
  });
  return success(firsts[tasks]);
}

}  // namespace

Status sort_indices(Host& host, Arguments& arguments) {
  const Indexing indexing(host.loops, arguments);
  const Sorted out = {arguments.array<int64_t>(), arguments.array<int64_t>(),
                      arguments.array<int64_t>()};
  unsigned bits[kMostAxes], total = 0;
  for (size_t axis = 0; axis < indexing.depth(); ++axis) {
    total += bits[axis] = bits_for(uint64_t(indexing.dims()[axis]));
  }
  const unsigned low = bits_for(indexing.count);
  if (total + low > 64) return sort_entries<Pair, 0>(host, indexing, bits, 0, out);
  switch (indexing.depth()) {
    case 1: return sort_entries<Packed, 1>(host, indexing, bits, low, out);
    case 2: return sort_entries<Packed, 2>(host, indexing, bits, low, out);
    case 3: return sort_entries<Packed, 3>(host, indexing, bits, low, out);
    default: return sort_entries<Packed, 0>(host, indexing, bits, low, out);
  }
}

// Writes [rank, count] from [count, rank]. Gives 1 if each entry comes after the one before it.
Status split_coordinates(Host& host, Arguments& arguments) {
  const Indexing indexing(host.loops, arguments);
  int64_t* const out = arguments.array<int64_t>();
  const size_t count = indexing.count;
  Flag bad, unordered;
  host.parallel_ranges(count, 2 * indexing.bytes(), [&](size_t begin, size_t end) {
    const Coordinates from(indexing);
    for (size_t stop; begin < end; begin = stop) {
      stop = min(begin + kBlock, end);
      bool rises[kBlock] = {begin == 0};  // By the axes so far, from the last one back.
      for (size_t axis = from.rank; axis-- > 0;) {
        const uint64_t size = uint64_t(from.dims[axis]);
        int64_t* const column = out + axis * count;
        uint64_t before = from.at(begin - (begin > 0), axis), highest = 0;
        for (size_t i = begin; i < stop; ++i) {
          hint(from.data, ((stop + axis * kBlock / from.rank) * from.rank + i - begin) *
                              (from.narrow ? 4 : 8));
          hint(column + i, kStreamAhead);
          const uint64_t value = from.at(i, axis);
          rises[i - begin] = value + rises[i - begin] > before;
          highest = max(highest, value);
          column[i] = int64_t(before = value);
        }
        if (highest >= size) bad.raise();
      }
      Byte all = 1;
      for (size_t i = 0; i < stop - begin; ++i) all &= Byte(rises[i]);
      if (!all) unordered.raise();
    }
  });
  return bad.raised() ? Status{Problem::kUnsure} : success(!unordered.raised());
}

Status sparse_reshape(Host& host, Arguments& arguments) {
  const Indexing indexing(host.loops, arguments);
  const size_t rank = arguments.size();
  const int64_t* dims = arguments.words(rank);
  int64_t* out = arguments.array<int64_t>();

  Flag bad;
  host.parallel_ranges(indexing.count, indexing.bytes() + uint64_t{indexing.count} * rank * 16,
                       [&](size_t i, size_t end) {
                         const Coordinates from(indexing);
                         for (; i < end; ++i) {
                           uint64_t flat = 0;
                           for (size_t axis = 0; axis < from.rank; ++axis) {
                             const uint64_t value = from.at(i, axis);
                             if (value >= uint64_t(from.dims[axis])) return bad.raise();
                             flat = flat * uint64_t(from.dims[axis]) + value;
                           }
                           for (size_t axis = rank; axis-- > 1;) {
                             const uint64_t size = uint64_t(dims[axis]);
                             // Many processors divide 32-bit numbers several times faster.
                             const uint64_t rest = (flat | size) >> 32
                                                       ? flat / size
                                                       : uint32_t(flat) / uint32_t(size);
                             out[i * rank + axis] = int64_t(flat - rest * size);
                             flat = rest;
                           }
                           if (rank) out[i * rank] = int64_t(flat);
                         }
                       });
  return bad.raised() ? indexing.failure(host) : Status{};
}

}  // namespace strew
