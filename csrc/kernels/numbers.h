// The number types that C++ lacks, and the way from a run-time `Type` to a template argument.
#pragma once

#include "abi.h"

namespace strew {

struct Bool {
  uint8_t bits;
};
struct Half {
  uint16_t bits;
};
struct BFloat {
  uint16_t bits;
};
template <class T>
struct Complex {
  T real, imag;
};

// GCC fuses a complex product's multiplies and adds even under -ffp-contract=off.
template <class T>
STREW_INLINE T unfused(T product) {
#if defined(__x86_64__)
  asm("" : "+x"(product));
#elif !defined(__clang__)
  asm("" : "+m"(product));
#endif
  return product;
}

template <class T>
STREW_INLINE Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {unfused(a.real * b.real) - unfused(a.imag * b.imag),
          unfused(a.real * b.imag) + unfused(a.imag * b.real)};
}

template <class T>
STREW_INLINE Complex<T> operator+(Complex<T> a, Complex<T> b) {
  return {a.real + b.real, a.imag + b.imag};
}

template <class T>
STREW_INLINE Complex<T> operator-(Complex<T> a, Complex<T> b) {
  return {a.real - b.real, a.imag - b.imag};
}

template <class T>
STREW_INLINE Complex<T> operator*(Complex<T> a, T b) {
  return {unfused(a.real * b), unfused(a.imag * b)};
}

template <class T>
STREW_INLINE Complex<T> operator/(Complex<T> a, T b) {
  return {a.real / b, a.imag / b};
}

template <class T>
struct RealOf {
  using type = T;
};
template <class T>
struct RealOf<Complex<T>> {
  using type = T;
};

template <class T>
struct WidestOf {
  using type = double;
};
template <class T>
struct WidestOf<Complex<T>> {
  using type = Complex<double>;
};

template <bool kFirst, class A, class B>
struct EitherOf {
  using type = A;
};
template <class A, class B>
struct EitherOf<false, A, B> {
  using type = B;
};
template <bool kFirst, class A, class B>
using Either = typename EitherOf<kFirst, A, B>::type;

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;
template <class T>
inline constexpr bool kIsFloat = kSame<T, float> || kSame<T, double>;
template <class T>
inline constexpr bool kIsComplex = kSame<T, Complex<float>> || kSame<T, Complex<double>>;
template <class T>
inline constexpr bool kIsHalf = kSame<T, Half> || kSame<T, BFloat>;
template <class T>
inline constexpr bool kIsInteger = !(kIsFloat<T> || kIsComplex<T> || kIsHalf<T> || kSame<T, Bool>);

template <size_t kBytes>
struct UnsignedOf;
template <>
struct UnsignedOf<1> {
  using type = uint8_t;
};
template <>
struct UnsignedOf<2> {
  using type = uint16_t;
};
template <>
struct UnsignedOf<4> {
  using type = uint32_t;
};
template <>
struct UnsignedOf<8> {
  using type = uint64_t;
};
// The unsigned integer of the same size.
template <class T>
using Bits = typename UnsignedOf<sizeof(T)>::type;

STREW_INLINE float to_float(BFloat x) { return bit_cast<float>(uint32_t{x.bits} << 16); }

STREW_INLINE float to_float(Half x) {
  const uint32_t sign = uint32_t(x.bits & 0x8000u) << 16, rest = uint32_t(x.bits & 0x7FFFu);
  const uint32_t normal = (rest << 13) + ((rest >= 0x7C00 ? 224u : 112u) << 23);
  const uint32_t tiny = bit_cast<uint32_t>(float(int32_t(rest)) * 0x1p-24f);
  return bit_cast<float>(sign | (rest < 0x400 ? tiny : normal));
}

STREW_INLINE BFloat to_bfloat(float x) {
  const uint32_t bits = bit_cast<uint32_t>(x);
  const uint32_t nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  return {uint16_t(x != x ? (bits >> 16) | 0x40 : nearest_even)};
}

