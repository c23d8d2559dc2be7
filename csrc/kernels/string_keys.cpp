// Unique and Lookup of strings: a hash table that reads their bytes where they lie.
#include "kernels.h"
#include "numbering.h"
#include "string_column.h"

namespace strew {
namespace {

// A string of up to kShort bytes is its own key, with its size in the top byte. A longer one's key
// is its address, then its size with kLong set.
struct Key {
  uint64_t low, high;
};
constexpr size_t kShort = 15;
constexpr uint64_t kLong = uint64_t{1} << 63;

// A window on these keeps the first bytes of a key.
constexpr Byte kKeep[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                            255, 255, 255, 255, 255, 255, 255, 255};

// Both halves of the full product, so that every bit of the factors counts.
STREW_INLINE uint64_t mix(uint64_t a, uint64_t b) {
#if defined(__SIZEOF_INT128__) && !defined(__wasm__)
  const __uint128_t product = __uint128_t(a) * b;
  return uint64_t(product) ^ uint64_t(product >> 64);
#else
  const uint64_t a0 = uint32_t(a), a1 = a >> 32, b0 = uint32_t(b), b1 = b >> 32;
  return (a * b) ^ (a1 * b1 + (a1 * b0 >> 32) + (a0 * b1 >> 32));
#endif
}

STREW_INLINE uint32_t tag_of(Hash hash, uint64_t low, uint64_t high) {
  return uint32_t(mix(low ^ hash.salt, high ^ hash.odd) * 0x9E3779B97F4A7C15 >> 32);
}

// Of more than kShort bytes. The last reads overlap the ones before them.
uint32_t tag_of_long(Hash hash, const Byte* bytes, size_t size) {
  uint64_t even = hash.odd, odd = hash.salt * hash.odd;
  const auto absorb = [&](uint64_t& state, size_t at) STREW_LAMBDA {
    state = mix(load<uint64_t>(bytes + at) ^ hash.salt, load<uint64_t>(bytes + at + 8) ^ state);
  };
  size_t at = 0;
  for (; at + 32 < size; at += 32) {
    hint(bytes + at, kStreamAhead);
    absorb(even, at);
    absorb(odd, at + 16);
  }
  hint(bytes + at, kStreamAhead);
  absorb(even, min(at, size - 16));
  absorb(odd, size - 16);
  return tag_of(hash, even, odd + size);
}

STREW_INLINE bool same_long(const Byte* a, const Byte* b, size_t size) {
  typedef uint64_t Words __attribute__((vector_size(16)));
  const auto compare = [=](size_t at)
                           STREW_LAMBDA { return load<Words>(a + at) ^ load<Words>(b + at); };
  if (a == b) return true;
  Words difference = compare(size - 16);
  size_t at = 0;
  for (; at + 32 < size; at += 32) difference |= compare(at) | compare(at + 16);
  difference |= compare(min(at, size - 16));
  return !(difference[0] | difference[1]);
}

// Up to kBlock strings of a column, with their hashes.
struct Block {
  const StringColumn& column;
  size_t count = 0, long_count = 0;
  Key keys[kBlock];
  uint32_t tags[kBlock];
  uint16_t
      longs[kBlock];  // Where the long strings are. Loops of their own spare the others a branch.

  explicit Block(const StringColumn& from) : column(from) {}

  // Returns false if a string lies outside its buffer.
  template <class Row>
  bool read(size_t rows, Row row, const Hash hash) {
    const StringColumn from = column;
    size_t listed = 0;
    const bool sound = from.each(rows, row, [&](size_t i, StringColumn::String text) STREW_LAMBDA {
      if (text.size > kShort) {
        keys[i] = {text.address, text.size | kLong};
        longs[listed++] = uint16_t(i);
        return;
      }
      const Byte* const bytes = from.at(text.address);
      hint(bytes, kStreamAhead);
      const bool has_room = __builtin_expect(text.room >= sizeof(Key), 1);
      const Key read = has_room ? load<Key>(bytes) : last_key(bytes, size_t(text.size));
      const Key keep = load<Key>(kKeep + sizeof(Key) - text.size);
      const uint64_t low = read.low & keep.low, high = (read.high & keep.high) | text.size << 56;
      keys[i] = {low, high};
      tags[i] = tag_of(hash, low, high);
    });
    count = rows;
    long_count = listed;
    hash_longs(hash);
    return sound;
  }

