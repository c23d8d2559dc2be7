// What the extension's files share: NumPy's C API, new arrays, and a way to run a kernel.
#pragma once

#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL strew_numpy_api
#ifndef STREW_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "../kernels/abi.h"

namespace strew {

// An uninitialised array of that many bytes, from the pool if it is large.
PyObject* new_array(PyArray_Descr* dtype, int rank, const npy_intp* dims, size_t bytes);

// Releases the GIL meanwhile, unless the arrays are tiny.
Status run_kernel(const int64_t* words, uint64_t array_bytes);
// The same, from any thread.
Status run_without_python(const int64_t* words, uint64_t array_bytes);

}  // namespace strew
