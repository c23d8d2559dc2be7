// The update that a fragment stands for.
#include "types.glsl"

uniform usampler2D values;
uniform uvec4 values_form;

flat in uint position;
flat in uint row_start;
flat in uint source_start;

#ifdef HAS_WEIGHTS
uniform usampler2D weights;
uniform uvec4 weights_form;
uniform uvec4 values_type;
uniform uint heads;
uniform uint head_width;

// Float weights are real float32. Integer products wrap.
uvec2 weighted(uvec2 value, uint column) {
  uvec2 weight = item(weights, weights_form, position * heads + column / head_width).xy;
  if (values_type.x == BOOL) return value != ZERO && weight != ZERO ? ONE : ZERO;
  if (values_type.x != FLOAT) return multiply(value, weight) & low_bits(values_type.y);
  uvec2 product = floatBitsToUint(uintBitsToFloat(value) * uintBitsToFloat(weight.x));
  return product & low_bits(32u * values_type.w);
}
#endif

uvec2 update() {
  uint column = here() - row_start;
  uvec2 value = item(values, values_form, source_start + column, VALUES_PACKED).xy;
#ifdef HAS_WEIGHTS
  value = weighted(value, column);
#endif
  return value;
}
