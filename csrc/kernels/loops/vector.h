// Vectors as wide as the instruction set that this file is being built for.
#pragma once

#include "../numbers.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace strew::STREW_TARGET {
namespace {

#if defined(__AVX512F__)
constexpr size_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif

template <class T, size_t kBytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(kBytes)));
};
template <class T, size_t kBytes = kVectorBytes>
using Vector = typename VectorOf<T, kBytes>::type;

template <size_t kValue>
struct Size {
  static constexpr size_t value = kValue;
};

// kBytes of a row, held in as many registers as that takes. A short piece is padded with zeros.
template <class T, size_t kBytes>
struct Piece {
  static constexpr size_t kRegisterBytes = min(max<size_t>(kBytes, 16), kVectorBytes);
  static constexpr size_t kRegisters = divide_up(kBytes, kRegisterBytes);
  using Register = Vector<T, kRegisterBytes>;

  Register parts[kRegisters];

  static STREW_INLINE Register load_part(const Byte* from, size_t part) {
    if constexpr (kBytes >= 16) {
      return load<Register>(from + part * kRegisterBytes);
    } else {
      using Word = typename UnsignedOf<kBytes>::type;
      return bit_cast<Register>(Vector<Word, 16>{load<Word>(from)});
    }
  }

  explicit STREW_INLINE Piece(const Byte* from) {
#pragma GCC unroll 8
    for (size_t part = 0; part < kRegisters; ++part) parts[part] = load_part(from, part);
  }

  template <class Op>
  STREW_INLINE void combine(const Byte* from) {
#pragma GCC unroll 8
    for (size_t part = 0; part < kRegisters; ++part) {
      parts[part] = Op::template apply<T>(parts[part], load_part(from, part));
    }
  }

  STREW_INLINE void write(Byte* to) const {
    if constexpr (kBytes >= 16) {
#pragma GCC unroll 8
      for (size_t part = 0; part < kRegisters; ++part) {
        store(to + part * kRegisterBytes, parts[part]);
      }
    } else {
      using Word = typename UnsignedOf<kBytes>::type;
      store(to, Word(bit_cast<Vector<Word, 16>>(parts[0])[0]));
    }
  }
};

template <size_t kBytes, size_t kLeast, class Body>
STREW_INLINE void for_each_leftover(size_t bytes, size_t offset, Body body) {
  if constexpr (kBytes >= kLeast) {
    if (bytes & kBytes) {
      body(Size<kBytes>{}, offset);
      offset += kBytes;
    }
    for_each_leftover<kBytes / 2, kLeast>(bytes, offset, body);
  }
}

// Cuts a row into pieces of kMost bytes, then halves down to kLeast, and calls body(size, offset)
// on each. Every row of a table takes the same branches, so any width runs at full speed.
template <size_t kMost, size_t kLeast, class Body>
STREW_INLINE void for_each_piece(size_t bytes, Body body) {
  size_t offset = 0;
  for (; offset + kMost <= bytes; offset += kMost) body(Size<kMost>{}, offset);
  if (offset != bytes) for_each_leftover<kMost / 2, kLeast>(bytes, offset, body);
}

}  // namespace
}  // namespace strew::STREW_TARGET
