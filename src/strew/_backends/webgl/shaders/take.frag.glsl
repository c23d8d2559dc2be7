// Each row is a row of x, or what `otherwise` holds here if `picks` has NONE for it.

uniform usampler2D x;
uniform uvec4 x_form;
uniform usampler2D otherwise;
uniform uvec4 otherwise_form;
uniform usampler2D picks;
uniform uvec4 picks_form;
uniform uint width;
uniform uint aligned;  // x's rows are in their places already, so only NONE matters.
out uvec4 result;

void main() {
  uint row = here() / width;
  uint pick = item(picks, picks_form, row).x;
  uint source = aligned != 0u ? here() : here() + (pick - row) * width;
  result = pick == NONE ? item(otherwise, otherwise_form, here(), OTHERWISE_PACKED)
                        : item(x, x_form, source, X_PACKED);
}