 private:
  // Near the end of a buffer, where a whole key cannot be loaded.
  __attribute__((noinline)) static Key last_key(const Byte* bytes, size_t size) {
    Byte padded[sizeof(Key)] = {};
    for (size_t i = 0; i < size; ++i) padded[i] = bytes[i];
    return load<Key>(padded);
  }

  void hash_longs(const Hash hash) {
    constexpr size_t kHuge = 2048, kRecent = 16;
    for (size_t j = 0; j < long_count; ++j) {
      const Key key = keys[longs[j]];
      const size_t size = size_t(key.high - kLong);
      // Views may share their bytes, so a huge string may have just been hashed.
      size_t twin = size < kHuge ? j : j - min(j, kRecent);
      while (twin < j && (keys[longs[twin]].low != key.low || keys[longs[twin]].high != key.high)) {
        ++twin;
      }
      tags[longs[j]] = twin < j ? tags[longs[twin]] : tag_of_long(hash, column.at(key.low), size);
    }
  }
};

// Open addressing, at most half full. A slot is small, and names an entry, which has the key.
struct Table {
  struct Slot {
    uint32_t tag;    // The hash. Its top bits are the slot where the search starts.
    uint32_t entry;  // 0 in an empty slot.
  };

  Slot* slots = nullptr;
  Key* entries = nullptr;  // The first is a placeholder.
  unsigned bits = 0;       // There are 2^bits slots.
  uintptr_t base = 0;      // Where the addresses in the entries count from.

  static constexpr unsigned kMostBits = 32;

  STREW_INLINE size_t mask() const { return size_t((uint64_t{1} << bits) - 1); }
  STREW_INLINE size_t home(uint32_t tag) const { return tag >> (kMostBits - bits); }
  STREW_INLINE const Byte* bytes_of(Key entry) const {
    return reinterpret_cast<const Byte*>(base + uintptr_t(entry.low));
  }

  void clear(const Host& host) {
    const Slot empty = {};
    host.loops.fill(reinterpret_cast<Byte*>(slots), mask() + 1,
                    reinterpret_cast<const Byte*>(&empty), sizeof empty);
    entries[0] = {};
  }

  // The slot that holds a string of the block, or the empty one where it goes.
  STREW_INLINE Slot& slot_of(const Block& block, size_t i) const {
    const Key key = block.keys[i];
    for (size_t at = home(block.tags[i]);; at = (at + 1) & mask()) {
      Slot& slot = slots[at];
      if (!slot.entry) return slot;
      if (slot.tag != block.tags[i] || entries[slot.entry].high != key.high) continue;
      const Key entry = entries[slot.entry];
      if (key.high < kLong
              ? entry.low == key.low
              : same_long(bytes_of(entry), block.column.at(key.low), size_t(key.high - kLong))) {
        return slot;
      }
    }
  }

  // Gives each string its entry less one, or kAbsent. In a large table the block goes through one
  // step at a time: slots, entries, then bytes. So each step's cache misses overlap.
  void find(const Block& block, int64_t* __restrict numbers) const {
    const Table table = *this;
    const size_t count = block.count;
    const Key* const entry_of = entries + 1;
    // The first entry with the string's hash. Most collisions take no branch.
    const auto candidate = [&](size_t i) STREW_LAMBDA {
      const uint32_t tag = block.tags[i];
      const auto settles = [=](Slot slot)
                               STREW_LAMBDA { return min(slot.tag ^ tag, slot.entry) == 0; };
      size_t at = table.home(tag);
      at = (at + !settles(table.slots[at])) & table.mask();
      while (__builtin_expect(!settles(table.slots[at]), 0)) at = (at + 1) & table.mask();
      return int64_t{table.slots[at].entry} - 1;
    };
    const auto search_on = [&](size_t i) { return int64_t{slot_of(block, i).entry} - 1; };
    const auto confirm = [&](size_t i, int64_t number) STREW_LAMBDA {
      const Key key = block.keys[i], entry = entry_of[number];
      const uint64_t is_long = uint64_t(int64_t(key.high) >> 63),
                     is_absent = uint64_t(number >> 63);
      const uint64_t difference = (key.high ^ entry.high) | ((key.low ^ entry.low) & ~is_long);
      numbers[i] = __builtin_expect((difference & ~is_absent) != 0, 0) ? search_on(i) : number;
    };
    if (mask() * sizeof(Slot) < kNearBytes) {
      for (size_t i = 0; i < count; ++i) {
        hint(numbers + i, kStreamAhead);
        confirm(i, candidate(i));
      }
    } else {
      pipeline(
          count, 32,
          [&](size_t i) STREW_LAMBDA { prefetch(table.slots + table.home(block.tags[i]), 0); },
          [&](size_t i) STREW_LAMBDA {
            hint(numbers + i, kStreamAhead);
            hint(entry_of + (numbers[i] = candidate(i)), 0);
          });
      for (size_t i = 0; i < count; ++i) confirm(i, numbers[i]);
    }
    pipeline(
        block.long_count, 16,
        [&](size_t j) STREW_LAMBDA {
          const Key entry = entry_of[numbers[block.longs[j]]];
          if (!entry.high) return;
          hint(table.bytes_of(entry), 0);
          hint(table.bytes_of(entry), min<size_t>(uint32_t(entry.high) - 1, kCacheLine));
        },
        [&](size_t j) STREW_LAMBDA {
          const size_t i = block.longs[j];
          const Key key = block.keys[i];
          if (numbers[i] != kAbsent &&
              !same_long(table.bytes_of(entry_of[numbers[i]]), block.column.at(key.low),
                         size_t(key.high - kLong))) {
            numbers[i] = search_on(i);
          }
        });
  }

