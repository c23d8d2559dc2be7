// Finds the first BAD id. Each vertex searches one block, and lands on the target's only texel
// if it finds any. The blocks come last to first, so the first is what stays.

uniform usampler2D ids;
uniform uvec4 ids_form;
uniform uint block;

flat out uint position;

void main() {
  uint start = (ids_form.y / block - uint(gl_VertexID)) * block;
  uint found = NONE;
  for (uint at = start; at < start + block; at++) {
    if (item(ids, ids_form, at).x == BAD) found = min(found, at);
  }
  position = found;
  gl_Position = vec4(vec3(found == NONE ? 2.0 : 0.0), 1.0);
  gl_PointSize = 1.0;
}
