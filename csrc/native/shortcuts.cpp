// Short cuts for the commonest calls, whose Python path would cost more than a small kernel.
//
// Each takes only the plain case: contiguous NumPy arrays of matching shapes, a modest result and
// no bad index. For anything else it returns None, and the op does all the work and words any
// error. What the options mean is still settled in Python, by `describe`, once for each set.
#include "shortcuts.h"

#include <utility>

#include "arrays.h"

namespace strew {
namespace {

// Larger results go through the check against the memory limit.
constexpr uint64_t kMostBytes = 1 << 24;
constexpr int kMostRank = 8;

enum Form : long { kScatterNd, kSparseToDense, kSegmentReduce, kGather, kOneHot, kBincount };

struct Shape {
  npy_intp dims[2 * kMostRank];
  int rank = 0;

  void append(const npy_intp* sizes, int count) {
    for (int i = 0; i < count; ++i) dims[rank++] = sizes[i];
  }
  // Small enough that no product below overflows, and never 0.
  bool append(long long size) {
    dims[rank++] = npy_intp(size);
    return size > 0 && uint64_t(size) < kMostBytes;
  }
  bool append(PyObject* size) {
    int overflow = 0;
    return PyLong_CheckExact(size) && append(PyLong_AsLongLongAndOverflow(size, &overflow));
  }
  bool read(PyObject* tuple) {
    if (!PyTuple_CheckExact(tuple) || PyTuple_GET_SIZE(tuple) > kMostRank) return false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); ++i) {
      if (!append(PyTuple_GET_ITEM(tuple, i))) return false;
    }
    return true;
  }
  // Stops growing at kMostBytes.
  int64_t product(int from, int to) const {
    double count = 1;
    for (; from < to; ++from) count *= double(dims[from]);
    return int64_t(min(count, double(kMostBytes)));
  }
  bool equals(PyArrayObject* array) const {
    if (PyArray_NDIM(array) != rank) return false;
    for (int axis = 0; axis < rank; ++axis) {
      if (PyArray_DIM(array, axis) != dims[axis]) return false;
    }
    return true;
  }
};

PyArrayObject* plain_array(PyObject* object) {
  if (!PyArray_CheckExact(object)) return nullptr;
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  const bool fits = PyArray_NDIM(array) >= 1 && PyArray_NDIM(array) <= kMostRank;
  if (!fits || !PyArray_ISCARRAY_RO(array) || PyArray_ITEMSIZE(array) == 0) return nullptr;
  if (PyDataType_METADATA(PyArray_DESCR(array))) return nullptr;  // It is no part of a key.
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    if (PyArray_DIM(array, axis) == 0) return nullptr;
  }
  return array;
}

// The largest id plus one, or 0 if there are too many ids to look at with the GIL held.
npy_intp default_size(PyArrayObject* ids) {
  const npy_intp count = PyArray_SIZE(ids), item = PyArray_ITEMSIZE(ids);
  if (count > 4096 || !PyArray_ISSIGNED(ids) || item < 4) return 0;
  int64_t largest = -1;
  for (npy_intp i = 0; i < count; ++i) {
    const char* const id = PyArray_BYTES(ids) + i * item;
    largest = max(largest, item == 4 ? int64_t{load<int32_t>(id)} : load<int64_t>(id));
  }
  return npy_intp(min(largest, int64_t{kMostBytes}) + 1);
}

// The option that is an op's shape or size, if it has one and that is given by name.
PyObject* named_size(Form form, PyObject* options) {
  constexpr const char* kNames[] = {"shape", "shape", "num_segments", "", "depth", "size"};
  Py_ssize_t position = 0;
  for (PyObject *name, *value; PyDict_Next(options, &position, &name, &value);) {
    if (PyUnicode_CompareWithASCIIString(name, kNames[form]) == 0) return name;
  }
  return nullptr;
}

// What the shapes of one call come to.
struct Layout {
  PyArrayObject *indices = nullptr, *values = nullptr;
  Shape result;
  const npy_intp* dims = nullptr;  // The bounds of the coordinates.
  int depth = 1;
  int64_t count = 0, cells = 0, width = 1;
  bool batched = false;  // Each index has cells of its own.

  PyObject* size_name = nullptr;  // The option that has been read as the shape or size.

