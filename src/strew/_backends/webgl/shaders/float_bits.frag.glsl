// Stores float sums as an array.

uniform sampler2D sums;
uniform uvec4 sums_form;
out uvec4 result;

void main() {
  result = floatBitsToUint(blended(sums, sums_form, here()));
}
