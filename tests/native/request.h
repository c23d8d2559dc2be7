// Builds one kernel call out of arbitrary bytes. Every array is a heap block of its exact size, so
// that a sanitizer sees any overrun.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <random>
#include <vector>

#include "../../csrc/kernels/abi.h"

namespace strew::fuzz {

// Choices come from the input; once that runs out, from a generator that the input seeded.
inline Type widest_integer(Type type) { return type >= Type::kU8 ? Type::kU64 : Type::kI64; }

class Choices {
 public:
  Choices(const uint8_t* data, size_t size) : data_(data), end_(data + size) {
    random_.seed(byte() * 257u + 1);
  }
  unsigned byte() { return data_ < end_ ? *data_++ : unsigned(random_() >> 8 & 0xFF); }
  size_t below(size_t limit) { return (limit > 256 ? byte() * 256 + byte() : byte()) % limit; }
  bool flip() { return below(2); }
  template <class T>
  T among(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }
  size_t noise() { return random_() >> 4; }

 private:
  const uint8_t *data_, *end_;
  std::minstd_rand random_;
};

struct Array {
  std::vector<Byte> bytes;
  bool output;
};

class Request {
 public:
  explicit Request(Choices& from) : choices(from) {}

  Choices& choices;
  std::vector<int64_t> words;
  std::deque<Array> arrays;
  bool real_floats = false;  // Whether `values` gives floats that round, and a few special ones.

  template <class... T>
  void put(T... values) {
    (words.push_back(int64_t(values)), ...);
  }

  Byte* array(size_t bytes, bool output = false) {
    Array& made = arrays.emplace_back(Array{std::vector<Byte>(bytes), output});
    if (bytes == 0) made.bytes.reserve(1);  // Even an empty array has an address.
    put(reinterpret_cast<uintptr_t>(made.bytes.data()));
    return made.bytes.data();
  }
  void output(size_t bytes) { array(bytes, true); }

  // Small whole numbers in the low bits and elsewhere zeros: they repeat, and are never NaN.
  void values(size_t count, Type type) {
    Byte* data = array(count * size_of(type));
    if (real_floats && type >= Type::kF16)
      return fill_floats(data, count * size_of(type), real_type(type));
    for (size_t i = 0; i < count; ++i)
      data[i * size_of(type)] = choices.noise() % (type == Type::kBool ? 2 : 5);
  }

  // Made of integers alone, so that every processor gets the same ones.
  void fill_floats(Byte* data, size_t bytes, Type type) {
    const size_t size = size_of(type);
    const int digits = type == Type::kF16 ? 10 : size == 2 ? 7 : size == 4 ? 23 : 52;
    const uint64_t sign = uint64_t{1} << (8 * size - 1), unit = uint64_t{1} << digits;
    const uint64_t infinity = sign - unit, one = sign / 2 - unit;
    const bool with_specials = choices.below(4) == 0;
    std::mt19937_64 random(choices.noise());
    for (size_t at = 0; at < bytes; at += size) {
      const uint64_t fraction = random() % unit, pick = random();
      const uint64_t specials[] = {0, fraction, infinity - 1, infinity, infinity + unit / 2};
      uint64_t bits = one - 4 * unit + pick % 8 * unit + fraction;  // From 1/16 to 16.
      if (with_specials && (pick >> 8) % 16 == 0) bits = specials[(pick >> 16) % 5];
      if (pick >> 63) bits |= sign;
      std::memcpy(data + at, &bits, size);
    }
  }

  void integers(const std::vector<int64_t>& list, Type type = Type::kI64) {
    Byte* data = array(list.size() * size_of(type));
    for (size_t i = 0; i < list.size(); ++i)
      std::memcpy(data + i * size_of(type), &list[i], size_of(type));
  }

  // Now and then, enough for a long segment.
  size_t count() {
    return (choices.below(40) ? choices.among<size_t>({0, 1, 8, 64, 510, 1020}) : 9000) +
           choices.below(8);
  }
  Type type() { return Type(choices.below(15)); }

  std::vector<int64_t> splits(size_t rows, size_t total) {
    std::vector<int64_t> list(rows + 1);
    for (int64_t& split : list) split = int64_t(choices.noise() % (total + 1));
    std::sort(list.begin(), list.end());
    list.back() = int64_t(total);
    list.front() = 0;
    return list;
  }

  struct Indexed {
    size_t count, cells, depth;
  };
  enum class Shape { kAny, kPlain, kRepeated, kCoordinates };

  // The words and the array of an `Indexing`. Some indices may be out of range.
  Indexed indexing(size_t group, Shape shape) {
    const bool batched = shape == Shape::kAny && group < 100 && choices.flip();
    const size_t batches = batched ? choices.below(4) : 1,
                 repeat = batched ? choices.below(4)
                          : shape == Shape::kRepeated && group < 2000
                              ? choices.among<size_t>({1, 0, 3, 8, 19})
                              : 1;
    const size_t lanes = batched ? 1 + choices.below(3) : 1, lists = batches * group * lanes;
    const size_t depth = shape == Shape::kPlain || shape == Shape::kRepeated ? 1 : choices.below(4);
    const bool raw = shape == Shape::kCoordinates;
    const Type index =
        raw ? choices.among({Type::kI32, Type::kI64, Type::kU64}) : Type(1 + choices.below(8));
    std::vector<int64_t> dims(depth), list(lists * depth);
    size_t cells = batches * repeat * lanes;
    for (int64_t& size : dims) {
      size = raw && choices.flip()
                 ? int64_t{1} << choices.below(63)
                 : int64_t(choices.below(depth == 1 && choices.below(4) ? 600 : 12));
      cells *= size_t(size);
    }
    const bool ascending = choices.flip();
    for (size_t i = 0; i < list.size(); ++i) {
      const size_t size = size_t(dims[i % depth]);
      list[i] = int64_t(ascending && i % depth == 0
                            ? size / list.size() * i + size % list.size() * i / list.size()
                            : choices.noise() % std::max<size_t>(size, 1));
    }
    for (size_t spoilt = list.empty() ? 0 : choices.among<size_t>({0, 0, 1, 5}); spoilt > 0;
         --spoilt) {
      const size_t at = choices.below(list.size());
      list[at] = choices.among<int64_t>(
          {0, -1, dims[at % depth], (int64_t{1} << 32) + 1, INT64_MIN, INT64_MAX});
    }
    put(index, raw ? 0 : choices.below(4), lists, lists * repeat, raw ? 0 : cells, group, repeat,
        lanes, depth);
    for (const int64_t size : dims) put(size);
    integers(list, index);
    return {lists * repeat, cells, depth};
  }
};

}  // namespace strew::fuzz
