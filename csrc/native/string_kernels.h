// The cpu backend's string kernels. They need Python and NumPy, so they are not in csrc/kernels.
#pragma once

#include <nanobind/nanobind.h>

namespace strew {

void add_string_functions(nanobind::module_& module);

}  // namespace strew
