// Readies a float target for blending.

out vec4 result;

void main() {
  result = vec4(0.0);
}
