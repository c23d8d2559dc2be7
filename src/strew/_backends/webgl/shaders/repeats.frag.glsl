// Marks as BAD each id that has come before.

uniform usampler2D ids;
uniform uvec4 ids_form;
uniform usampler2D firsts;
uniform uvec4 firsts_form;
out uvec4 result;

void main() {
  uint id = item(ids, ids_form, here()).x;
  result = uvec4(id != NONE && item(firsts, firsts_form, id).x != here() ? BAD : id);
}
