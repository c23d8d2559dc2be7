// The positions of runs that are each cut to `padded_length`, or padded to it with NONE.

uniform usampler2D starts;
uniform uvec4 starts_form;
uniform usampler2D ends;
uniform uvec4 ends_form;
uniform uint padded_length;
out uvec4 result;

void main() {
  uint run = here() / padded_length;
  uint at = item(starts, starts_form, run).x + here() - run * padded_length;
  result = uvec4(at < item(ends, ends_form, run).x ? at : NONE);
}
