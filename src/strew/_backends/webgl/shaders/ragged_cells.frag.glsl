// Turns each column of a ragged array into a cell of [rows, depth].
#include "splits.glsl"

uniform usampler2D columns;
uniform uvec4 columns_form;
uniform uint depth;
out uvec4 result;

void main() {
  uint column = item(columns, columns_form, here()).x;
  result = uvec4(column == NONE ? NONE : row_of(here()) * depth + column);
}
