// The Python extension: it allocates arrays and calls kernels, and knows nothing of what they do.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>

#define STREW_IMPORTS_NUMPY
#include "arrays.h"
#include "native_host.h"
#include "shortcuts.h"
#include "string_kernels.h"
#include "string_views.h"
#include "xla.h"

namespace nb = nanobind;

namespace strew {
namespace {

const Loops* chosen_loops = &baseline::kLoops;
unsigned threshold_shrink = 0;

// If set, it is called before each kernel that is large enough to let go of the GIL.
PyObject* watcher = nullptr;

// A call on fewer bytes than this is over before another thread could make use of the GIL.
constexpr size_t kBytesWorthTheGil = 32 << 10;

// A kernel's arguments as words, and the copies of any arrays that it could not read in place.
class Words {
 public:
  Words() {}
  Words(const Words&) = delete;
  ~Words() {
    while (copied_ > 0) Py_DECREF(copies_[--copied_]);
  }

  // Returns false with a Python error set.
  bool add(PyObject* item) {
    if (PyTuple_Check(item)) {
      for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(item); ++i) {
        if (!add(PyTuple_GET_ITEM(item, i))) return false;
      }
      return true;
    }
    int64_t word = 0;
    if (PyArray_Check(item)) {
      auto* array = reinterpret_cast<PyArrayObject*>(item);
      if (!PyArray_ISCARRAY_RO(array) && !(array = plain_copy(array))) return false;
      array_bytes += size_t(PyArray_NBYTES(array));
      word = int64_t(reinterpret_cast<uintptr_t>(PyArray_DATA(array)));
    } else if (item != Py_None) {
      word = PyLong_AsLongLong(item);
      if (word == -1 && PyErr_Occurred()) return false;
    }
    if (count_ == kMostWords) return refuse();
    words_[count_++] = word;
    return true;
  }

  const int64_t* data() const { return words_; }
  size_t array_bytes = 0;

 private:
  static constexpr size_t kMostWords = 256, kMostCopies = 16;

  // Contiguous, aligned and in native byte order.
  PyArrayObject* plain_copy(PyArrayObject* array) {
    if (copied_ == kMostCopies) return refuse(), nullptr;
    PyArray_Descr* dtype = PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE);
    if (!dtype) return nullptr;
    PyObject* copy =
        new_array(dtype, PyArray_NDIM(array), PyArray_DIMS(array), size_t(PyArray_NBYTES(array)));
    Py_DECREF(dtype);
    if (!copy) return nullptr;
    copies_[copied_++] = copy;
    auto* plain = reinterpret_cast<PyArrayObject*>(copy);
    return PyArray_CopyInto(plain, array) < 0 ? nullptr : plain;
  }

  static bool refuse() {
    PyErr_SetString(PyExc_ValueError, "malformed kernel arguments");
    return false;
  }

  int64_t words_[kMostWords];
  PyObject* copies_[kMostCopies];
  size_t count_ = 0, copied_ = 0;
};

PyObject* fault_type = nullptr;

// call(*arguments): each is an int, None, an array (passed by address) or a tuple of those.
// The per-call functions use the C API directly, because they are most of the cost of a small op.
PyObject* call(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  Words words;
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (!words.add(arguments[i])) return nullptr;
  }
  const Status status = run_kernel(words.data(), words.array_bytes);
  if (!status.failed()) return PyLong_FromLongLong(status.value);
  const long long fields[] = {int64_t(status.problem), status.position, status.value};
  if (PyObject* record = Py_BuildValue("LLL", fields[0], fields[1], fields[2])) {
    PyErr_SetObject(fault_type, record);
    Py_DECREF(record);
  }
  return nullptr;
}

// An array on a pooled buffer. Views and exports keep the array, and so its base, alive.
PyObject* pooled_array(PyArray_Descr* dtype, int rank, const npy_intp* dims, size_t bytes) {
  const buffer_pool::Buffer buffer = buffer_pool::take(bytes);
  if (!buffer.data) return PyErr_Format(PyExc_MemoryError, "could not get %zu bytes.", bytes);
  PyObject* owner = PyCapsule_New(buffer.data, "strew.buffer", [](PyObject* capsule) {
    buffer_pool::give_back({PyCapsule_GetPointer(capsule, "strew.buffer"),
                            reinterpret_cast<uintptr_t>(PyCapsule_GetContext(capsule))});
  });
  if (!owner) {
    buffer_pool::give_back(buffer);
    return nullptr;
  }
  PyCapsule_SetContext(owner, reinterpret_cast<void*>(buffer.capacity));
  Py_INCREF(dtype);
  PyObject* array = PyArray_NewFromDescr(&PyArray_Type, dtype, rank, dims, nullptr, buffer.data,
                                         NPY_ARRAY_CARRAY, nullptr);
  if (!array) {
    Py_DECREF(owner);
  } else if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array), owner) < 0) {
    Py_CLEAR(array);
  }
  return array;
}

