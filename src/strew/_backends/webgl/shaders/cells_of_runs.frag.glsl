// The cell that each run belongs to. With `leads_only`, all but a cell's first run give NONE.
#include "splits.glsl"

uniform uint leads_only;
out uvec4 result;

void main() {
  uint cell = row_of(here());
  result = uvec4(leads_only == 0u || item(splits, splits_form, cell).x == here() ? cell : NONE);
}