  bool read(Form form, PyObject* const* args, Py_ssize_t given, PyObject* options) {
    const Py_ssize_t arrays = form < kOneHot ? 2 : 1;
    if (given != arrays && (given != arrays + 1 || form == kGather)) return false;
    PyObject* size = given > arrays ? args[arrays] : Py_None;
    if (given == arrays && form != kGather && (size_name = named_size(form, options))) {
      size = PyDict_GetItem(options, size_name);
    }
    const bool values_first = form == kSegmentReduce || form == kGather;
    if (!(indices = plain_array(args[values_first]))) return false;
    if (form < kOneHot && !(values = plain_array(args[!values_first]))) return false;
    const npy_intp* const index_dims = PyArray_DIMS(indices);
    int lead = PyArray_NDIM(indices);
    dims = result.dims;

    if (form == kGather) {
      dims = PyArray_DIMS(values);
      result.append(index_dims, lead);
      result.append(dims + 1, PyArray_NDIM(values) - 1);
      count = PyArray_SIZE(indices);
      cells = dims[0];
      width = result.product(lead, result.rank);
      return true;
    }
    if (form == kOneHot) {
      result.append(index_dims, lead);
      dims += lead;
      batched = true;
      if (!result.append(size)) return false;
      count = PyArray_SIZE(indices);
      cells = result.product(0, result.rank);
      return true;
    }
    if (form == kScatterNd || form == kSparseToDense) {
      if (!result.read(size) || (lead > 1 && index_dims[lead - 1] > result.rank)) return false;
      if (lead > 1) depth = int(index_dims[--lead]);
      if (depth > result.rank || (form == kSparseToDense && (lead > 1 || depth < result.rank)))
        return false;
    } else {
      if (lead > 1) return false;
      if (!(size == Py_None ? result.append(default_size(indices)) : result.append(size)))
        return false;
      if (values) result.append(PyArray_DIMS(values) + 1, PyArray_NDIM(values) - 1);
    }
    Shape updates;
    updates.append(index_dims, lead);
    updates.append(result.dims + depth, result.rank - depth);
    count = 1;
    for (int axis = 0; axis < lead; ++axis) count *= index_dims[axis];
    cells = result.product(0, depth);
    width = result.product(depth, result.rank);
    return !values || updates.equals(values);
  }
};

PyObject* dtype_of(PyArrayObject* array) {
  return array ? reinterpret_cast<PyObject*>(PyArray_DESCR(array)) : Py_None;
}

Py_ssize_t count_options(const Layout& layout, PyObject* options) {
  return PyDict_GET_SIZE(options) - (layout.size_name != nullptr);
}

// (form, index dtype, value dtype, its class, name, value, ...), or null for options that are no safe key.
PyObject* make_key(PyObject* form, const Layout& layout, PyObject* options) {
  PyObject* key = PyTuple_New(4 + 2 * count_options(layout, options));
  if (!key) return nullptr;
  Py_ssize_t filled = 0, position = 0;
  const auto add = [&](PyObject* item) { PyTuple_SET_ITEM(key, filled++, Py_NewRef(item)); };
  add(form);
  add(dtype_of(layout.indices));
  add(dtype_of(layout.values));
  add(reinterpret_cast<PyObject*>(Py_TYPE(dtype_of(layout.values))));  // "l" equals "q".
  for (PyObject *name, *value; PyDict_Next(options, &position, &name, &value);) {
    if (name == layout.size_name) continue;
    // As keys, 1, 1.0 and True are equal, and so are 0.0 and -0.0: only one of each may pass.
    if (value != Py_None && !PyUnicode_CheckExact(value) && !PyLong_CheckExact(value) &&
        !PyType_CheckExact(value)) {
      Py_DECREF(key);
      return nullptr;
    }
    add(name);
    add(value);
  }
  return key;
}