// Rounds once, to nearest even, from float or double.
template <class T>
STREW_INLINE Half to_half(T x) {
  using U = Bits<T>;
  constexpr int kSignBit = sizeof(T) * 8 - 1, kLost = sizeof(T) == 4 ? 13 : 42;
  constexpr U kRebias = U(sizeof(T) == 4 ? 112 : 1008) << 10;
  // Adding this leaves a multiple of 2^-24, the spacing of subnormal halves, in the low bits.
  constexpr T kShifter = sizeof(T) == 4 ? T(0.5) : T(0x1p28);
  const U bits = bit_cast<U>(x) & ~(U{1} << kSignBit);
  const T size = bit_cast<T>(bits);
  const U normal = ((bits + (U{1} << (kLost - 1)) - 1 + (bits >> kLost & 1)) >> kLost) - kRebias;
  const U tiny = bit_cast<U>(size + kShifter) - bit_cast<U>(kShifter);
  const U nan = 0x7C00 | max<U>(bits >> kLost & 0x3FF, 1);
  const U rest = x != x ? nan : size >= T(65520) ? 0x7C00 : size < T(0x1p-14) ? tiny : normal;
  return {uint16_t((bit_cast<U>(x) >> kSignBit << 15) | rest)};
}

// Rounds toward zero and sets the last bit if anything was lost, so that a second rounding, to
// fewer bits, comes out as a single one would.
template <class T>
STREW_INLINE float to_odd_float(T x) {
  if constexpr (kSame<T, float>) {
    return x;
  } else if constexpr (kSame<T, double>) {
    const double nearest = float(x);
    if (nearest == x || x != x) return float(x);
    const bool grew = (nearest > x) == (x > 0);
    return bit_cast<float>((bit_cast<uint32_t>(float(x)) - grew) | 1);
  } else {
    // Where a double cannot hold the low 12 bits, they matter only as a tie-break.
    const uint64_t bits = uint64_t(x);
    const bool inexact = (double(x) >= 0x1p53 || double(x) <= -0x1p53) && (bits & 0xFFF);
    return to_odd_float(double(inexact ? T((bits & ~uint64_t{0xFFF}) | 0x800) : x));
  }
}

// As NumPy casts. The op has checked that the value fits; if it has changed since, the result is
// arbitrary but defined.
template <class To, class From>
STREW_INLINE To number_cast(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kSame<From, Bool>) {
    return number_cast<To>(uint8_t(x.bits != 0));
  } else if constexpr (kIsHalf<From>) {
    return number_cast<To>(to_float(x));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {decltype(To::real)(x.real), decltype(To::real)(x.imag)};
  } else if constexpr (kIsComplex<From>) {
    return number_cast<To>(x.real);
  } else if constexpr (kIsComplex<To>) {
    return {decltype(To::real)(x), 0};
  } else if constexpr (kSame<To, Bool>) {
    return {uint8_t(x != 0)};
  } else if constexpr (kSame<To, Half> && kSame<From, double>) {
    return to_half(x);
  } else if constexpr (kSame<To, Half>) {
    return to_half(float(x));
  } else if constexpr (kSame<To, BFloat>) {
    return to_bfloat(to_odd_float(x));
  } else if constexpr (kIsFloat<From> && kIsInteger<To>) {
    if (x >= From(0x1p63) && x < From(0x1p64)) return To(uint64_t(x));
    return x >= From(-0x1p63) && x < From(0x1p63) ? To(int64_t(x)) : To(0);
  } else {
    return To(x);
  }
}

// Calls visitor(T{}) with the integer type that `type` names.
template <class Visitor>
STREW_INLINE auto visit_integer(Type type, Visitor visitor) {
  switch (type) {
    case Type::kI8: return visitor(int8_t{});
    case Type::kI16: return visitor(int16_t{});
    case Type::kI32: return visitor(int32_t{});
    case Type::kU8: return visitor(uint8_t{});
    case Type::kU16: return visitor(uint16_t{});
    case Type::kU32: return visitor(uint32_t{});
    case Type::kU64: return visitor(uint64_t{});
    default: return visitor(int64_t{});
  }
}

// The same for any type.
template <class Visitor>
STREW_INLINE auto visit(Type type, Visitor visitor) {
  switch (type) {
    case Type::kBool: return visitor(Bool{});
    case Type::kF16: return visitor(Half{});
    case Type::kBF16: return visitor(BFloat{});
    case Type::kF32: return visitor(float{});
    case Type::kF64: return visitor(double{});
    case Type::kC64: return visitor(Complex<float>{});
    case Type::kC128: return visitor(Complex<double>{});
    default: return visit_integer(type, visitor);
  }
}

}  // namespace strew
