// Marks as BAD each sum of bytes that may have rounded. Sums only grow, so the rest are exact.

uniform sampler2D limbs;
uniform uvec4 limbs_form;
out uvec4 result;

void main() {
  bool large = any(greaterThanEqual(blended(limbs, limbs_form, here()), vec4(16777216.0)));
  result = uvec4(large ? BAD : 0u);
}
