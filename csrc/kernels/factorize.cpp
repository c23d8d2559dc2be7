// Unique and Lookup of numbers: tables that number values in order of first appearance.
#include "integer_rows.h"
#include "kernels.h"
#include "keys.h"
#include "numbering.h"

namespace strew {
namespace {

// The slices of an array [outer, length, inner]. A slice of one word is its own key, and so is
// a row that has been packed. Any other's key is a hash, and equal keys must still be compared.
struct Slices {
  const Byte* data;
  Type type;
  size_t outer, length, inner;
  const IntegerRows* packed = nullptr;

  bool exact() const { return packed || (outer == 1 && inner == 1 && words_per_key(type) == 1); }

  static constexpr size_t kPiece = 32;

  // Calls body(run, offset, count) on the pieces that make up a slice.
  template <class Body>
  STREW_INLINE void each_piece(Body body) const {
    for (size_t run = 0; inner && run < outer; ++run) {
      for (size_t offset = 0; offset < inner; offset += kPiece)
        body(run, offset, min(kPiece, inner - offset));
    }
  }
  STREW_INLINE void load(size_t slice, size_t run, size_t offset, size_t count,
                         uint64_t* words) const {
    load_keys(type, data + ((run * length + slice) * inner + offset) * size_of(type), count, words);
  }

  void keys(size_t first, size_t count, Hash hash, uint64_t* to) const {
    if (packed) return packed->pack(first, count, to);
    if (exact()) return load(first, 0, 0, count, to);
    for (size_t i = 0; i < count; ++i) {
      uint64_t key = 0, words[2 * kPiece];
      each_piece([&](size_t run, size_t offset, size_t size) {
        load(first + i, run, offset, size, words);
        for (size_t j = 0; j < size * words_per_key(type); ++j) {
          key = hash(key ^ words[j]);
          key ^= key >> 29;
        }
      });
      to[i] = key;
    }
  }

  bool same(size_t slice, const Slices& others, size_t other) const {
    uint64_t difference = 0, mine[2 * kPiece], theirs[2 * kPiece];
    each_piece([&](size_t run, size_t offset, size_t size) {
      load(slice, run, offset, size, mine);
      others.load(other, run, offset, size, theirs);
      for (size_t j = 0; j < size * words_per_key(type); ++j) difference |= mine[j] ^ theirs[j];
    });
    return !difference;
  }
};

// Open addressing, at most half full.
class Table {
 public:
  struct Slot {
    uint64_t key;
    int64_t number;
  };

  // `firsts` receives the position of each value's first appearance among the slices. If it is
  // null, that position is the value's number.
  Table(Host& host, const Slices& slices, Hash hash, int64_t* firsts)
      : host_(host), slices_(slices), hash_(hash), firsts_(firsts) {}

  size_t size = 0;

  // Uses 2^bits slots of the caller's.
  void adopt(Slot* slots, unsigned bits) {
    slots_ = slots;
    capacity_ = size_t{1} << bits;
    shift_ = 64 - bits;
  }

  void clear() {
    const Slot empty = {0, kAbsent};
    host_.loops.fill(reinterpret_cast<Byte*>(slots_), capacity_,
                     reinterpret_cast<const Byte*>(&empty), sizeof empty);
  }

  // See `number_keys`. Here the range may be of any length, and `numbers` may be null.
  bool add(size_t begin, size_t end, int64_t* numbers, bool only_absent) {
    uint64_t keys[kBlock];
    for (; begin < end; begin += kBlock) {
      const size_t count = min(kBlock, end - begin);
      size_t wanted = count;
      uint16_t places[kBlock];
      if (only_absent) {
        wanted = list_absent(numbers + begin, count, places);
        for (size_t i = 0; i < wanted; ++i) slices_.keys(begin + places[i], 1, hash_, keys + i);
      } else {
        slices_.keys(begin, count, hash_, keys);
      }
      if (2 * (uint64_t{size} + wanted) > capacity_ && !grow(wanted, begin)) return false;
      probe(
          slices_, keys, wanted, [&](size_t i) { return begin + (only_absent ? places[i] : i); },
          [&](size_t slice, uint64_t key, Slot& slot) {
            if (slot.number == kAbsent) {
              if (firsts_) firsts_[size] = int64_t(slice);
              slot = {key, int64_t(firsts_ ? size : slice)};
              ++size;
            }
            if (numbers) numbers[slice] = slot.number;
          });
    }
    return true;
  }

