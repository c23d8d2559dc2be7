// Keys: unsigned integers, of which the largest is the winner of a min or a max.
// -0.0 is below 0.0, and any NaN beats every number.
#include "types.glsl"

uniform uvec4 type;
uniform uint is_min;

uvec2 directed(uvec2 key) {
  return is_min != 0u ? key ^ low_bits(type.y) : key;
}

uvec2 to_key(uvec2 bits) {
  if (type.x == SIGNED) bits ^= sign_bit(type);
  if (type.x == FLOAT) {
    if (less(infinity(type), bits & ~sign_bit(type))) return low_bits(type.y);
    bits ^= has_sign(bits, type) ? low_bits(type.y) : sign_bit(type);
  }
  return directed(canonical(bits, type));
}

uvec2 from_key(uvec2 key) {
  uvec2 bits = directed(key);
  if (type.x == SIGNED) bits ^= sign_bit(type);
  if (type.x == FLOAT) {
    if (key == low_bits(type.y)) return quiet_nan(type);
    bits ^= has_sign(bits, type) ? sign_bit(type) : low_bits(type.y);
  }
  return bits;
}
