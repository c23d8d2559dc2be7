// Extends or cuts bools and integers to a number of bits.
#include "int128.glsl"

uniform usampler2D x;
uniform uvec4 x_form;
uniform uvec4 source_type;
uniform uint bits;
out uvec4 result;

void main() {
  result = to_int128(item(x, x_form, here(), X_PACKED).xy, source_type);
  result.xy &= low_bits(bits);
}
