// Puts the updates of each long cell in one group. Those of other cells are in none.
#include "groups.glsl"

uniform usampler2D ids;
uniform uvec4 ids_form;
uniform usampler2D counts;
uniform uvec4 counts_form;
uniform usampler2D splits;  // Where each cell's runs start.
uniform uvec4 splits_form;
uniform uint with_own;  // A cell's own value takes its first slot.
out uvec4 result;

void main() {
  uint id = item(ids, ids_form, here()).x, size = item(counts, counts_form, id).x;
  uint start = item(splits, splits_form, id).x * run_length + with_own;
  result = id != NONE && size + with_own > run_length ? in_group(start, size) : uvec4(NONE);
}
