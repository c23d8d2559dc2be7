// Splits a call's arguments into their form, which chooses a program, and that program's inputs.
// A program is right for every call of the form that it was derived from, so the form must hold
// all that an op can see of its arguments, apart from sizes and values.
#pragma once

#include "program.h"

// This must come after arrays.h.
#include <numpy/arrayscalars.h>

namespace strew {

enum class Kind { kArray, kSize, kShape, kOut, kOption };

class CallForm {
 public:
  CallForm() {}
  CallForm(const CallForm&) = delete;
  ~CallForm() {
    while (copy_count_ > 0) Py_DECREF(copies_[--copy_count_]);
  }

  // Each of these returns false, with no Python error set, for an argument that has no short cut.
  STREW_INLINE bool add(size_t parameter, Kind kind, PyObject* value) {
    if (length + 3 > kMostWords) return false;
    label_ = uint64_t{parameter} << 16;
    if (PyArray_CheckExact(value)) {
      if (kind == Kind::kOut) out = value;
      return (kind == Kind::kArray || kind == Kind::kOut) && add_array(value, kind == Kind::kOut);
    }
    if (value == Py_None) return put(kNone, 0);
    if (kind == Kind::kSize) return add_size(value) && registers[inputs - 1] >= 0 && put(kSizes, 1);
    if (kind != Kind::kShape) return kind != Kind::kOut && add_constant(value);
    if (!PyTuple_CheckExact(value) && !PyList_CheckExact(value))
      return add_size(value) && put(kSizes, 1);
    const Py_ssize_t rank = PySequence_Fast_GET_SIZE(value);
    for (Py_ssize_t axis = 0; axis < rank; ++axis) {
      if (!add_size(PySequence_Fast_GET_ITEM(value, axis))) return false;
    }
    return put(kSizes, uint64_t(rank));
  }

  bool add_segments(size_t parameter, PyObject* ids, PyObject* count) {
    return add(parameter, Kind::kArray, ids) && put(kSegments, 0) &&
           add(parameter, Kind::kSize, count);
  }

  // An input may be `out` itself, which is part of the form, but may not overlap it otherwise.
  bool add_overlaps() {
    if (!out) return true;
    auto* const target = reinterpret_cast<PyArrayObject*>(out);
    if (!PyArray_ISWRITEABLE(target) || length == kMostWords) return false;
    const char *const low = PyArray_BYTES(target), *const high = low + out_bytes_;
    uint64_t same = 0;
    for (size_t i = 0; i < array_count_; ++i) {
      const char* const start = PyArray_BYTES(arrays_[i].array);
      same |= uint64_t{arrays_[i].array == target} << i;
      if (arrays_[i].array != target && start < high && low < start + arrays_[i].bytes)
        return false;
    }
    words[length++] = same;
    return true;
  }

  static constexpr size_t kMostWords = 48, kMostInputs = 96;
  uint64_t words[kMostWords];
  size_t length = 0;
  // The objects whose addresses are among the words. Whoever keeps the words must keep these.
  PyObject* objects[kMostWords / 2];
  size_t object_count = 0;

  int64_t registers[Program::kMostRegisters];
  size_t inputs = 0;
  uint64_t input_bytes = 0;
  PyObject* out = nullptr;

 private:
  enum Tag : uint64_t { kNone, kSizes, kSegments, kInteger, kFloat, kScalar, kObject, kArray };
  static constexpr size_t kMostArrays = 8;

  STREW_INLINE bool put(uint64_t tag, uint64_t payload) {
    if (length + 2 > kMostWords) return false;
    words[length++] = label_ | tag;
    words[length++] = payload;
    return true;
  }
  STREW_INLINE bool put_object(uint64_t tag, void* object) {
    if (!put(tag, reinterpret_cast<uintptr_t>(object))) return false;
    objects[object_count++] = static_cast<PyObject*>(object);
    return true;
  }

