// Moves each update from its group to its part of that group. The last round, whose stride is 0,
// gives the update's run instead.
#include "groups.glsl"

uniform usampler2D groups;
uniform uvec4 groups_form;
uniform usampler2D starts;  // The sum of the counters before each one.
uniform uvec4 starts_form;
out uvec4 result;

void main() {
  result = item(groups, groups_form, here());
  uint counter = result.x;
  if (counter != NONE) {
    uint before = item(starts, starts_form, counter).x;
    result.y += before - item(starts, starts_form, counter - counter % parts).x;
    uint size = item(starts, starts_form, counter + 1u).x - before;
    if (stride != 0u) result = in_group(result.y, size);
  }
  if (stride == 0u) result.x = result.y == NONE ? NONE : result.y / run_length;
}