  // Calls visit(i, slot_of(block, i)) for each string in turn.
  template <class Visit>
  STREW_INLINE void each_slot(const Block& block, Visit visit) const {
    pipeline(
        block.count, 24, [&](size_t i) STREW_LAMBDA { prefetch(slots + home(block.tags[i]), 0); },
        [&](size_t i) STREW_LAMBDA { visit(i, slot_of(block, i)); });
  }
};

STREW_INLINE auto rows_from(size_t first) {
  return [first](size_t i) STREW_LAMBDA { return first + i; };
}

// What `number_keys` asks for: a table that grows.
class GrowingTable {
 public:
  GrowingTable(Host& host, const StringColumn& column, Hash hash, int64_t* firsts)
      : host_(host), column_(column), hash_(hash), firsts_(firsts) {}

  size_t size = 0;
  Flag unsound;

  bool find(size_t begin, size_t end, int64_t* numbers) {
    Block block(column_);
    if (!block.read(end - begin, rows_from(begin), hash_)) unsound.raise();
    table_.find(block, numbers + begin);
    return none_absent(numbers + begin, end - begin);
  }

  bool add(size_t begin, size_t end, int64_t* numbers, bool only_absent) {
    Block block(column_);
    uint16_t places[kBlock];
    const size_t count =
        only_absent ? list_absent(numbers + begin, end - begin, places) : end - begin;
    if (size + count > room_ && !grow(count, begin)) return false;
    const auto number = [&](size_t i, size_t row, Table::Slot& slot) STREW_LAMBDA {
      if (!slot.entry) {
        firsts_[size++] = int64_t(row);
        table_.entries[size] = block.keys[i];
        slot = {block.tags[i], uint32_t(size)};
      }
      numbers[row] = int64_t{slot.entry} - 1;
    };
    if (only_absent) {
      const auto row = [&](size_t i) STREW_LAMBDA { return begin + places[i]; };
      if (!block.read(count, row, hash_)) unsound.raise();
      table_.each_slot(block, [&](size_t i, Table::Slot& slot) { number(i, row(i), slot); });
      return true;
    }
    if (!block.read(count, rows_from(begin), hash_)) unsound.raise();
    const size_t before = size;
    // `find` is the quicker way to number known strings, but is wasted on new ones.
    if (mostly_new_) {
      table_.each_slot(
          block, [&](size_t i, Table::Slot& slot) STREW_LAMBDA { number(i, begin + i, slot); });
    } else {
      table_.find(block, numbers + begin);
      const size_t absent =
          none_absent(numbers + begin, count) ? 0 : list_absent(numbers + begin, count, places);
      for (size_t j = 0; j < absent; ++j) {
        number(places[j], begin + places[j], table_.slot_of(block, places[j]));
      }
    }
    size_t recent = 0;
    for (size_t i = 0; i < count; i += 16) recent += size_t(numbers[begin + i]) >= before;
    mostly_new_ = recent * 16 * 4 > count * 3;
    return true;
  }

