// Casts numbers as NumPy does.
#include "numbers.glsl"

uniform usampler2D x;
uniform uvec4 x_form;
uniform uvec4 source_type;
uniform uvec4 type;
out uvec4 result;

void main() {
  uvec4 value = item(x, x_form, here(), X_PACKED);
  uvec2 real = ZERO, last = ZERO;
  for (uint which = 0u; which < type.w; which++) {
    last = encode(decode(part(value, source_type, which), source_type), type);
    if (which == 0u) real = last;
  }
  result = join(real, last, type);
}
