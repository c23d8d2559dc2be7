#include "keys.h"

namespace strew {
namespace {

constexpr uint64_t kNan = ~uint64_t{0};

template <class U>
void load_integers(const Byte* values, size_t count, uint64_t* __restrict keys) {
  for (size_t i = 0; i < count; ++i) keys[i] = load<U>(values + i * sizeof(U));
}

template <class U>
void load_floats(const Byte* values, size_t count, uint64_t* __restrict keys, U infinity) {
  for (size_t i = 0; i < count; ++i) {
    const U bits = load<U>(values + i * sizeof(U)), size = U(bits << 1) >> 1;
    keys[i] = size > infinity ? kNan : size == 0 ? 0 : bits;
  }
}

}  // namespace

void load_keys(Type type, const Byte* values, size_t count, uint64_t* keys) {
  constexpr uint32_t kInfinity32 = 0x7F800000;
  constexpr uint64_t kInfinity64 = 0x7FF0000000000000;
  switch (type) {
    case Type::kBool:
      for (size_t i = 0; i < count; ++i) keys[i] = values[i] != 0;
      return;
    case Type::kF16: return load_floats<uint16_t>(values, count, keys, 0x7C00);
    case Type::kBF16: return load_floats<uint16_t>(values, count, keys, 0x7F80);
    case Type::kF32: return load_floats(values, count, keys, kInfinity32);
    case Type::kF64: return load_floats(values, count, keys, kInfinity64);
    case Type::kC64:
      for (size_t i = 0; i < count; ++i) {
        uint64_t parts[2];
        load_floats(values + i * 8, 2, parts, kInfinity32);
        keys[i] = parts[0] == kNan || parts[1] == kNan ? kNan : parts[0] << 32 | parts[1];
      }
      return;
    case Type::kC128:
      load_floats(values, 2 * count, keys, kInfinity64);
      for (size_t i = 0; i < 2 * count; i += 2) {
        if (keys[i] == kNan || keys[i + 1] == kNan) keys[i] = keys[i + 1] = kNan;
      }
      return;
    default: break;
  }
  switch (size_of(type)) {
    case 1: return load_integers<uint8_t>(values, count, keys);
    case 2: return load_integers<uint16_t>(values, count, keys);
    case 4: return load_integers<uint32_t>(values, count, keys);
    default: return load_integers<uint64_t>(values, count, keys);
  }
}

}  // namespace strew
