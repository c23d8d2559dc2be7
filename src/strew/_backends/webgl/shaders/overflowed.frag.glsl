// Marks as BAD each total, low + high * 2^64, that does not fit an integer type.
#include "int128.glsl"

uniform usampler2D low;
uniform uvec4 low_form;
uniform usampler2D high;
uniform uvec4 high_form;
uniform uvec4 type;
out uvec4 result;

void main() {
  uvec4 total = item(low, low_form, here()), kept = to_int128(total.xy, type);
  uvec4 above = add(item(high, high_form, here()), extend(total.zw, bit(total.zw, 63u)));
  result = uvec4(kept.xy == total.xy && above == kept.zwzw ? 0u : BAD);
}
