// What the vertex shaders that draw a list of rows have in common. Row ids[position] of the
// target, which is `row_width` elements long, is drawn for each position in turn.

uniform usampler2D row_ids;
uniform uvec4 row_ids_form;
uniform usampler2D sources;
uniform uvec4 sources_form;
uniform uint listed;  // The values come from row sources[position], not from row `position`.
uniform uint row_width;
uniform uint first_position;
uniform uint direction;  // 1, or -1 to draw in reverse.

flat out uint position;
flat out uint row_start;
flat out uint source_start;

const vec4 CLIPPED = vec4(2.0, 2.0, 2.0, 1.0);

// Sets the outputs for the draw's nth row, and tells whether that row is drawn.
bool begin_row(uint n) {
  position = first_position + n * direction;
  uint id = item(row_ids, row_ids_form, position).x;
  row_start = id * row_width;
  source_start = (listed != 0u ? item(sources, sources_form, position).x : position) * row_width;
  return id != NONE;
}

// The viewport is a square of the target's width, which is a power of two. So nothing rounds here
// or on the way back to pixels, and a vertex lands exactly, whatever the grid that it snaps to.
vec4 to_clip(vec2 pixel) {
  float two_over_width = uintBitsToFloat((128u - target_form.x) << 23);
  return vec4(pixel * two_over_width - 1.0, 0.0, 1.0);
}
