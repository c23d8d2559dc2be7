// The rows of a ragged array.

uniform usampler2D splits;
uniform uvec4 splits_form;

// The row that holds a position: the last one that starts at or before it.
uint row_of(uint position) {
  uint low = 0u, high = splits_form.y;
  while (high - low > 1u) {
    uint middle = (low + high) >> 1;
    if (item(splits, splits_form, middle).x <= position) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}