  bool find(size_t begin, size_t end, int64_t* numbers) const {
    return find(slices_, begin, end, numbers);
  }

  // Numbers a block of the slices of `wanted` without changing the table, so threads can share it.
  // Returns whether all were there.
  bool find(const Slices& wanted, size_t begin, size_t end, int64_t* numbers) const {
    uint64_t keys[kBlock];
    const size_t count = end - begin;
    wanted.keys(begin, count, hash_, keys);
    if (wanted.exact()) {
      const size_t item = size_of(wanted.type) * wanted.inner;
      find_exact(keys, count, numbers + begin, wanted.data + end * item, item);
    } else {
      probe(
          wanted, keys, count, [=](size_t i) { return begin + i; },
          [=](size_t slice, uint64_t, Slot& slot) { numbers[slice] = slot.number; });
    }
    return none_absent(numbers + begin, count);
  }

 private:
  size_t first_of(int64_t number) const { return size_t(firsts_ ? firsts_[number] : number); }

  static constexpr size_t kLead = 24;  // How many keys ahead slots are prefetched.

  // Tries every key's first slot, then the next for those that collided, and so on. No branch
  // depends on a key, where following each key to its end would mispredict every collision.
  void find_exact(const uint64_t* keys, size_t count, int64_t* numbers, const Byte* upcoming,
                  size_t item) const {
    const Slot* const slots = slots_;
    const size_t mask = capacity_ - 1;
    size_t places[kBlock], left = 0;
    uint16_t open[kBlock];
    const Hash hash = hash_;
    const unsigned shift = shift_;
    const auto attempt = [&](size_t i, size_t step) STREW_LAMBDA {
      const Slot slot = slots[(places[i] + step) & mask];
      numbers[i] = slot.number;
      open[left] = uint16_t(i);
      left += (slot.key != keys[i]) & (slot.number != kAbsent);
    };
    // Hashing while earlier slots are on their way costs nothing.
    pipeline(
        count, kLead,
        [&](size_t i)
            STREW_LAMBDA { prefetch(slots + (places[i] = size_t(hash(keys[i]) >> shift)), 0); },
        [&](size_t i) STREW_LAMBDA {
          hint(upcoming, i * item);
          hint(numbers + i, kStreamAhead);
          attempt(i, 0);
        });
    for (size_t step = 1; left > 0; ++step) {
      const size_t waiting = left;
      left = 0;
      for (size_t j = 0; j < waiting; ++j) hint(slots + ((places[open[j]] + step) & mask), 0);
      for (size_t j = 0; j < waiting; ++j) attempt(open[j], step);
    }
  }

  // Calls found(slice, key, slot) with the slot that holds each key, or the empty one where it
  // goes.
  template <class Slice, class Found>
  STREW_INLINE void probe(const Slices& from, const uint64_t* keys, size_t count, Slice slice,
                          Found found) const {
    Slot* const slots = slots_;
    const size_t mask = capacity_ - 1;
    const bool exact = from.exact();
    size_t homes[kBlock];
    for (size_t i = 0; i < count; ++i) homes[i] = size_t(hash_(keys[i]) >> shift_);
    pipeline(
        count, capacity_ * sizeof(Slot) > kNearBytes ? kLead : 0,
        [&](size_t i) STREW_LAMBDA { prefetch(slots + homes[i], 0); },
        [&](size_t i) STREW_LAMBDA {
          size_t at = homes[i];
          while (slots[at].number != kAbsent &&
                 !(slots[at].key == keys[i] &&
                   (exact || from.same(slice(i), slices_, first_of(slots[at].number))))) {
            at = (at + 1) & mask;
          }
          found(slice(i), keys[i], slots[at]);
        });
  }

