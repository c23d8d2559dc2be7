#include "program.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <stdexcept>

namespace nb = nanobind;

namespace strew {
namespace {

void require(bool condition) {
  if (!condition) throw std::invalid_argument("malformed short cut");
}

}  // namespace

struct Program::Arrays {
  PyObject* items[kMostArrays];
  size_t count = 0;

  ~Arrays() {
    while (count > 0) Py_DECREF(items[--count]);
  }
};

Program::Program(nb::handle derived, size_t inputs)
    : inputs_(inputs),
      registers_(nb::cast<std::vector<int64_t>>(derived[0])),
      code_(nb::cast<std::vector<uint32_t>>(derived[1])),
      dtypes_(nb::cast<std::vector<nb::object>>(derived[2])),
      kept_(derived[3]),
      layout_(derived[4]),
      most_input_bytes_(nb::cast<uint64_t>(derived[5])) {
  require(inputs <= registers_.size() && registers_.size() <= kMostRegisters);
  size_t arrays = 0;
  for (size_t at = 0; at < code_.size(); at += 3 + code_[at + 1]) {
    require(at + 3 <= code_.size() && at + 3 + code_[at + 1] <= code_.size());
    const size_t instruction = code_[at], operands = code_[at + 1];
    require(instruction == kCall    ? operands <= kMostWords
            : instruction == kEmpty ? operands <= NPY_MAXDIMS
                                    : instruction < kEmpty && operands == 2);
    for (size_t i = 2; i < 3 + operands; ++i) require(code_[at + i] < registers_.size());
    arrays += instruction == kEmpty;
  }
  require(arrays == dtypes_.size() && arrays <= kMostArrays);
  for (const nb::object& dtype : dtypes_) {
    require(PyArray_DescrCheck(dtype.ptr()) &&
            !PyDataType_REFCHK(reinterpret_cast<PyArray_Descr*>(dtype.ptr())));
  }
  if (!layout_.is_none()) check_layout(layout_);
}

void Program::check_layout(nb::handle layout) const {
  if (!PyTuple_Check(layout.ptr())) {
    const int64_t place = nb::cast<int64_t>(layout);
    return require(place < 0 ? size_t(~place) < registers_.size() : size_t(place) < dtypes_.size());
  }
  require(nb::len(layout) > 0 && PyType_Check(layout[0].ptr()) &&
          PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(layout[0].ptr()), &PyTuple_Type));
  for (size_t i = 1; i < nb::len(layout); ++i) check_layout(layout[i]);
}

PyObject* Program::run(int64_t* registers, uint64_t input_bytes, PyObject* out) const {
  if (input_bytes > most_input_bytes_ || layout_.is_none() != (out != nullptr)) return nullptr;
  std::copy(registers_.begin() + ptrdiff_t(inputs_), registers_.end(), registers + inputs_);
  Arrays made;
  if (!execute(registers, input_bytes, made)) return nullptr;
  return out ? Py_NewRef(out) : build(layout_.ptr(), registers, made);
}

bool Program::execute(int64_t* registers, uint64_t bytes, Arrays& made) const {
  for (const uint32_t *at = code_.data(), *end = at + code_.size(); at != end;) {
    const uint32_t instruction = at[0], count = at[1];
    int64_t& result = registers[at[2]];
    const uint32_t* const operands = at + 3;
    at = operands + count;
    if (instruction < kEmpty) {
      const int64_t a = registers[operands[0]], b = registers[operands[1]];
      bool holds = false;
      switch (instruction) {
        case kAdd: holds = !__builtin_add_overflow(a, b, &result); break;
        case kSubtract: holds = !__builtin_sub_overflow(a, b, &result); break;
        case kMultiply: holds = !__builtin_mul_overflow(a, b, &result); break;
        case kDivide: result = (holds = a >= 0 && b > 0) ? a / b : 0; break;
        case kEqual: holds = a == b; break;
        case kUnequal: holds = a != b; break;
        case kLess: holds = a < b; break;
        case kNotLess: holds = a >= b; break;
      }
      if (!holds) return false;
    } else if (instruction == kEmpty) {
      auto* const dtype = reinterpret_cast<PyArray_Descr*>(dtypes_[made.count].ptr());
      npy_intp dims[NPY_MAXDIMS];
      uint64_t size = uint64_t(PyDataType_ELSIZE(dtype));
      for (size_t axis = 0; axis < count; ++axis) {
        dims[axis] = npy_intp(registers[operands[axis]]);
        if (uint64_t(dims[axis]) >= kMostBytes || (size *= uint64_t(dims[axis])) >= kMostBytes)
          return false;
      }
      PyObject* const array = new_array(dtype, int(count), dims, size_t(size));
      if (!array) return PyErr_Clear(), false;
      made.items[made.count++] = array;
      bytes += size;
      result = int64_t(
          reinterpret_cast<uintptr_t>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array))));
    } else {
      int64_t words[kMostWords];
      for (size_t i = 0; i < count; ++i) words[i] = registers[operands[i]];
      const Status status = run_kernel(words, bytes);
      if (status.failed()) return false;
      result = status.value;
    }
  }
  return true;
}

PyObject* Program::build(PyObject* layout, const int64_t* registers, const Arrays& made) {
  if (!PyTuple_Check(layout)) {
    const long place = PyLong_AsLong(layout);
    return place < 0 ? PyLong_FromLongLong(registers[~place]) : Py_NewRef(made.items[place]);
  }
  auto* const type = reinterpret_cast<PyTypeObject*>(PyTuple_GET_ITEM(layout, 0));
  nb::object parts = nb::steal(PyTuple_New(PyTuple_GET_SIZE(layout) - 1));
  for (Py_ssize_t i = 1; parts && i < PyTuple_GET_SIZE(layout); ++i) {
    PyObject* const part = build(PyTuple_GET_ITEM(layout, i), registers, made);
    if (!part) return nullptr;
    PyTuple_SET_ITEM(parts.ptr(), i - 1, part);
  }
  if (!parts || type == &PyTuple_Type) return parts.release().ptr();
  const nb::object arguments = nb::steal(PyTuple_Pack(1, parts.ptr()));
  return arguments ? PyTuple_Type.tp_new(type, arguments.ptr(), nullptr) : nullptr;
}

}  // namespace strew
