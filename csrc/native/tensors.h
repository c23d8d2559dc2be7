// torch's tensors as NumPy arrays and back, by DLPack, with no Python code and no linking.
// src/strew/_interop/torch/shortcuts.py supplies all that is known here of torch.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "arrays.h"

namespace strew {

class Tensors {
 public:
  explicit Tensors(nanobind::handle description);

  bool is_tensor(PyObject* value) const {
    auto* const type = reinterpret_cast<PyObject*>(Py_TYPE(value));
    return type == tensor_type_.ptr() || type == parameter_type_.ptr();
  }
  // Whether torch is just running its ops, and is neither tracing nor transforming them.
  bool is_eager() const;
  bool wants_gradient(PyObject* tensor) const;

  // A contiguous array of the tensor's values; or null, with no Python error set. It is a view,
  // unless the tensor is small and strided and is not to be written.
  nanobind::object array_of(PyObject* tensor, bool is_out) const;
  // A short cut's result, with tensors in place of its arrays.
  nanobind::object wrap(nanobind::handle result) const;

  const nanobind::object note_write;  // (tensor)
  const nanobind::object record;      // (op, result, args, kwargs) -> the result, in autograd.

 private:
  struct Exchange;

  const nanobind::object tensor_type_, parameter_type_, to_capsule_, from_numpy_, wrap_;
  const nanobind::object dtypes_, forward_ad_, is_neg_, is_conj_, is_grad_enabled_;
  const std::vector<nanobind::object> probes_;
  const nanobind::object requires_grad_ = intern("requires_grad");
  const nanobind::object level_ = intern("_current_level");
  const Exchange* exchange_ = nullptr;

  static nanobind::object intern(const char* text) {
    return nanobind::steal(PyUnicode_InternFromString(text));
  }
};

}  // namespace strew
