// src/strew/_backends/compiled/strings.py calls these. They hold the GIL, which keeps the objects
// alive, and run no Python code.
#include "string_views.h"

#include <nanobind/stl/pair.h>

#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "../kernels/string_column.h"
#include "arrays.h"
#include "string_order.h"

#include <numpy/arrayscalars.h>

namespace nb = nanobind;

namespace strew {
namespace {

using Text = std::string_view;

PyArrayObject* as_array(nb::handle x) {
  if (!PyArray_Check(x.ptr())) throw nb::type_error("expected an array");
  return reinterpret_cast<PyArrayObject*>(x.ptr());
}

int64_t address(nb::handle x) { return int64_t(uintptr_t(PyArray_DATA(as_array(x)))); }

// Holds a StringDType array's allocator.
using Lock = std::unique_ptr<npy_string_allocator, void (*)(npy_string_allocator*)>;

Lock lock(PyArrayObject* array) {
  auto* const dtype = reinterpret_cast<PyArray_StringDTypeObject*>(PyArray_DESCR(array));
  return {NpyString_acquire_allocator(dtype), NpyString_release_allocator};
}

// The next row, and the size of the string there that did not fit. A row of -1 means that
// something is not a string, or has no UTF-8.
using Progress = std::pair<int64_t, size_t>;
constexpr Progress kRefused = {-1, 0};

// Writes Arrow's string views, and the bytes of the longer strings into one buffer.
class ViewWriter {
 public:
  ViewWriter(nb::handle views, nb::handle buffer, uint32_t number)
      : views_(static_cast<StringView*>(PyArray_DATA(as_array(views)))),
        rows_(PyArray_NBYTES(as_array(views)) / int64_t{sizeof(StringView)}),
        buffer_(static_cast<char*>(PyArray_DATA(as_array(buffer)))),
        capacity_(size_t(PyArray_NBYTES(as_array(buffer)))),
        number_(number) {}

  // `get(row, text)` returns false to refuse a row. With `shares`, the same address is the same
  // string, so a long one that many rows hold is copied once.
  template <class Get>
  Progress write(int64_t row, int64_t rows, bool shares, Get get) {
    if (rows != rows_) return kRefused;  // Another thread has resized the list.
    std::unordered_map<const char*, uint32_t> copied;
    for (Text text; row < rows; ++row) {
      if (!get(row, text) || text.size() > INT32_MAX) return kRefused;
      StringView& view = views_[row];
      view.size = uint32_t(text.size());
      if (text.size() <= StringView::kInline) {
        copy_short(reinterpret_cast<char*>(&view) + sizeof view.size, text);
        continue;
      }
      view.buffer = number_;
      view.offset = uint32_t(used_);
      if (shares && text.size() >= kWorthSharing) {
        const auto [place, is_new] = copied.try_emplace(text.data(), view.offset);
        view.offset = place->second;
        if (!is_new) continue;
      }
      if (text.size() > capacity_ - used_) return {row, text.size()};
      std::memcpy(buffer_ + used_, text.data(), text.size());
      used_ += text.size();
    }
    return {rows, 0};
  }

 private:
  static constexpr size_t kWorthSharing = 256;

  // In three pieces that may overlap. The kernels read neither a view's padding nor its prefix.
  static void copy_short(char* to, Text text) {
    const size_t size = text.size();
    if (size >= 4) {
      for (size_t at : {size_t{0}, size / 2 - 2, size - 4}) std::memcpy(to + at, &text[at], 4);
    } else if (size > 0) {
      for (size_t at : {size_t{0}, size / 2, size - 1}) to[at] = text[at];
    }
  }

