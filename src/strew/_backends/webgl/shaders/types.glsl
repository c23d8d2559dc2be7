// A dtype is a uvec4: its kind, the bits in one part, the fraction bits of a float, and the
// number of parts, which is 2 for complex.
#include "wide.glsl"

const uint UNSIGNED = 0u, SIGNED = 1u, FLOAT = 2u, BOOL = 3u;

uvec2 sign_bit(uvec4 type) {
  return shift_left(ONE, type.y - 1u);
}

bool has_sign(uvec2 bits, uvec4 type) {
  return (type.x == SIGNED || type.x == FLOAT) && (bits & sign_bit(type)) != ZERO;
}

// NumPy reads any byte but zero as true, and Pillow's masks, for one, hold 255.
uvec2 canonical(uvec2 bits, uvec4 type) {
  return type.x == BOOL && bits != ZERO ? ONE : bits;
}

uvec2 infinity(uvec4 type) {
  return low_bits(type.y - 1u) & ~low_bits(type.z);
}

uvec2 quiet_nan(uvec4 type) {
  return infinity(type) | shift_left(ONE, type.z - 1u);
}

// The real (0) or imaginary (1) part of an item.
uvec2 part(uvec4 value, uvec4 type, uint which) {
  if (which >= type.w) return ZERO;
  if (type.y == 64u) return which == 0u ? value.xy : value.zw;
  return uvec2(which == 0u ? value.x : value.y, 0u);
}

uvec4 join(uvec2 real, uvec2 imaginary, uvec4 type) {
  return type.y == 64u ? uvec4(real, imaginary) : uvec4(real.x, imaginary.x, 0u, 0u);
}
