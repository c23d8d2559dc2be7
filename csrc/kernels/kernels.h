// The kernels. Each reads its arguments in the order that its caller in
// src/strew/_backends/compiled writes them.
#pragma once

#include "host.h"

namespace strew {

Status convert(Host& host, Arguments& arguments);
Status scatter(Host& host, Arguments& arguments);
Status fill_empty_rows(Host& host, Arguments& arguments);

// A loop that converts between any two types, or copies if they are the same.
ConvertLoop converter(const Loops& loops, Type to, Type from);

}  // namespace strew