  bool grow(size_t room, size_t seen) {
    // Every collision is a mispredicted branch, so a table that fits in cache is kept roomy. So is
    // one whose values have mostly been new, which will probably go on.
    const uint64_t needed = 2 * (uint64_t{size} + room);
    const uint64_t ample =
        needed * sizeof(Slot) < kNearBytes || 2 * size > seen ? 2 * needed : needed;
    unsigned bits = 3;
    while (uint64_t{1} << bits < min<uint64_t>(ample, 2 * uint64_t{slices_.length})) ++bits;
    while (uint64_t{1} << bits < needed) ++bits;
    Slot* const slots = host_.scratch<Slot>(uint64_t{1} << bits);
    if (!slots) return false;
    const Slot *old = slots_, *const old_end = slots_ + capacity_;
    adopt(slots, bits);
    clear();
    const size_t mask = capacity_ - 1;
    for (; old != old_end; ++old) {
      if (old->number == kAbsent) continue;
      size_t at = size_t(hash_(old->key) >> shift_);
      while (slots[at].number != kAbsent) at = (at + 1) & mask;
      slots[at] = *old;
    }
    return true;
  }

  Host& host_;
  const Slices slices_;
  const Hash hash_;
  int64_t* const firsts_;
  Slot* slots_ = nullptr;
  size_t capacity_ = 0;
  unsigned shift_ = 0;
};

// A cell for every row that there could be, so nothing is hashed or compared.
class DirectTable {
 public:
  // Clearing the cells must not cost more than hashing the rows would.
  static uint64_t most_cells(size_t length) {
    return length < UINT32_MAX ? uint64_t{length} * 4 : 0;
  }

  DirectTable(Host& host, const IntegerRows& rows, uint32_t* cells, int64_t* firsts)
      : rows_(rows), cells_(cells), firsts_(firsts) {
    host.parallel_ranges(size_t(rows.span), rows.span * sizeof *cells, [=](size_t i, size_t end) {
      __builtin_memset(cells + i, 0, (end - i) * sizeof *cells);
    });
  }

  size_t size = 0;

  bool find(size_t begin, size_t end, int64_t* numbers) const {
    int64_t signs = 0;
    each_cell(begin, end, [&](size_t row, uint32_t cell) STREW_LAMBDA {
      hint(numbers + row, kStreamAhead);
      signs |= numbers[row] = int64_t{cell} - 1;
    });
    return signs >= 0;
  }

  bool add(size_t begin, size_t end, int64_t* numbers, bool only_absent) {
    uint32_t known = uint32_t(size);
    // No branch asks whether a row is new. There is room for `firsts_[known]`, as known <= row.
    const auto number = [&, firsts = firsts_](size_t row, uint32_t& cell) STREW_LAMBDA {
      const uint32_t before = cell, is_new = before == 0;
      firsts[known] = int64_t(row);
      known += is_new;
      numbers[row] = int64_t{cell = before | (known & -is_new)} - 1;
    };
    uint16_t places[kBlock];
    const size_t count = only_absent ? list_absent(numbers + begin, end - begin, places) : kBlock;
    if (count < kBlock / 8) {
      uint64_t keys[kBlock / 8];
      for (size_t i = 0; i < count; ++i) {
        rows_.pack(begin + places[i], 1, keys + i);
        hint(cells_ + (keys[i] = min(keys[i], rows_.span - 1)), 0);
      }
      for (size_t i = 0; i < count; ++i) number(begin + places[i], cells_[keys[i]]);
    } else {
      each_cell(begin, end, number);
    }
    if (known < end) firsts_[known] = 0;
    size = known;
    return true;
  }

 private:
  template <class Visit>
  STREW_INLINE void each_cell(size_t begin, size_t end, Visit visit) const {
    uint64_t keys[kBlock];
    rows_.pack(begin, end - begin, keys);
    uint32_t* const cells = cells_;
    const uint64_t last = rows_.span - 1;
    if (last * sizeof *cells < kNearBytes) {
      for (size_t i = 0; i < end - begin; ++i) visit(begin + i, cells[min(keys[i], last)]);
      return;
    }
    pipeline(
        end - begin, 48, [&](size_t i) STREW_LAMBDA { prefetch(cells + min(keys[i], last), 0); },
        [&](size_t i) STREW_LAMBDA { visit(begin + i, cells[min(keys[i], last)]); });
  }

