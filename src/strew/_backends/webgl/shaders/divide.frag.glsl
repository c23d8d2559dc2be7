// Divides each `width` totals by one real divisor, correctly rounded. A zero divisor gives zero.
#include "numbers.glsl"

uniform usampler2D totals;
uniform uvec4 totals_form;
uniform usampler2D divisors;
uniform uvec4 divisors_form;
uniform uint width;
uniform uvec4 type;
out uvec4 result;

void main() {
  uvec4 total = item(totals, totals_form, here());
  Number divisor = decode(part(item(divisors, divisors_form, here() / width), type, 0u), type);
  uvec2 real = ZERO, last = ZERO;
  for (uint which = 0u; which < type.w; which++) {
    last = encode(quotient(decode(part(total, type, which), type), divisor, type), type);
    if (which == 0u) real = last;
  }
  result = is_zero(divisor) ? uvec4(0u) : join(real, last, type);
}
