// The public ops as callables that try a short cut before they run any Python.
#pragma once

#include <nanobind/nanobind.h>

namespace strew {

void add_shortcut_functions(nanobind::module_& module);

}  // namespace strew
