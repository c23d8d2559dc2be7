// The positions of runs that are laid end to end.
#include "splits.glsl"

uniform usampler2D starts;
uniform uvec4 starts_form;
out uvec4 result;

void main() {
  uint run = row_of(here());
  result = uvec4(item(starts, starts_form, run).x + here() - item(splits, splits_form, run).x);
}