 private:
  bool grow(size_t more, size_t seen) {
    // Collisions cost time, so a table that fits in cache is kept roomy. So is one whose strings
    // have mostly been new, which will probably go on.
    const uint64_t needed = uint64_t{size} + more;
    const unsigned spread = needed * 8 * sizeof(Table::Slot) < kNearBytes ? 3 : 1;
    const uint64_t ample = min<uint64_t>(2 * size > seen ? 2 * needed : needed, column_.rows);
    Table grown = {.bits = 4, .base = column_.base};
    while (uint64_t{1} << (grown.bits - spread) < max(ample, needed)) ++grown.bits;
    const uint64_t room = uint64_t{1} << (grown.bits - spread);
    // One buffer holds both. A table too large for its tags asks for more than there can be.
    const uint64_t keys = (uint64_t{1} << grown.bits) / 2 + room + 1;
    Key* const memory = host_.scratch<Key>(grown.bits > Table::kMostBits ? ~uint64_t{0} : keys);
    if (!memory) return false;
    grown.slots = reinterpret_cast<Table::Slot*>(memory);
    grown.entries = memory + (grown.mask() / 2 + 1);
    grown.clear(host_);
    if (size) __builtin_memcpy(grown.entries, table_.entries, (size + 1) * sizeof(Key));
    // Listing the slots in use first spares a mispredicted branch for each of the others.
    for (size_t first = 0; size && first <= table_.mask(); first += kBlock) {
      Table::Slot used[kBlock];
      size_t count = 0;
      for (size_t i = first; i <= min(first + kBlock - 1, table_.mask()); ++i) {
        count += (used[count] = table_.slots[i]).entry != 0;
      }
      for (size_t i = 0; i < count; ++i) {
        size_t at = grown.home(used[i].tag);
        while (grown.slots[at].entry) at = (at + 1) & grown.mask();
        grown.slots[at] = used[i];
      }
    }
    table_ = grown;
    room_ = size_t(room);
    return true;
  }

  Host& host_;
  const StringColumn& column_;
  const Hash hash_;
  int64_t* const firsts_;
  Table table_;
  size_t room_ = 0;
  bool mostly_new_ = false;  // In the last block.
};

// A table that the caller keeps. The entry of a string is its first row plus one.
Table read_table(Arguments& arguments) {
  return {arguments.array<Table::Slot>(), arguments.array<Key>(), arguments.next<unsigned>(),
          arguments.next<uintptr_t>()};
}

constexpr uint64_t kStringBytes = 2 * kProbeBytes;
constexpr Status kUnsound = {Problem::kInputChanged};

}  // namespace

Status unique_strings(Host& host, Arguments& arguments) {
  const Hash hash(arguments);
  const StringColumn column(arguments);
  const Numbering out(arguments);
  GrowingTable table(host, column, hash, out.firsts);
  const Status status = number_keys(host, table, column.rows, kStringBytes, out);
  return table.unsound.raised() ? kUnsound : status;
}

Status fill_string_table(Host& host, Arguments& arguments) {
  const Hash hash(arguments);
  Table table = read_table(arguments);
  const StringColumn column(arguments);
  table.clear(host);
  Block block(column);
  for (size_t begin = 0; begin < column.rows; begin += kBlock) {
    if (!block.read(min(kBlock, column.rows - begin), rows_from(begin), hash)) return kUnsound;
    __builtin_memcpy(table.entries + begin + 1, block.keys, block.count * sizeof(Key));
    table.each_slot(block, [&](size_t i, Table::Slot& slot) {
      if (!slot.entry) slot = {block.tags[i], uint32_t(begin + i + 1)};
    });
  }
  return {};
}

Status find_strings(Host& host, Arguments& arguments) {
  const Hash hash(arguments);
  const Table table = read_table(arguments);
  const StringColumn column(arguments);
  const int64_t default_value = arguments.next<int64_t>();
  int64_t* const out = arguments.array<int64_t>();
  Flag unsound;
  host.parallel_ranges(column.rows, column.rows * kStringBytes, [&](size_t begin, size_t end) {
    for (Block block(column); begin < end; begin += block.count) {
      if (!block.read(min(kBlock, end - begin), rows_from(begin), hash)) return unsound.raise();
      table.find(block, out + begin);
      replace_absent(out + begin, block.count, default_value);
    }
  });
  return unsound.raised() ? kUnsound : Status{};
}

}  // namespace strew
