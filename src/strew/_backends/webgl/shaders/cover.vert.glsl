// Two triangles over the whole target.

void main() {
  int corner = gl_VertexID < 3 ? gl_VertexID : gl_VertexID - 2;
  gl_Position = vec4(2.0 * vec2(corner & 1, corner >> 1) - 1.0, 0.0, 1.0);
}
