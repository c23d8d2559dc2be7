#pragma once

#include <Python.h>

namespace strew {

// shortcut(recipes, form, args, kwargs): the op's result, or None if the op must run in full.
// See src/strew/_backends/cpu/shortcuts.py.
PyObject* shortcut(PyObject*, PyObject* const* arguments, Py_ssize_t count);

}  // namespace strew
