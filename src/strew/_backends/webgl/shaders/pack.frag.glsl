// Writes x in the packed layout of the target's shape. With x packed too, this is the packed
// reshape: each of a texel's four elements is looked up by its row-major number.

uniform usampler2D x;
uniform uvec4 x_form;
out uvec4 result;

uint element(uint batch, uint row, uint column) {
  uint rows = target_form.z, columns = target_form.w;
  uint value = item(x, x_form, (batch * rows + row) * columns + column, X_PACKED).x;
  return row < rows && column < columns ? value : 0u;
}

void main() {
  uvec2 blocks = (target_form.zw + 1u) >> 1;
  uint line = here() / blocks.y, column = 2u * (here() - line * blocks.y);
  uint batch = line / blocks.x, row = 2u * (line - batch * blocks.x);
  result = uvec4(element(batch, row, column), element(batch, row, column + 1u),
                 element(batch, row + 1u, column), element(batch, row + 1u, column + 1u));
}
