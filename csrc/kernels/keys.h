// Values as words that are equal exactly when the values count as one: -0 is 0, and NaNs are alike.
#pragma once

#include "abi.h"

namespace strew {

// A complex128 takes two words, and any other value one.
STREW_INLINE size_t words_per_key(Type type) { return type == Type::kC128 ? 2 : 1; }

void load_keys(Type type, const Byte* values, size_t count, uint64_t* keys);

}  // namespace strew
