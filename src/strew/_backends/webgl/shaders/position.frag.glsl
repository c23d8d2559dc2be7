// Records which update was drawn here last.

flat in uint position;
out uvec4 result;

void main() {
  result = uvec4(position);
}
