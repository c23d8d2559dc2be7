// Blended with ADD. Blending keeps the order of primitives, so sums round as a loop's would.
// The first channel counts the values, and the next two hold their real and imaginary parts.
#include "updates.glsl"

out vec4 result;

void main() {
  result = vec4(1.0, uintBitsToFloat(update()), 0.0);
}
