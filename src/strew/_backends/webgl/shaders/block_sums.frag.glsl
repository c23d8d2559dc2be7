// The sum of each block of x.

uniform usampler2D x;
uniform uvec4 x_form;
uniform uint block;
out uvec4 result;

void main() {
  uint sum = 0u;
  for (uint at = 0u; at < block; at++) sum += item(x, x_form, here() * block + at).x;
  result = uvec4(sum);
}
