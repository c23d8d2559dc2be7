// Writes x, from element `offset` on, in the unpacked layout.

uniform usampler2D x;
uniform uvec4 x_form;
uniform uint offset;
out uvec4 result;

void main() {
  result = item(x, x_form, here() + offset, X_PACKED);
}
