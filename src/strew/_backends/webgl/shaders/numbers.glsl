// IEEE 754 in integer arithmetic. GLSL leaves the rounding of its own conversions and of its
// division open, and has neither float16 nor float64.
#include "types.glsl"

const uint FINITE = 0u, INFINITE = 1u, NOT_A_NUMBER = 2u;

// A finite number is digits * 2^exponent, with the top bit of digits set unless it is zero.
// A NaN keeps its payload at the top of digits.
struct Number {
  uint kind;
  bool negative;
  uvec2 digits;
  int exponent;
};

Number finite(bool negative, uvec2 digits, int exponent) {
  if (digits.y == 0u) {
    digits = digits.yx;
    exponent -= 32;
  }
  uint top = digits.y, zeros = 0u;
  for (uint by = 16u; by > 0u; by >>= 1) {
    uint moved = top >> (32u - by) == 0u ? by : 0u;
    top <<= moved;
    zeros += moved;
  }
  return Number(FINITE, negative, shift_left(digits, zeros), exponent - int(zeros));
}

bool is_zero(Number n) {
  return n.kind == FINITE && n.digits == ZERO;
}

int bias(uvec4 type) {
  return (1 << (type.y - type.z - 2u)) - 1;
}

Number decode(uvec2 bits, uvec4 type) {
  bool negative = has_sign(bits, type);
  uvec2 digits = negative ? magnitude(bits, type.y) : canonical(bits, type);
  int exponent = 0;
  if (type.x == FLOAT) {
    digits = bits & low_bits(type.z);
    if ((bits & infinity(type)) == infinity(type)) {
      uint kind = digits == ZERO ? INFINITE : NOT_A_NUMBER;
      return Number(kind, negative, shift_left(digits, 64u - type.z), 0);
    }
    int biased = int(shift_right(bits & infinity(type), type.z).x);
    if (biased > 0) digits |= shift_left(ONE, type.z);
    exponent = max(biased, 1) - bias(type) - int(type.z);
  }
  return finite(negative, digits, exponent);
}

// The float nearest to |n|, with ties to even.
uvec2 nearest(Number n, uvec4 type) {
  if (n.kind == NOT_A_NUMBER) return quiet_nan(type) | shift_right(n.digits, 64u - type.z);
  if (is_zero(n)) return ZERO;
  int biased = n.exponent + 63 + bias(type);
  if (n.kind == INFINITE || biased > 2 * bias(type)) return infinity(type);

  uint dropped = 63u - type.z + uint(max(1 - biased, 0));
  uvec2 kept = shift_right(n.digits, dropped);
  bool past_half = (n.digits & low_bits(dropped - 1u)) != ZERO;
  if (bit(n.digits, dropped - 1u) && (past_half || (kept.x & 1u) != 0u)) kept = add(kept, ONE);
  // The leading digit, and any carry from rounding, add to the exponent.
  return add(shift_left(uvec2(max(biased - 1, 0), 0), type.z), kept);
}

// The op has checked that a number bound for an integer type fits it.
uvec2 encode(Number n, uvec4 type) {
  if (type.x == FLOAT) return nearest(n, type) | (n.negative ? sign_bit(type) : ZERO);
  if (type.x == BOOL) return is_zero(n) ? ZERO : ONE;
  uvec2 whole = shift_right(n.digits, uint(-n.exponent));
  return (n.negative ? negate(whole) : whole) & low_bits(type.y);
}

// a / b, for floats of `type`, with enough digits to round to it.
Number quotient(Number a, Number b, uvec4 type) {
  if (a.kind == NOT_A_NUMBER) return a;
  if (b.kind == NOT_A_NUMBER) return b;
  bool negative = a.negative != b.negative;
  bool huge = a.kind == INFINITE || is_zero(b), tiny = b.kind == INFINITE || is_zero(a);
  if (huge) return Number(tiny ? NOT_A_NUMBER : INFINITE, negative, ZERO, 0);
  if (tiny) return Number(FINITE, negative, ZERO, 0);

  uvec2 rest = shift_right(a.digits, 1u), divisor = shift_right(b.digits, 1u), digits = ZERO;
  uint steps = type.z + 3u;
  for (uint turn = 0u; turn < steps; turn++) {
    bool fits = !less(rest, divisor);
    digits = shift_left(digits | uvec2(fits, 0u), 1u);
    rest = shift_left(fits ? add(rest, negate(divisor)) : rest, 1u);
  }
  digits.x |= uint(rest != ZERO);
  return finite(negative, digits, a.exponent - b.exponent - int(steps));
}
