// Marks as BAD each sum of lifted bytes that may have rounded. The first channel bounds the others.

uniform sampler2D limbs;
uniform uvec4 limbs_form;
out uvec4 result;

void main() {
  result = uvec4(blended(limbs, limbs_form, here()).x >= 16777216.0 ? BAD : 0u);
}
