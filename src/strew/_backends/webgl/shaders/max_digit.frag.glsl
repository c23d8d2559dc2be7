// Blended with MAX. Offers the next 24 bits of each key that has tied with the best so far.
#include "keys.glsl"
#include "updates.glsl"

uniform usampler2D best;
uniform uvec4 best_form;
uniform uint shift;
out vec4 result;

void main() {
  uvec2 key = shift_right(to_key(update()), shift);
  bool tied = shift_right(key, 24u) == item(best, best_form, here()).xy;
  result = vec4(tied ? key.x & 0xffffffu : 0u);
}
