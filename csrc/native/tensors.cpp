#include "tensors.h"

#include <nanobind/stl/vector.h>

namespace nb = nanobind;

namespace strew {
namespace {

// DLPack's DLTensor.
struct Described {
  char* data;
  int32_t device_type, device_number, rank;
  uint8_t type_code, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;
  uint64_t byte_offset;
};
constexpr int32_t kCpuDevice = 1;
constexpr uint8_t kComplexCode = 5;

// Up to this size, copying a strided tensor costs less than leaving the call to Python.
constexpr npy_intp kMostCopiedBytes = 256 << 10;

// Takes a new reference, or null for an error, which it throws.
bool is_true(PyObject* answer) {
  if (!answer) throw nb::python_error();
  return PyObject_IsTrue(nb::steal(answer).ptr());
}

}  // namespace

// DLPack's DLPackExchangeAPI, in version 1.
struct Tensors::Exchange {
  uint32_t major_version, minor_version;
  const void *older, *allocate, *export_owned, *import_owned;
  int (*describe)(void* tensor, Described* described);
};

Tensors::Tensors(nb::handle description)
    : note_write(description["note_write"]),
      record(description["record"]),
      tensor_type_(description["tensor_type"]),
      parameter_type_(description["parameter_type"]),
      to_capsule_(description["to_capsule"]),
      from_numpy_(description["from_numpy"]),
      wrap_(description["wrap"]),
      dtypes_(description["dtypes"]),
      forward_ad_(description["forward_ad"]),
      is_neg_(tensor_type_.attr("is_neg")),
      is_conj_(tensor_type_.attr("is_conj")),
      is_grad_enabled_(description["is_grad_enabled"]),
      probes_(nb::cast<std::vector<nb::object>>(description["probes"])) {
  const nb::object capsule = description["exchange"];
  constexpr const char* kName = "dlpack_exchange_api";
  if (!PyCapsule_IsValid(capsule.ptr(), kName)) return;
  const auto* const table = static_cast<Exchange*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  if (table->major_version == 1 && table->describe) exchange_ = table;
}

bool Tensors::is_eager() const {
  for (const nb::object& probe : probes_) {
    if (is_true(PyObject_CallNoArgs(probe.ptr()))) return false;
  }
  return nb::cast<long>(nb::getattr(forward_ad_, level_)) < 0;
}

bool Tensors::wants_gradient(PyObject* tensor) const {
  return is_true(PyObject_GetAttr(tensor, requires_grad_.ptr())) &&
         is_true(PyObject_CallNoArgs(is_grad_enabled_.ptr()));
}

nb::object Tensors::array_of(PyObject* tensor, bool is_out) const {
  Described from;
  nb::object owner = nb::borrow(tensor);
  // Either way fails for a tensor with no memory of its own, such as a sparse one.
  if (exchange_) {
    if (exchange_->describe(tensor, &from) != 0) return PyErr_Clear(), nb::object();
  } else {
    owner = nb::steal(PyObject_CallOneArg(to_capsule_.ptr(), tensor));
    const void* const managed = owner ? PyCapsule_GetPointer(owner.ptr(), "dltensor") : nullptr;
    if (!managed) return PyErr_Clear(), nb::object();
    from = *static_cast<const Described*>(managed);
  }
  if (from.device_type != kCpuDevice || !from.data || from.lanes != 1 || from.rank > NPY_MAXDIMS)
    return {};
  PyObject* const dtype =
      PyDict_GetItem(dtypes_.ptr(), nb::int_(from.bits + from.type_code * 256).ptr());
  if (!dtype || is_true(PyObject_CallOneArg(is_neg_.ptr(), tensor))) return {};
  if (from.type_code == kComplexCode && is_true(PyObject_CallOneArg(is_conj_.ptr(), tensor)))
    return {};

  npy_intp dims[NPY_MAXDIMS], strides[NPY_MAXDIMS];
  for (int axis = 0; axis < from.rank; ++axis) {
    dims[axis] = npy_intp(from.shape[axis]);
    if (from.strides) strides[axis] = npy_intp(from.strides[axis]) * (from.bits / 8);
  }
  const nb::object view = nb::steal(
      PyArray_NewFromDescr(&PyArray_Type, reinterpret_cast<PyArray_Descr*>(Py_NewRef(dtype)),
                           from.rank, dims, from.strides ? strides : nullptr,
                           from.data + from.byte_offset, NPY_ARRAY_WRITEABLE, nullptr));
  auto* const array = reinterpret_cast<PyArrayObject*>(view.ptr());
  if (!array || PyArray_SetBaseObject(array, owner.release().ptr()) < 0)
    return PyErr_Clear(), nb::object();
  if (PyArray_IS_C_CONTIGUOUS(array)) return view;
  if (is_out || PyArray_NBYTES(array) > kMostCopiedBytes) return {};
  nb::object copy = nb::steal(PyArray_NewCopy(array, NPY_CORDER));
  if (!copy) PyErr_Clear();
  return copy;
}

nb::object Tensors::wrap(nb::handle result) const {
  const bool plain =
      PyArray_CheckExact(result.ptr()) &&
      PyTypeNum_ISNUMBER(PyArray_TYPE(reinterpret_cast<PyArrayObject*>(result.ptr())));
  return (plain ? from_numpy_ : wrap_)(result);
}

}  // namespace strew
