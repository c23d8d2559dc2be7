// One point for each element of each row.
#include "rows.glsl"

void main() {
  uint n = uint(gl_VertexID) / row_width, column = uint(gl_VertexID) - n * row_width;
  bool drawn = begin_row(n);
  gl_Position = drawn ? to_clip(vec2(place(target_form, row_start + column)) + 0.5) : CLIPPED;
  gl_PointSize = 1.0;
}
