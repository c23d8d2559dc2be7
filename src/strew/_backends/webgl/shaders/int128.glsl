// 128-bit integers in two's complement, as four words with the lowest first.
#include "types.glsl"

// A 64-bit integer, with all ones above it if it is negative.
uvec4 extend(uvec2 bits, bool negative) {
  return uvec4(bits, negative ? ~ZERO : ZERO);
}

// The value of a bool or an integer. Any bits above those of its type are ignored.
uvec4 to_int128(uvec2 bits, uvec4 type) {
  bool negative = has_sign(bits, type);
  return extend(negative ? bits | ~low_bits(type.y) : canonical(bits & low_bits(type.y), type),
                negative);
}

uvec4 add(uvec4 a, uvec4 b) {
  uvec2 low = add(a.xy, b.xy);
  return uvec4(low, add(add(a.zw, b.zw), uvec2(less(low, a.xy), 0u)));
}

// The low 128 bits of the product.
uvec4 multiply(uvec4 a, uvec4 b) {
  uvec2 a0 = uvec2(a.x, 0u), a1 = uvec2(a.y, 0u), b0 = uvec2(b.x, 0u), b1 = uvec2(b.y, 0u);
  uvec2 high = add(multiply(a1, b1), add(multiply(a.xy, b.zw), multiply(a.zw, b.xy)));
  uvec4 middle = add(uvec4(0u, multiply(a0, b1), 0u), uvec4(0u, multiply(a1, b0), 0u));
  return add(uvec4(multiply(a0, b0), high), middle);
}
