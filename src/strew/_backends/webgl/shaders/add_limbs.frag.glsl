// Blended with ADD. Each channel sums one byte of a word of the terms, exactly while it stays
// within 2^24. The top byte of a signed term counts from -128 to 127.
#include "int128.glsl"
#include "updates.glsl"

uniform uint word;
uniform uint term_bytes;
uniform uint lifted;
out vec4 result;

void main() {
  uvec4 term = to_int128(unweighted(), values_type);
#ifdef HAS_WEIGHTS
  term = multiply(term, to_int128(weight(), values_type));
#endif
  uvec2 pair = word < 2u ? term.xy : term.zw;
  uvec4 bytes = (uvec4((word & 1u) == 0u ? pair.x : pair.y) >> uvec4(0u, 8u, 16u, 24u)) & 255u;
  uvec4 places = 4u * word + uvec4(1u, 2u, 3u, 4u);
  result = vec4(bytes) * vec4(lessThanEqual(places, uvec4(term_bytes)));
  if (values_type.x == SIGNED && term.w >> 31 != 0u) {
    result -= 256.0 * vec4(equal(places, uvec4(term_bytes)));
  }
  // A signed sum could round and then shrink again. Moving one from the second byte to the first
  // keeps the value, and makes the first sum one that only grows, and faster than any other.
  if (lifted != 0u) result += vec4(256.0, -1.0, 0.0, 0.0);
}
