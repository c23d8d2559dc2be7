// Stores the sums that add_floats has blended as an array.

uniform sampler2D sums;
uniform uvec4 sums_form;
out uvec4 result;

void main() {
  result = uvec4(floatBitsToUint(blended(sums, sums_form, here()).yz), 0u, 0u);
}
