// The groups by which each update's run is found: see _number_runs in float_sums.py.

uniform uint run_length;
uniform uint parts;
uniform uint stride;  // The next round splits a group into parts of this many positions.

// What is kept for this update, whose group takes `size` slots from `start` on: the counter that
// it adds to in the next round, or NONE if the group lies within one run, and that start.
uvec4 in_group(uint start, uint size) {
  uint run = start / run_length;
  bool finished = (start + size - 1u) / run_length == run;
  return uvec4(finished ? NONE : run * parts + here() / stride % parts, start, 0u, 0u);
}
