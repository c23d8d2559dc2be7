// Marks as BAD each id whose cell has more values than one run, by the count of add_floats.

uniform usampler2D ids;
uniform uvec4 ids_form;
uniform sampler2D sums;
uniform uvec4 sums_form;
uniform uint width;
uniform uint run_length;
out uvec4 result;

void main() {
  uint id = item(ids, ids_form, here()).x;
  bool is_long = id != NONE && blended(sums, sums_form, id * width).x > float(run_length);
  result = uvec4(is_long ? BAD : 0u);
}
