// Between Python's and NumPy's strings and the layouts that the kernels read.
#pragma once

#include <nanobind/nanobind.h>

namespace strew {

void add_string_view_functions(nanobind::module_& module);

}  // namespace strew