// The recipe for these dtypes and options, None if there is none, or null after an error.
PyObject* find_recipe(PyObject* recipes, PyObject* form, const Layout& layout, PyObject* options) {
  // Making and hashing a key is a tenth of a tiny call, so the last one without options is kept.
  static PyObject *last_key = nullptr, *last_recipe = nullptr;
  const bool plain = count_options(layout, options) == 0;
  if (plain && last_key && PyTuple_GET_ITEM(last_key, 0) == form &&
      PyTuple_GET_ITEM(last_key, 1) == dtype_of(layout.indices) &&
      PyTuple_GET_ITEM(last_key, 2) == dtype_of(layout.values)) {
    return Py_NewRef(last_recipe);
  }
  PyObject* key = make_key(form, layout, options);
  if (!key) return PyErr_Occurred() ? nullptr : Py_NewRef(Py_None);
  PyObject* const recipe = PyObject_GetItem(recipes, key);
  PyObject* replaced = nullptr;
  if (plain && recipe) {
    key = std::exchange(last_key, key);
    replaced = std::exchange(last_recipe, Py_NewRef(recipe));
  }
  Py_XDECREF(key);
  Py_XDECREF(replaced);
  return recipe;
}

PyObject* run(Form form, const Layout& layout, PyObject* recipe) {
  auto* dtype = reinterpret_cast<PyArray_Descr*>(PyTuple_GET_ITEM(recipe, 0));
  const uint64_t bytes =
      uint64_t(layout.result.product(0, layout.result.rank) * PyDataType_ELSIZE(dtype));
  if (bytes >= kMostBytes) Py_RETURN_NONE;
  auto* source = reinterpret_cast<PyArray_Descr*>(PyTuple_GET_ITEM(recipe, 2));
  if (layout.values && !PyArray_EquivTypes(source, PyArray_DESCR(layout.values))) Py_RETURN_NONE;
  PyObject* result = new_array(dtype, layout.result.rank, layout.result.dims, size_t(bytes));
  if (!result) return nullptr;

  // The recipe's words: the index type and mode, the kernel's constants, and one scalar update.
  PyObject* const packed = PyTuple_GET_ITEM(recipe, 1);
  const char* const recipe_words = PyBytes_AS_STRING(packed);
  const size_t constants = size_t(PyBytes_GET_SIZE(packed)) / 8 - 4;
  int64_t words[64], scalar[2];
  size_t size = 0;
  const auto put = [&](auto... items) { ((words[size++] = int64_t(items)), ...); };
  const auto word = [&](size_t i) { return load<int64_t>(recipe_words + 8 * i); };
  const auto address = [](const void* data) { return reinterpret_cast<uintptr_t>(data); };
  scalar[0] = word(2 + constants);
  scalar[1] = word(3 + constants);

  put(form == kGather ? Kernel::kGather : Kernel::kScatter, word(0), word(1));
  put(layout.count, layout.count, layout.cells, layout.batched ? 1 : layout.count, 1, 1,
      layout.depth);
  for (int axis = 0; axis < layout.depth; ++axis) put(layout.dims[axis]);
  put(address(PyArray_DATA(layout.indices)), layout.width);
  for (size_t i = 0; i < constants; ++i) put(word(2 + i));
  put(address(layout.values ? PyArray_DATA(layout.values) : scalar));
  if (form == kGather) put(layout.width * PyDataType_ELSIZE(dtype));
  put(address(PyArray_DATA(reinterpret_cast<PyArrayObject*>(result))), false, 0);

  const uint64_t work = bytes + uint64_t(layout.count) * uint64_t(layout.width + 1) * 4;
  if (!run_kernel(words, work).failed()) return result;
  Py_DECREF(result);
  Py_RETURN_NONE;
}

}  // namespace

PyObject* shortcut(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 4 || !PyDict_Check(arguments[0]) || !PyLong_CheckExact(arguments[1]) ||
      !PyTuple_CheckExact(arguments[2]) || !PyDict_CheckExact(arguments[3])) {
    return PyErr_Format(PyExc_TypeError, "shortcut() takes recipes, a form, args and kwargs");
  }
  PyObject *const recipes = arguments[0], *const args = arguments[2];
  const Form form = Form(PyLong_AsLong(arguments[1]));
  Layout layout;
  if (!layout.read(form, &PyTuple_GET_ITEM(args, 0), PyTuple_GET_SIZE(args), arguments[3]))
    Py_RETURN_NONE;
  PyObject* recipe = find_recipe(recipes, arguments[1], layout, arguments[3]);
  if (!recipe || recipe == Py_None) return recipe;
  PyObject* result = run(form, layout, recipe);
  Py_DECREF(recipe);
  return result;
}

}  // namespace strew