  // For a small array with gaps, such as a column of a table, a copy costs less than Python would.
  PyArrayObject* contiguous_copy(PyArrayObject* array) {
    if (!PyArray_ISNUMBER(array) || !PyArray_ISNOTSWAPPED(array) || PyArray_SIZE(array) > 20000) {
      return nullptr;
    }
    PyObject* const copy = PyArray_NewCopy(array, NPY_CORDER);
    if (!copy) return PyErr_Clear(), nullptr;
    return reinterpret_cast<PyArrayObject*>(copies_[copy_count_++] = copy);
  }

  STREW_INLINE bool add_array(PyObject* value, bool is_out) {
    auto* array = reinterpret_cast<PyArrayObject*>(value);
    PyArray_Descr* const dtype = PyArray_DESCR(array);
    const size_t rank = size_t(PyArray_NDIM(array));
    if (inputs + rank >= kMostInputs || array_count_ == kMostArrays) return false;
    if (!PyArray_ISCARRAY_RO(array) && (is_out || !(array = contiguous_copy(array)))) return false;
    uint64_t bytes = uint64_t(PyDataType_ELSIZE(dtype));
    registers[inputs++] = int64_t(reinterpret_cast<uintptr_t>(PyArray_DATA(array)));
    for (size_t axis = 0; axis < rank; ++axis) {
      bytes *= uint64_t(registers[inputs++] = PyArray_DIM(array, int(axis)));
    }
    if (is_out) {
      out_bytes_ = bytes;
    } else {
      arrays_[array_count_++] = {array, bytes};
    }
    input_bytes += bytes;
    // A plain dtype is known by its number, which is far below any address.
    const int type = dtype->type_num;
    if (PyTypeNum_ISNUMBER(type) && !PyDataType_METADATA(dtype))
      return put(kArray + rank, uint64_t(type));
    return !PyDataType_REFCHK(dtype) && !PyTypeNum_ISSTRING(type) &&
           put_object(kArray + rank, dtype);
  }

  STREW_INLINE bool add_size(PyObject* value) {
    if (inputs == kMostInputs) return false;
    int overflow = 0;
    if (PyLong_CheckExact(value)) {
      registers[inputs++] = PyLong_AsLongLongAndOverflow(value, &overflow);
      return !overflow;
    }
    if (!PyArray_CheckAnyScalarExact(value) || !PyArray_IsScalar(value, Integer)) return false;
    registers[inputs++] = PyNumber_AsSsize_t(value, PyExc_OverflowError);
    return !PyErr_Occurred() || (PyErr_Clear(), false);
  }

  // Only objects that cannot change, each by its type and its bits or else by its identity.
  bool add_constant(PyObject* value) {
    if (PyUnicode_CheckExact(value) || PyBool_Check(value)) return put_object(kObject, value);
    if (PyLong_CheckExact(value)) {
      int overflow = 0;
      const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
      return !overflow && put(kInteger, uint64_t(number));
    }
    if (PyFloat_CheckExact(value)) return put(kFloat, bit_cast<uint64_t>(PyFloat_AS_DOUBLE(value)));
    if (PyType_CheckExact(value) || PyArray_DescrCheck(value)) return put_object(kObject, value);
    if (!PyArray_CheckAnyScalarExact(value)) return false;
    const bool fits = PyArray_IsScalar(value, Bool) || PyArray_IsScalar(value, Half) ||
                      PyArray_IsScalar(value, Float) || PyArray_IsScalar(value, Double) ||
                      (PyArray_IsScalar(value, Integer) && !PyArray_IsScalar(value, Timedelta));
    uint64_t bits = 0;
    if (fits) PyArray_ScalarAsCtype(value, &bits);
    return fits && put_object(kScalar, Py_TYPE(value)) && put(kScalar, bits);
  }

  struct Input {
    PyArrayObject* array;
    uint64_t bytes;
  } arrays_[kMostArrays];
  size_t array_count_ = 0;
  PyObject* copies_[kMostArrays];
  size_t copy_count_ = 0;
  uint64_t out_bytes_ = 0, label_ = 0;
};

}  // namespace strew
