// Reading arrays, in either layout. Every shader starts with this file.
//
// An array `x` is a sampler `x` and a uniform `x_form`. A shader that reads it with
// item(x, x_form, index, X_PACKED) is compiled once for each layout. Addresses are integers
// throughout, because floats skip cells past 2^24.

precision highp float;
precision highp int;
// GLSL ES needs a precision for samplers, and GLSL 3.30 forbids one.
#ifdef GL_ES
precision highp sampler2D;
precision highp usampler2D;
#endif

// In a list of ids: nothing is addressed, and an index that must raise.
const uint NONE = 0xffffffffu;
const uint BAD = 0xfffffffeu;

// A form holds: log2 of the texture's width, the last element, the rows and the columns.
uniform uvec4 target_form;

ivec2 place(uvec4 form, uint texel) {
  return ivec2(texel & ((1u << form.x) - 1u), texel >> form.x);
}

// Reads stop at the last element. That keeps them inside the texture, and broadcasts a scalar.
uvec4 item(usampler2D array, uvec4 form, uint index, bool is_packed) {
  index = min(index, form.y);
  if (!is_packed) return texelFetch(array, place(form, index), 0);

  uint rows = form.z, columns = form.w;
  uint line = index / columns, column = index - line * columns;
  uint batch = line / rows, row = line - batch * rows;
  uint texel = (batch * ((rows + 1u) >> 1) + (row >> 1)) * ((columns + 1u) >> 1) + (column >> 1);
  uvec4 block = texelFetch(array, place(form, texel), 0);
  uvec2 pair = (row & 1u) == 0u ? block.xy : block.zw;
  return uvec4((column & 1u) == 0u ? pair.x : pair.y, 0u, 0u, 0u);
}

uvec4 item(usampler2D array, uvec4 form, uint index) {
  return item(array, form, index, false);
}

// What blending has left in a float target.
vec4 blended(sampler2D array, uvec4 form, uint index) {
  return texelFetch(array, place(form, min(index, form.y)), 0);
}

#ifdef FRAGMENT
// The number of the texel that is being written.
uint here() {
  return (uint(gl_FragCoord.y) << target_form.x) + uint(gl_FragCoord.x);
}
#endif
