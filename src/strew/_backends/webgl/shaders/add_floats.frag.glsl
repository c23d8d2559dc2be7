// Blended with ADD. Blending keeps the order of primitives, so sums round as a loop's would.
#include "updates.glsl"

out vec4 result;

void main() {
  result = vec4(uintBitsToFloat(update()), 0.0, 0.0);
}
