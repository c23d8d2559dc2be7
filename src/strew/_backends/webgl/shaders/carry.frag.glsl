// Adds the sums of a word's bytes to integer totals, which wrap at `bits`.
#include "wide.glsl"

uniform usampler2D totals;
uniform uvec4 totals_form;
uniform sampler2D limbs;
uniform uvec4 limbs_form;
uniform uint limb_count;
uniform uint word;
uniform uint bits;
out uvec4 result;

void main() {
  uvec4 sums = uvec4(blended(limbs, limbs_form, here()));
  uvec2 total = item(totals, totals_form, here()).xy;
  for (uint limb = 0u; limb < 4u; limb++) {
    uvec2 sum = uvec2(limb < limb_count ? sums[limb] : 0u, 0u);
    total = add(total, shift_left(sum, 32u * word + 8u * limb));
  }
  result = uvec4(total & low_bits(bits), 0u, 0u);
}
