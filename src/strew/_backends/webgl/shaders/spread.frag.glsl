// Turns ids within a block, as [batches, group, lanes], into ids among all the cells, as
// [batches, repeat, group, lanes]. The cells are [batches, repeat, block, lanes].

uniform usampler2D ids;
uniform uvec4 ids_form;
uniform uint repeat;
uniform uint group;
uniform uint lanes;
uniform uint block;
out uvec4 result;

void main() {
  uint run = group * lanes;
  uint turn = here() / run, within = here() - turn * run;
  uint id = item(ids, ids_form, turn / repeat * run + within).x;
  result = uvec4(id == NONE ? NONE : (turn * block + id) * lanes + within % lanes);
}