  const IntegerRows& rows_;
  uint32_t* const cells_;  // A row's number plus one, or 0 if it has not appeared.
  int64_t* const firsts_;
};

// Writes `positions` at each value's first match in the table. Null positions count from 0.
void answer(Host& host, const Table& table, const Slices& values, const int64_t* positions,
            int64_t default_value, int64_t* out) {
  host.parallel_ranges(values.length, values.length * kProbeBytes, [&](size_t begin, size_t end) {
    for (size_t stop; begin < end; begin = stop) {
      stop = min(begin + kBlock, end);
      table.find(values, begin, stop, out);
      for (size_t i = begin; positions && i < stop; ++i) {
        out[i] = positions[max<int64_t>(out[i], 0)] | out[i] >> 63;
      }
      replace_absent(out + begin, stop - begin, default_value);
    }
  });
}

// Null if the positions count from 0, which spares each value a cache miss.
const int64_t* unless_counting(const int64_t* positions, size_t count) {
  size_t i = 0;
  while (i < count && positions[i] == int64_t(i)) ++i;
  return i == count ? nullptr : positions;
}

}  // namespace

Status unique(Host& host, Arguments& arguments) {
  const Hash hash(arguments);
  Slices slices = {arguments.array(), arguments.next<Type>(), arguments.size(), arguments.size(),
                   arguments.size()};
  const Numbering out(arguments);

  IntegerRows rows(slices.data, slices.type, slices.outer, slices.length, slices.inner);
  const uint64_t most_cells = DirectTable::most_cells(slices.length);
  if (rows.measure(host, slices.exact() ? most_cells : ~uint64_t{0})) {
    if (uint32_t* cells = rows.span <= most_cells ? host.spare<uint32_t>(rows.span) : nullptr) {
      DirectTable table(host, rows, cells, out.firsts);
      return number_keys(host, table, slices.length, kProbeBytes / 3, out);
    }
    slices.packed = &rows;
  }
  Table table(host, slices, hash, out.firsts);
  return number_keys(host, table, slices.length, kProbeBytes, out);
}

Status lookup(Host& host, Arguments& arguments) {
  const Hash hash(arguments);
  const Type type = arguments.next<Type>();
  const Slices values = {arguments.array(), type, 1, arguments.size(), 1};
  const Slices vocabulary = {arguments.array(), type, 1, arguments.size(), 1};
  const int64_t* positions = unless_counting(arguments.array<const int64_t>(), vocabulary.length);
  const int64_t default_value = arguments.next<int64_t>();
  int64_t* out = arguments.array<int64_t>();

  Table table(host, vocabulary, hash, nullptr);
  Table::Slot none[2] = {{0, kAbsent}, {0, kAbsent}};
  if (!vocabulary.length) table.adopt(none, 1);
  if (!table.add(0, vocabulary.length, nullptr, false)) return host.shortage();
  answer(host, table, values, positions, default_value, out);
  return {};
}

// Lookup in two halves, for a table that the caller keeps. It has at least two slots for each
// entry.
Status fill_table(Host& host, Arguments& arguments) {
  const Hash hash(arguments);
  const Slices vocabulary = {arguments.array(), arguments.next<Type>(), 1, arguments.size(), 1};
  Table::Slot* const slots = arguments.array<Table::Slot>();
  Table table(host, vocabulary, hash, nullptr);
  table.adopt(slots, arguments.next<unsigned>());
  table.clear();
  table.add(0, vocabulary.length, nullptr, false);
  return {};
}

Status find_in_table(Host& host, Arguments& arguments) {
  const Hash hash(arguments);
  const Slices vocabulary = {arguments.array(), arguments.next<Type>(), 1, arguments.size(), 1};
  Table::Slot* const slots = arguments.array<Table::Slot>();
  Table table(host, vocabulary, hash, nullptr);
  table.adopt(slots, arguments.next<unsigned>());
  const int64_t* positions = arguments.array<const int64_t>();
  const Slices values = {arguments.array(), vocabulary.type, 1, arguments.size(), 1};
  const int64_t default_value = arguments.next<int64_t>();
  answer(host, table, values, positions, default_value, arguments.array<int64_t>());
  return {};
}

}  // namespace strew
