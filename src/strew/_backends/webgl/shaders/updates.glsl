// The update that a fragment of a drawn row stands for.

uniform usampler2D values;
uniform uvec4 values_form;
uniform uint row_width;

flat in uint position;
flat in uint row_start;

uvec4 update() {
  return item(values, values_form, position * row_width + here() - row_start, VALUES_PACKED);
}
