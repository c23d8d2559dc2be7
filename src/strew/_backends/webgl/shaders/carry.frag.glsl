// Adds the sums of the bytes of word 0 or 1 to totals of 32, 64 or 128 bits.
#include "int128.glsl"

uniform usampler2D totals;
uniform uvec4 totals_form;
uniform sampler2D limbs;
uniform uvec4 limbs_form;
uniform uint limb_count;
uniform uint word;
out uvec4 result;

void main() {
  ivec4 sums = ivec4(blended(limbs, limbs_form, here()));
  uvec2 joined = ZERO;
  for (uint limb = 0u; limb < 4u; limb++) {
    int sum = limb < limb_count ? sums[limb] : 0;
    joined = add(joined, shift_left(uvec2(uint(sum), sum < 0 ? ~0u : 0u), 8u * limb));
  }
  uvec4 wide = extend(joined, bit(joined, 63u));
  result = add(item(totals, totals_form, here()), word == 0u ? wide : uvec4(0u, wide.xyz));
}
