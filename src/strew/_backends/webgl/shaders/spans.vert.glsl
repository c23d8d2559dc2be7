// One triangle for each line of the texture that a row lies on. Its base is the left edge of the
// first texel and its tip is the middle of the right edge of the last, so it holds exactly their
// centres, with half the vertices of a quad.
#include "rows.glsl"

uniform uint lines;  // The most that one row lies on.

void main() {
  uint span = uint(gl_VertexID) / 3u, corner = uint(gl_VertexID) - 3u * span;
  uint n = span / lines;
  bool drawn = begin_row(n);

  uint line = (row_start >> target_form.x) + span - n * lines;
  uint line_start = line << target_form.x;
  uint start = max(row_start, line_start);
  uint end = min(row_start + row_width, line_start + (1u << target_form.x));
  float rise = corner == 2u ? 0.5 : float(corner);
  vec2 pixel = vec2((corner < 2u ? start : end) - line_start, float(line) + rise);
  gl_Position = drawn && start < end ? to_clip(pixel) : CLIPPED;
}
