// Readies a float target for blending.

uniform uint bits;
out vec4 result;

void main() {
  result = vec4(uintBitsToFloat(bits));
}
