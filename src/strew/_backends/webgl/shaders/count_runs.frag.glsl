// The number of runs in each cell, or 0 for a cell that has only one.

uniform usampler2D counts;
uniform uvec4 counts_form;
uniform uint run_length;
uniform uint with_own;
out uvec4 result;

void main() {
  uint runs = (item(counts, counts_form, here()).x + with_own + run_length - 1u) / run_length;
  result = uvec4(runs > 1u ? runs : 0u);
}
