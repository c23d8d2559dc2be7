// The update that a fragment stands for.
#include "types.glsl"

uniform usampler2D values;
uniform uvec4 values_form;
uniform uvec4 values_type;

flat in uint position;
flat in uint row_start;
flat in uint source_start;

uvec2 unweighted() {
  return item(values, values_form, source_start + here() - row_start, VALUES_PACKED).xy;
}

#ifdef HAS_WEIGHTS
uniform usampler2D weights;
uniform uvec4 weights_form;
uniform uint heads;
uniform uint head_width;

uvec2 weight() {
  return item(weights, weights_form, position * heads + (here() - row_start) / head_width).xy;
}

// Float weights are real float32. Integer products wrap.
uvec2 update() {
  uvec2 value = unweighted(), by = weight();
  if (values_type.x == BOOL) return value != ZERO && by != ZERO ? ONE : ZERO;
  if (values_type.x != FLOAT) return multiply(value, by) & low_bits(values_type.y);
  uvec2 product = floatBitsToUint(uintBitsToFloat(value) * uintBitsToFloat(by.x));
  return product & low_bits(32u * values_type.w);
}
#else
uvec2 update() {
  return unweighted();
}
#endif
