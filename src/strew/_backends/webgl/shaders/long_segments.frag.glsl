// Marks as BAD each id whose cell has more than `most` values.

uniform usampler2D ids;
uniform uvec4 ids_form;
uniform usampler2D counts;
uniform uvec4 counts_form;
uniform uint most;
out uvec4 result;

void main() {
  uint id = item(ids, ids_form, here()).x;
  result = uvec4(id != NONE && item(counts, counts_form, id).x > most ? BAD : id);
}
