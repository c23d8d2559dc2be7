// Values as unsigned integers that sort as the values do. A NaN or a NaT gets the highest key.
#pragma once

#include "numbers.h"

namespace strew {

STREW_INLINE bool is_float(Type type) { return type >= Type::kF16 && !is_complex(type); }

struct KeyRule {
  Type type;
  bool times;         // The int64 values are times.
  bool descending;    // NaN and NaT still come last.
  bool signed_zeros;  // -0 is below 0, and not equal to it.

  bool can_be_missing() const { return times || type >= Type::kF16; }
};

template <class Key>
struct SortKeys {
  using Float = Either<sizeof(Key) == 4, float, double>;
  using Signed = Either<sizeof(Key) == 4, int32_t, int64_t>;
  static constexpr unsigned kSignBit = 8 * sizeof(Key) - 1;
  static constexpr Key kSign = Key{1} << kSignBit, kMissing = ~Key{0};

  // Complex numbers have no order. Their keys are `codes`, which are equal where the numbers are.
  static void make(const KeyRule& rule, const Byte* values, const int64_t* codes, size_t count,
                   Key* __restrict keys) {
    visit(rule.type, [&](auto tag) STREW_LAMBDA {
      using T = decltype(tag);
      const auto each = [&](auto key_of) STREW_LAMBDA {
        for (size_t i = 0; i < count; ++i) keys[i] = key_of(load<T>(values + i * sizeof(T)), i);
      };
      const Key flip = -Key(rule.descending);
      if constexpr (kIsComplex<T>) {
        each([=](T x, size_t i) {
          return x.real != x.real || x.imag != x.imag ? kMissing : Key(codes[i]);
        });
      } else if constexpr (kIsFloat<T> || kIsHalf<T>) {
        const Float zero = rule.signed_zeros ? -0.0f : 0.0f;
        each([=](T value, size_t) {
          const Float x = number_cast<Float>(value) + zero;
          const Key bits = bit_cast<Key>(x);
          return (bits ^ (-(bits >> kSignBit) | kSign) ^ flip) | -Key(x != x);
        });
      } else {
        // NaT is the lowest int64. Taking one from every key wraps it round to the highest.
        const Key sign = is_signed(rule.type) ? kSign : 0;
        const Key before = rule.times && rule.descending, after = rule.times;
        each([=](T x, size_t) {
          return Key(((Key(number_cast<Signed>(x)) - before) ^ sign ^ flip) - after);
        });
      }
    });
  }

  // The float whose ascending key this is. A descending key gives its float's negative.
  static STREW_INLINE Float float_of(Key key) {
    return bit_cast<Float>(Key(key ^ (-(~key >> kSignBit) | kSign)));
  }

  // The number that an ascending key stands for.
  static STREW_INLINE double value(Type type, Key key) {
    if (is_float(type)) return float_of(key);
    return is_signed(type) ? double(Signed(key ^ kSign)) : double(key);
  }
};

}  // namespace strew