// empty(shape, dtype): an uninitialised array, from the pool if it is large.
PyObject* empty(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 2 || !PyTuple_Check(arguments[0]) || !PyArray_DescrCheck(arguments[1]) ||
      PyTuple_GET_SIZE(arguments[0]) > NPY_MAXDIMS) {
    return PyErr_Format(PyExc_TypeError, "empty() takes a shape and a dtype");
  }
  auto* dtype = reinterpret_cast<PyArray_Descr*>(arguments[1]);
  const int rank = int(PyTuple_GET_SIZE(arguments[0]));
  npy_intp dims[NPY_MAXDIMS];
  size_t bytes = size_t(PyDataType_ELSIZE(dtype));
  bool overflow = false;
  for (int axis = 0; axis < rank; ++axis) {
    dims[axis] = PyLong_AsSsize_t(PyTuple_GET_ITEM(arguments[0], axis));
    if (dims[axis] == -1 && PyErr_Occurred()) return nullptr;
    overflow |= __builtin_mul_overflow(bytes, size_t(dims[axis]), &bytes);
  }
  return new_array(dtype, rank, dims, overflow ? 0 : bytes);  // NumPy refuses an overflow.
}

template <class Function>
PyCFunction fast_call(Function function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

PyMethodDef fast_functions[] = {
    {"call", fast_call(call), METH_FASTCALL, nullptr},
    {"empty", fast_call(empty), METH_FASTCALL, nullptr},
    {},
};

}  // namespace

PyObject* new_array(PyArray_Descr* dtype, int rank, const npy_intp* dims, size_t bytes) {
  if (bytes >= buffer_pool::kLeastBytes) return pooled_array(dtype, rank, dims, bytes);
  Py_INCREF(dtype);
  return PyArray_NewFromDescr(&PyArray_Type, dtype, rank, dims, nullptr, nullptr, 0, nullptr);
}

Status run_without_python(const int64_t* words, uint64_t array_bytes) {
  // A few wide instructions lower the clock for the Python that follows, and gain nothing.
  const bool tiny = array_bytes < 1024 && threshold_shrink == 0;
  NativeHost host(tiny ? baseline::kLoops : *chosen_loops, threshold_shrink);
  Status status;
  strew_run(&host, words, &status);
  return status;
}

Status run_kernel(const int64_t* words, uint64_t array_bytes) {
  if (array_bytes < kBytesWorthTheGil) return run_without_python(words, array_bytes);
  if (watcher) {
    const nb::object function = nb::borrow(watcher);
    if (!nb::steal(PyObject_CallNoArgs(function.ptr()))) PyErr_WriteUnraisable(function.ptr());
  }
  const nb::gil_scoped_release unlocked;
  return run_without_python(words, array_bytes);
}

}  // namespace strew

NB_MODULE(_native, module) {
  using namespace strew;
  if (PyArray_ImportNumPyAPI() < 0 || PyModule_AddFunctions(module.ptr(), fast_functions) < 0) {
    throw nb::python_error();
  }
  fault_type = nb::object(nb::module_::import_("strew._base.errors").attr("Fault")).release().ptr();

  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const Loops* loops : supported_loops()) names.emplace_back(loops->name);
    return names;
  });
  module.def("instruction_set", [] { return chosen_loops->name; });
  module.def("use_instruction_set", [](const std::string& name) {
    for (const Loops* loops : supported_loops()) {
      if (name == loops->name) chosen_loops = loops;
    }
  });
  module.def("shrink_thresholds", [](unsigned shift) { threshold_shrink = min(shift, 32u); });
  module.def("set_num_threads", &ThreadPool::set_size);
  module.def("borrow_threads", &openmp::borrow);
  const auto watch = [](nb::object function) {
    Py_XSETREF(watcher, function.is_none() ? nullptr : function.release().ptr());
  };
  module.def("watch_kernels", watch, nb::arg().none());
  module.def("set_limits", &buffer_pool::set_limits);
  module.def("pooled_bytes", &buffer_pool::pooled_bytes);
  module.def("trim", &buffer_pool::trim);
  add_shortcut_functions(module);
  add_string_functions(module);
  add_string_view_functions(module);
  add_xla_handler(module);
}
