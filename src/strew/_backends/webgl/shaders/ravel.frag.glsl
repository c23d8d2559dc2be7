// Turns each `depth` coordinates into one id, or NONE, or BAD.
#include "types.glsl"

const uint RAISE = 0u, DROP = 1u, WRAP = 2u, CLIP = 3u;

uniform usampler2D indices;
uniform uvec4 indices_form;
uniform uvec4 type;
uniform uint mode;
uniform uint depth;
uniform uint dims[64];  // Each is below 2^31.
out uvec4 result;

uint modulo(uvec2 a, uint size) {
  uint rest = (a.y == 0u ? a.x : a.y) % size;
  for (uint left = a.y == 0u ? 0u : 32u; left > 0u; left--) {
    rest = (rest << 1) | ((a.x >> (left - 1u)) & 1u);
    if (rest >= size) rest -= size;
  }
  return rest;
}

void main() {
  uint id = 0u;
  bool missed = false;
  for (uint axis = 0u; axis < depth; axis++) {
    uvec2 index = item(indices, indices_form, here() * depth + axis, INDICES_PACKED).xy;
    bool negative = has_sign(index, type);
    uint size = dims[axis], coordinate = index.x;
    if (negative || index.y != 0u || index.x >= size) {
      if (mode == RAISE || mode == DROP || size == 0u) {
        missed = true;
      } else if (mode == CLIP) {
        coordinate = negative ? 0u : size - 1u;
      } else {
        coordinate = modulo(negative ? magnitude(index, type.y) : index, size);
        if (negative && coordinate != 0u) coordinate = size - coordinate;
      }
    }
    id = id * size + coordinate;
  }
  result = uvec4(missed ? (mode == DROP ? NONE : BAD) : id);
}
