// Unique and Lookup: a hash table that numbers values in order of first appearance.
#include "kernels.h"
#include "keys.h"

namespace strew {
namespace {

constexpr int64_t kAbsent = -1;

// The hash is keyed by a secret that the caller draws at random, so that nobody can prepare keys
// that collide. No result depends on it.
struct Hash {
  uint64_t salt, odd;

  STREW_INLINE uint64_t operator()(uint64_t key) const {
    key = (key ^ salt) * 0x9E3779B97F4A7C15;
    return (key ^ key >> 32) * odd;
  }
};

// The slices of an array [outer, length, inner]. A slice of one word is its own key; any other's
// key is a hash, and equal keys must still be compared.
struct Slices {
  const Byte* data;
  Type type;
  size_t outer, length, inner;

  bool exact() const { return outer == 1 && inner == 1 && words_per_key(type) == 1; }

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
  // `firsts` receives the position of each value's first appearance among the slices.
  Table(Host& host, const Slices& slices, Hash hash, int64_t* firsts)
      : host_(host), slices_(slices), hash_(hash), firsts_(firsts) {}

  size_t size = 0;

  // Numbers slices [begin, end), adding those that are new. With `only_absent` it skips those
  // that `find` has numbered. Returns false if there is no memory.
  bool add(size_t begin, size_t end, int64_t* numbers, bool only_absent) {
    uint64_t keys[kBlock];
    for (; begin < end; begin += kBlock) {
      const size_t count = min(kBlock, end - begin);
      size_t wanted = count;
      uint16_t places[kBlock];
      if (only_absent) {
        wanted = 0;
        for (size_t i = 0; i < count; ++i) {
          places[wanted] = uint16_t(i);
          wanted += numbers[begin + i] == kAbsent;
        }
        for (size_t i = 0; i < wanted; ++i) slices_.keys(begin + places[i], 1, hash_, keys + i);
      } else {
        slices_.keys(begin, count, hash_, keys);
      }
      if (2 * (uint64_t{size} + wanted) > capacity_ && !grow(wanted, begin)) return false;
      probe(
          slices_, keys, wanted, [&](size_t i) { return begin + (only_absent ? places[i] : i); },
          [&](size_t slice, uint64_t key, Slot& slot) {
            if (slot.number == kAbsent) {
              firsts_[size] = int64_t(slice);
              slot = {key, int64_t(size++)};
            }
            numbers[slice] = slot.number;
          });
    }
    return true;
  }

  // Numbers a block of the slices of `wanted` without changing the table, so threads can share it.
  // Returns whether all were there.
  bool find(const Slices& wanted, size_t begin, size_t end, int64_t* numbers) const {
    uint64_t keys[kBlock];
    const size_t count = end - begin;
    wanted.keys(begin, count, hash_, keys);
    if (wanted.exact()) {
      const size_t item = size_of(wanted.type);
      find_exact(keys, count, numbers + begin, wanted.data + end * item, item);
    } else {
      probe(
          wanted, keys, count, [=](size_t i) { return begin + i; },
          [=](size_t slice, uint64_t, Slot& slot) { numbers[slice] = slot.number; });
    }
    int64_t signs = 0;
    for (size_t i = begin; i < end; ++i) signs |= numbers[i];
    return signs >= 0;
  }

 private:
  struct Slot {
    uint64_t key;
    int64_t number;
  };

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
                   (exact || from.same(slice(i), slices_, size_t(firsts_[slots[at].number]))))) {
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
    const size_t capacity = size_t{1} << bits;
    const Slot empty = {0, kAbsent};
    host_.loops.fill(reinterpret_cast<Byte*>(slots), capacity,
                     reinterpret_cast<const Byte*>(&empty), sizeof empty);
    shift_ = 64 - bits;
    for (size_t i = 0; i < capacity_; ++i) {
      if (slots_[i].number == kAbsent) continue;
      size_t at = size_t(hash_(slots_[i].key) >> shift_);
      while (slots[at].number != kAbsent) at = (at + 1) & (capacity - 1);
      slots[at] = slots_[i];
    }
    slots_ = slots;
    capacity_ = capacity;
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

Hash read_hash(Arguments& arguments) {
  const uint64_t salt = arguments.next<uint64_t>();
  return {salt, arguments.next<uint64_t>() | 1};
}

// What looking up one key costs, as bytes streamed.
constexpr uint64_t kProbeBytes = 48;

}  // namespace

Status unique(Host& host, Arguments& arguments) {
  const Hash hash = read_hash(arguments);
  const Slices slices = {arguments.array(), arguments.next<Type>(), arguments.size(),
                         arguments.size(), arguments.size()};
  int64_t* inverse = arguments.array<int64_t>();
  int64_t* firsts = arguments.array<int64_t>();
  int64_t* counts = arguments.array<int64_t>();

  // Only one thread can add values in order. But once most are known, all threads can look a round
  // of them up, and leave it just the new ones.
  Table table(host, slices, hash, firsts);
  bool* const complete = host.scratch<bool>(slices.length / kBlock + 1);
  if (!complete) return host.shortage();
  bool mostly_known = false;
  for (size_t begin = 0, end; begin < slices.length; begin = end) {
    const size_t round = max(host.threshold(mostly_known ? 16 << 10 : 1 << 10), begin / 8);
    end = begin + min(round, slices.length - begin);
    const size_t before = table.size, blocks = divide_up(end - begin, kBlock);
    const auto edge = [=](size_t block) { return min(begin + block * kBlock, end); };
    if (mostly_known) {
      host.parallel_ranges(blocks, (end - begin) * kProbeBytes, [&](size_t block, size_t last) {
        for (; block < last; ++block) {
          complete[block] = table.find(slices, edge(block), edge(block + 1), inverse);
        }
      });
    }
    for (size_t block = 0; block < blocks; ++block) {
      if (mostly_known && complete[block]) continue;
      if (!table.add(edge(block), edge(block + 1), inverse, mostly_known)) return host.shortage();
    }
    mostly_known = (table.size - before) * 3 < end - begin;
  }
  if (counts) {
    for (size_t i = 0; i < table.size; ++i) counts[i] = 0;
    for (size_t i = 0; i < slices.length; ++i) ++counts[inverse[i]];
  }
  return success(table.size);
}

Status lookup(Host& host, Arguments& arguments) {
  const Hash hash = read_hash(arguments);
  const Type type = arguments.next<Type>();
  const Slices values = {arguments.array(), type, 1, arguments.size(), 1};
  const Slices vocabulary = {arguments.array(), type, 1, arguments.size(), 1};
  const int64_t* positions = arguments.array<const int64_t>();
  const int64_t default_value = arguments.next<int64_t>();
  int64_t* out = arguments.array<int64_t>();

  int64_t* const firsts = host.scratch<int64_t>(vocabulary.length);
  int64_t* const answers = host.scratch<int64_t>(uint64_t{vocabulary.length} + 1);
  Table table(host, vocabulary, hash, firsts);
  if (host.shortage().failed() || !table.add(0, vocabulary.length, answers, false))
    return host.shortage();
  answers[kAbsent + 1] = default_value;
  for (size_t i = 0; i < table.size; ++i) answers[i + 1] = positions[firsts[i]];

  host.parallel_ranges(values.length, values.length * kProbeBytes, [&](size_t begin, size_t end) {
    for (size_t stop; begin < end; begin = stop) {
      stop = min(begin + kBlock, end);
      if (table.size) table.find(values, begin, stop, out);
      for (size_t i = begin; i < stop; ++i) out[i] = answers[table.size ? out[i] + 1 : 0];
    }
  });
  return {};
}

}  // namespace strew
