// The sum of the elements of x before each one, given the sum of those before each block.

uniform usampler2D x;
uniform uvec4 x_form;
uniform usampler2D bases;
uniform uvec4 bases_form;
uniform uint block;
out uvec4 result;

void main() {
  uint sum = item(bases, bases_form, here() / block).x;
  for (uint at = here() - here() % block; at < here(); at++) sum += item(x, x_form, at).x;
  result = uvec4(sum);
}
