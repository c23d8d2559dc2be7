// Appends the winning digit to the best key so far. After the last digit, gives the value.
#include "keys.glsl"

uniform usampler2D best;
uniform uvec4 best_form;
uniform sampler2D digits;
uniform uvec4 digits_form;
uniform uint shift;
out uvec4 result;

void main() {
  uvec2 key = shift_left(item(best, best_form, here()).xy, 24u);
  key.x |= uint(blended(digits, digits_form, here()).x);
  result = uvec4(shift == 0u ? from_key(key) : key, 0u, 0u);
}
