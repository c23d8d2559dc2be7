// The handler through which XLA runs the kernels inside a compiled JAX program.
#pragma once

#include <nanobind/nanobind.h>

namespace strew {

void add_xla_handler(nanobind::module_& module);

}  // namespace strew
