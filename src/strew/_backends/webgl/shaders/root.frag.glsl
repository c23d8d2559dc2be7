// The correctly rounded square roots of real numbers that are not negative.
#include "numbers.glsl"

uniform usampler2D x;
uniform uvec4 x_form;
uniform uvec4 type;
out uvec4 result;

// Long-hand: each two digits of n give one of the root.
Number square_root(Number n) {
  int odd = n.exponent & 1;
  uvec2 pending = shift_right(n.digits, uint(odd)), rest = ZERO, digits = ZERO;
  uint steps = type.z + 3u;
  for (uint turn = 0u; turn < steps; turn++) {
    rest = shift_left(rest, 2u) | shift_right(pending, 62u);
    pending = shift_left(pending, 2u);
    uvec2 trial = shift_left(digits, 1u) | ONE;
    bool fits = !less(rest, trial);
    if (fits) rest = add(rest, negate(trial));
    digits = shift_left(digits | uvec2(fits, 0u), 1u);
  }
  digits.x |= uint(rest != ZERO);
  return finite(false, digits, ((n.exponent + odd) >> 1) + 31 - int(steps));
}

void main() {
  Number n = decode(item(x, x_form, here()).xy, type);
  if (n.kind == FINITE) n = square_root(n);
  result = uvec4(encode(n, type), 0u, 0u);
}