  StringView* const views_;
  const int64_t rows_;
  char* const buffer_;
  const size_t capacity_;
  const uint32_t number_;
  size_t used_ = 0;
};

// Other subclasses are refused, since they may have an equality of their own.
bool read_object(PyObject* item, bool takes_bytes, Text& text) {
  if (!item) return false;
  if (PyUnicode_CheckExact(item) || Py_IS_TYPE(item, &PyUnicodeArrType_Type)) {
    Py_ssize_t size = PyUnicode_GET_LENGTH(item);
    const char* utf8 = PyUnicode_IS_COMPACT_ASCII(item)
                           ? static_cast<const char*>(PyUnicode_DATA(item))
                           : PyUnicode_AsUTF8AndSize(item, &size);
    if (!utf8) return PyErr_Clear(), false;
    text = {utf8, size_t(size)};
    return true;
  }
  if (!takes_bytes || !(PyBytes_CheckExact(item) || Py_IS_TYPE(item, &PyStringArrType_Type)))
    return false;
  text = {PyBytes_AS_STRING(item), size_t(PyBytes_GET_SIZE(item))};
  return true;
}

// The size of a fixed-width string without the zeros that pad it.
size_t unpadded(const char* bytes, size_t size) {
  while (size >= 8 && !load<uint64_t>(bytes + size - 8)) size -= 8;
  if (size >= 8) return size - size_t(__builtin_clzll(load<uint64_t>(bytes + size - 8))) / 8;
  while (size > 0 && !bytes[size - 1]) --size;
  return size;
}

// `utf8` has room for four bytes for each code point.
bool encode(const char* points, size_t count, char* utf8, Text& text) {
  uint32_t all = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t point = load<uint32_t>(points + 4 * i);
    all |= point;
    utf8[i] = char(point);
  }
  size_t size = all < 0x80 ? count : 0;
  for (size_t i = 0; all >= 0x80 && i < count; ++i) {
    const uint32_t point = load<uint32_t>(points + 4 * i);
    if (point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return false;
    const unsigned tail = unsigned(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    utf8[size++] = char((tail ? 0xFF80 >> tail : 0) | point >> 6 * tail);
    for (unsigned left = tail; left-- > 0;) utf8[size++] = char(0x80 | (point >> 6 * left & 0x3F));
  }
  text = {utf8, size};
  return true;
}

// Fills `views` from row `first` on, until `buffer`, which is the `number`th, is full. The strings
// are a list or a tuple of `str`, or an aligned 1-D array in native byte order.
Progress write_views(nb::handle strings, int64_t first, nb::handle views, nb::handle buffer,
                     uint32_t number) {
  ViewWriter writer(views, buffer, number);
  const auto objects = [&](const char* items, int64_t stride, int64_t rows, bool takes_bytes) {
    return writer.write(first, rows, true, [=](int64_t row, Text& text) {
      const auto item = [=](int64_t i) { return load<PyObject*>(items + i * stride); };
      if (row + 16 < rows) hint(item(row + 16), 16), hint(item(row + 16), 56);
      return read_object(item(row), takes_bytes, text);
    });
  };
  if (PyObject* list = strings.ptr(); PyList_Check(list) || PyTuple_Check(list)) {
    return objects(reinterpret_cast<const char*>(PySequence_Fast_ITEMS(list)), sizeof list,
                   PySequence_Fast_GET_SIZE(list), false);
  }
  PyArrayObject* const array = as_array(strings);
  if (PyArray_NDIM(array) != 1) return kRefused;
  const char* const data = PyArray_BYTES(array);
  const int64_t stride = PyArray_STRIDE(array, 0), rows = PyArray_DIM(array, 0);
  const size_t width = size_t(PyArray_ITEMSIZE(array));
  switch (PyArray_TYPE(array)) {
    case NPY_OBJECT: return objects(data, stride, rows, true);
    case NPY_STRING:
      return writer.write(first, rows, true, [=](int64_t row, Text& text) {
        text = {data + row * stride, unpadded(data + row * stride, width)};
        return true;
      });
    case NPY_UNICODE: {
      std::string utf8(width, 0);
      return writer.write(first, rows, false, [&](int64_t row, Text& text) {
        const char* const points = data + row * stride;
        return encode(points, divide_up(unpadded(points, width), 4), utf8.data(), text);
      });
    }
    case NPY_VSTRING: {
      const Lock allocator = lock(array);
      return writer.write(first, rows, stride == 0, [&](int64_t row, Text& text) {
        npy_static_string found = {0, nullptr};
        const auto* cell = reinterpret_cast<const npy_packed_static_string*>(data + row * stride);
        if (NpyString_load(allocator.get(), cell, &found) != 0) return false;
        text = {found.buf, found.size};
        return true;
      });
    }
    default: return kRefused;
  }
}

PyObject* new_str(const char* utf8, size_t size) {
  uint64_t all = 0;
  size_t at = 0;
  for (; at + 8 <= size; at += 8) all |= load<uint64_t>(utf8 + at);
  for (; at < size; ++at) all |= uint8_t(utf8[at]);
  if (size < 2 || all & 0x8080808080808080)
    return PyUnicode_DecodeUTF8(utf8, Py_ssize_t(size), nullptr);
  PyObject* const ascii = PyUnicode_New(Py_ssize_t(size), 127);
  if (ascii) std::memcpy(PyUnicode_DATA(ascii), utf8, size);
  return ascii;
}

// Fills an array of objects with the `str` or `bytes` at each of `rows`, a plain int64 array.
// Returns false if a row or its string is out of bounds.
bool take_strings(int64_t row_count, int64_t chunk_count, nb::handle chunks, nb::handle buffers,
                  nb::handle rows, bool is_text, nb::handle out) {
  const int64_t words[] = {0, row_count, chunk_count, address(chunks), address(buffers)};
  Arguments arguments(words);
  const StringColumn column(arguments);
  const auto* const wanted = static_cast<const uint64_t*>(PyArray_DATA(as_array(rows)));
  auto* const items = static_cast<PyObject**>(PyArray_DATA(as_array(out)));
  const size_t count = size_t(PyArray_SIZE(as_array(out)));
  // Finding a block of strings before making any lets their cache misses overlap.
  constexpr size_t kAhead = 64;
  for (size_t begin = 0; begin < count; begin += kAhead) {
    StringColumn::String found[kAhead];
    const size_t size = min(kAhead, count - begin);
    for (size_t i = 0; i < size; ++i) {
      const uint64_t row = wanted[begin + i];
      const auto note = [&](size_t, StringColumn::String text) { found[i] = text; };
      if (row >= column.rows || !column.each(1, [=](size_t) { return row; }, note)) return false;
      hint(column.at(found[i].address), 0);
    }
    for (size_t i = 0; i < size; ++i) {
      const char* const bytes = reinterpret_cast<const char*>(column.at(found[i].address));
      PyObject* const item = is_text ? new_str(bytes, found[i].size)
                                     : PyBytes_FromStringAndSize(bytes, Py_ssize_t(found[i].size));
      if (!item) throw nb::python_error();
      Py_XSETREF(items[begin + i], item);
    }
  }
  return true;
}

// Fills a plain int64 array with the order of the strings, as `order_strings` does.
bool write_order(int64_t row_count, int64_t chunk_count, nb::handle chunks, nb::handle buffers,
                 nb::handle out) {
  const int64_t words[] = {0, row_count, chunk_count, address(chunks), address(buffers)};
  Arguments arguments(words);
  return order_strings(StringColumn(arguments), static_cast<int64_t*>(PyArray_DATA(as_array(out))));
}

// Fills a new StringDType array with the `str` at each of `rows` in a list or a tuple.
// Returns false if one of them is anything else.
bool take_listed(nb::handle list, nb::handle rows, nb::handle out) {
  PyObject* const* const items = PySequence_Fast_ITEMS(list.ptr());
  const uint64_t length = uint64_t(PySequence_Fast_GET_SIZE(list.ptr()));
  const auto* const wanted = static_cast<const uint64_t*>(PyArray_DATA(as_array(rows)));
  PyArrayObject* const array = as_array(out);
  const Lock allocator = lock(array);
  const int64_t count = PyArray_SIZE(array);
  for (int64_t i = 0; i < count; ++i) {
    if (i + 16 < count && wanted[i + 16] < length) hint(items[wanted[i + 16]], 32);
    Text text;
    if (wanted[i] >= length || !read_object(items[wanted[i]], false, text)) return false;
    auto* const cell = static_cast<npy_packed_static_string*>(PyArray_GETPTR1(array, i));
    if (NpyString_pack(allocator.get(), cell, text.data(), text.size()) < 0) throw std::bad_alloc();
  }
  return true;
}

}  // namespace

void add_string_view_functions(nb::module_& module) {
  module.def("write_views", write_views);
  module.def("write_order", write_order);
  module.def("address", address);
  module.def("take_listed", take_listed);
  module.def("take_strings", take_strings);
}

}  // namespace strew
