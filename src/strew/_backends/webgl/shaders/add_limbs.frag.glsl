// Blended with ADD. Each channel sums one byte of a word, exactly while it stays within 2^24.
#include "updates.glsl"

uniform uint word;
out vec4 result;

void main() {
  uvec2 value = update();
  result = vec4((uvec4(word == 0u ? value.x : value.y) >> uvec4(0u, 8u, 16u, 24u)) & 255u);
}
