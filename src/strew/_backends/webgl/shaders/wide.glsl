// Unsigned 64-bit integers, as (low word, high word). A shift may be of any length.

const uvec2 ZERO = uvec2(0u);
const uvec2 ONE = uvec2(1u, 0u);

uvec2 add(uvec2 a, uvec2 b) {
  uint low = a.x + b.x;
  return uvec2(low, a.y + b.y + uint(low < a.x));
}

uvec2 negate(uvec2 a) {
  return add(~a, ONE);
}

// The low 64 bits of the product.
uvec2 multiply(uvec2 a, uvec2 b) {
  uint a0 = a.x & 0xffffu, a1 = a.x >> 16, b0 = b.x & 0xffffu, b1 = b.x >> 16;
  uint middle = a1 * b0 + (a0 * b0 >> 16);
  uint high = a1 * b1 + (middle >> 16) + ((a0 * b1 + (middle & 0xffffu)) >> 16);
  return uvec2(a.x * b.x, high + a.x * b.y + a.y * b.x);
}

bool less(uvec2 a, uvec2 b) {
  return a.y < b.y || (a.y == b.y && a.x < b.x);
}

uvec2 shift_left(uvec2 a, uint by) {
  uint part = by & 31u;
  uvec2 moved = uvec2(a.x << part, (a.y << part) | (a.x >> 1 >> (31u - part)));
  return by < 32u ? moved : uvec2(0u, by < 64u ? moved.x : 0u);
}

uvec2 shift_right(uvec2 a, uint by) {
  uint part = by & 31u;
  uvec2 moved = uvec2((a.x >> part) | (a.y << 1 << (31u - part)), a.y >> part);
  return by < 32u ? moved : uvec2(by < 64u ? moved.y : 0u, 0u);
}

uvec2 low_bits(uint count) {
  return ~shift_left(~ZERO, count);
}

bool bit(uvec2 a, uint which) {
  return (shift_right(a, which).x & 1u) != 0u;
}

// The absolute value of a negative integer that is `bits` wide.
uvec2 magnitude(uvec2 a, uint bits) {
  return negate(a) & low_bits(bits);
}
