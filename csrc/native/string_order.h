// Sorting strings by their bytes, which for UTF-8 is by code point.
#pragma once

#include <cstdint>

#include "../kernels/string_column.h"

namespace strew {

// Writes the rows of distinct strings in ascending order. Returns false if a string is out of
// bounds.
bool order_strings(const StringColumn& column, int64_t* order);

}  // namespace strew
