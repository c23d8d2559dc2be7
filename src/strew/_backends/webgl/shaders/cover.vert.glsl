// Two triangles over the whole target, which counts as one row.

flat out uint position;
flat out uint row_start;
flat out uint source_start;

void main() {
  position = row_start = source_start = 0u;
  int corner = gl_VertexID < 3 ? gl_VertexID : gl_VertexID - 2;
  gl_Position = vec4(2.0 * vec2(corner & 1, corner >> 1) - 1.0, 0.0, 1.0);
}
